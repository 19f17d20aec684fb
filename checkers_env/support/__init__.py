"""Plumbing that knows nothing of draughts."""
