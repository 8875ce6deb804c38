"""Times and checks the nodes that a model really computes."""
