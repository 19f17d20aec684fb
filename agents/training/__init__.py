"""Self-play training: the algorithms, and the run folder, clock and display that they share."""
