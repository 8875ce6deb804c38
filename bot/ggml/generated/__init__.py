"""A small model with seeded weights, and the logits that it must give."""
