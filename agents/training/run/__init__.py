"""The loop around any algorithm, and all that a run writes and shows."""
