"""Samples to verdicts. Pure: the run record is the only input."""
