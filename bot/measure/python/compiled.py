"""Finds the kernels that Triton has compiled for an arm."""

from collections.abc import Sequence
from pathlib import Path

from ...binaries.jit import JitKernels
from .journal import Journal

_BINARIES = ("*/*.hsaco", "*/*.cubin")


def compiled_kernels(journal: Journal, caches: Path) -> JitKernels:
    """A probe that does not say which cell uses what gives all that its cache holds, under no cell."""
    by_cell = journal.kernels or {
        "": sorted(file for pattern in _BINARIES for file in (caches / "triton").glob(pattern))
    }
    return {cell: _inside(files, caches) for cell, files in by_cell.items()}


def _inside(files: Sequence[Path], folder: Path) -> list[Path]:
    """The names come from the code under test."""
    return [file for file in files if file.resolve().is_relative_to(folder.resolve()) and file.is_file()]
