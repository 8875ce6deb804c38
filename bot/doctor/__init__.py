"""Says whether a runner is fit to measure."""
