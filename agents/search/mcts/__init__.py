"""Gumbel tree search, with any network and in every game."""
