"""What the algorithms share: samples, targets, losses, starts and optimisers."""
