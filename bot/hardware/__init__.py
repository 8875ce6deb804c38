"""The machine that a run is on: what it is, and who may use its device."""
