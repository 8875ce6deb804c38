"""Orders the cells that get one launch each. The lanes take them in turn, and wait for each other."""

from collections.abc import Sequence

from ..record import Cell

_RUN = 8


def deal_in_runs(cells: Sequence[Cell], lanes: int) -> list[Cell]:
    """Gives each lane short runs of neighbours, which tend to share their weights and their kernels."""
    dealt: list[Cell] = []
    for start in range(0, len(cells), lanes * _RUN):
        block = cells[start : start + lanes * _RUN]
        run = -(-len(block) // lanes)
        for place in range(run):
            dealt += block[place::run]
    return dealt
