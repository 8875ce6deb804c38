"""Finds the files that base's probe has left for a case, as kernels/ggml/cases/case_kernel.hpp names them."""

from pathlib import Path

from ...record import Cell

_FNV_OFFSET, _FNV_PRIME = 14695981039346656037, 1099511628211


def is_ready_to_time(cell: Cell, inputs: Path) -> bool:
    """Whether a GPU's base has left all that the other arms need, so that they need not wait for it."""
    name = f"{_seed_of(cell)}.reference"
    return (inputs / name).exists() and (inputs / f"{name}.batch").exists()


def _seed_of(cell: Cell) -> int:
    seed = _FNV_OFFSET
    for byte in str(Cell(cell.op, dict(sorted(cell.params.items())))).encode():
        seed = (seed ^ byte) * _FNV_PRIME % 2**64
    return seed
