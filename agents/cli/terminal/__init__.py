"""A game against an agent in the terminal. docs/playing.md describes it."""
