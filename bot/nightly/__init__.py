"""Measures a branch against its history, and looks into what regressed."""
