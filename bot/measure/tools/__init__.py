"""Adapters for tools that exit after each launch, so that the arms run one after the other."""
