"""A game as the core's words and as arrays, and the way back."""
