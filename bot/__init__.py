"""A regression bot for GPU kernels: two revisions in, a measured verdict out."""

__version__ = "0.1.0"
