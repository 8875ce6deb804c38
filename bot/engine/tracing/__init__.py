"""The trace stage: learns which code each cell runs, and chooses cells by that."""
