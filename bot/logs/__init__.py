"""Judges the saved output of other tools, with no build and no GPU."""
