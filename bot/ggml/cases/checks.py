"""Checks the cases that are not timed on one arm after the other, so that base's results can be kept.

Whatever does not come out plainly is left to an ordinary launch, which has both arms.
"""

import contextlib
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from pydantic import TypeAdapter

from ...build.sources import BASE
from ...errors import CannotMeasure
from ...measure.budget import Budget
from ...measure.kept import Kept
from ...measure.turns import bind_to_base_limit
from ...record import FAULTS, Cell, Launch, Side
from .trials import Trials

_PASSES = TypeAdapter(dict[str, Side])
_MOST_HANGS = 2
_WORTH_A_PROBE = 16  # cells; on a GPU, its start takes as long as so many checks


class Checks:
    def __init__(self, trials: Mapping[str, Trials], kept: Kept, budget: Budget) -> None:
        """`trials` are by arm."""
        self._trials = trials
        self._kept = kept
        self._budget = budget
        self._tried: set[Cell] = set()
        self._ready: dict[tuple[str, Cell], Launch] = {}

    def run(self, candidates: Sequence[str], cells: Sequence[Cell]) -> None:
        """Does so once for each cell."""
        cells = [cell for cell in dict.fromkeys(cells) if cell not in self._tried]
        self._tried.update(cells)
        if not cells:
            return
        passes = self._kept.load("passes", _PASSES) or {}
        fresh = self._check(BASE, [cell for cell in cells if str(cell) not in passes])
        if fresh:
            passes |= {str(cell): side for cell, side in fresh.items() if side.outcome == "pass"}
            self._kept.save("passes", _PASSES, passes)
        for candidate in candidates:
            sides = self._check(candidate, [cell for cell in cells if str(cell) in passes])
            for cell, side in sides.items():
                bind_to_base_limit(passes[str(cell)], side)
            again = self._check(BASE, [cell for cell, side in sides.items() if side.outcome in FAULTS])
            for cell, side in sides.items():
                if cell in again:
                    self._ready[candidate, cell] = Launch(again[cell], side)
                elif side.outcome == "pass" and not side.detail:  # a note says that it had another reference
                    self._ready[candidate, cell] = Launch(replace(passes[str(cell)]), side)

    def take(self, candidates: Sequence[str], cell: Cell) -> dict[str, Launch]:
        """Gives a launch for each candidate, once; or none at all."""
        launches = {name: self._ready.pop((name, cell)) for name in candidates if (name, cell) in self._ready}
        has_a_fault = any(launch.head.outcome in FAULTS for launch in launches.values())
        return launches if has_a_fault or len(launches) == len(candidates) else {}

    def _check(self, arm: str, cells: Sequence[Cell]) -> dict[Cell, Side]:
        """Leaves out a cell that lacked memory, since the device is crowded."""
        trials = self._trials[arm]
        sides: dict[Cell, Side] = {}
        hung: list[Cell] = []

        def check(cell: Cell) -> None:
            if self._budget.spent or len(hung) >= _MOST_HANGS:
                return
            participant = trials.check(cell)
            if not participant.short_of_memory:
                sides[cell] = participant.side
            if participant.side.outcome == "timeout":
                hung.append(cell)

        with contextlib.closing(trials), contextlib.suppress(CannotMeasure):
            pool = ThreadPoolExecutor(min(trials.at_once, len(cells) // _WORTH_A_PROBE + 1))
            try:
                list(pool.map(check, cells))
            finally:
                pool.shutdown(cancel_futures=True)
        return sides
