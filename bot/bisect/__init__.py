"""Finds the commit that made a change."""
