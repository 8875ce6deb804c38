"""Measures a screened cell again within its launch, in a lane whose processes have not run it.

Those are as independent as new processes, which take seconds to start on a GPU.
"""

from collections.abc import Mapping

from ..record import Cell


class SecondLooks:
    def __init__(self) -> None:
        self._lanes_used: dict[Cell, set[int]] = {}
        self._waiting: dict[Cell, None] = {}

    def note(self, cells_by_lane: Mapping[int, Cell]) -> None:
        for lane, cell in cells_by_lane.items():
            self._lanes_used.setdefault(cell, set()).add(lane)
            self._waiting.pop(cell, None)

    def ask(self, cell: Cell, lanes: int) -> bool:
        """Says whether the cell will be measured again."""
        has_a_fresh_lane = cell in self._lanes_used and len(self._lanes_used[cell]) < lanes
        if has_a_fresh_lane:
            self._waiting[cell] = None
        return has_a_fresh_lane

    def next_cells(self, lanes: int) -> dict[int, Cell]:
        """Gives each waiting cell a lane, as far as they go."""
        cells_by_lane: dict[int, Cell] = {}
        for cell in self._waiting:
            free = set(range(lanes)) - self._lanes_used[cell] - cells_by_lane.keys()
            if free:
                cells_by_lane[min(free)] = cell
        return cells_by_lane
