"""Drives the library of kernels/trace, which sees what a process runs."""
