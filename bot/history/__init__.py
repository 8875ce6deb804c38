"""Nightly runs, their stored history, and the search for a culprit."""
