"""The probes that run one harness on every arm: their cases, and the choice among those."""

import math
import os
from collections.abc import Collection, Iterator, Mapping, Sequence

from pydantic import TypeAdapter

from ...build.cache import key_of
from ...build.sources import BASE
from ...config.suites import CasesSuite
from ...measure.adapter import Observation, SuiteContext
from ...measure.kept import Kept
from ...measure.probe_adapter import ProbeAdapter
from ...process.child import Command
from ...record import Cell
from . import choice
from .checks import Checks
from .listing import Case, list_cases
from .references import is_ready_to_time
from .selection import Selector
from .trials import Trials

_MOST_AT_ONCE = 6  # untimed probes, unless the lanes show that more fit
_MOST_BYTES_KEPT = 2**32
_CASES = TypeAdapter(list[Case])
_CHOICE = TypeAdapter(list[tuple[Cell, bool]])


class HarnessProbes(ProbeAdapter):
    def __init__(
        self, suite: CasesSuite, context: SuiteContext, commands: Mapping[str, Command], kept: Kept
    ) -> None:
        super().__init__(suite, context, commands, grids=(), own_libraries="libggml")
        self.cells: dict[Cell, bool] = {}
        self._kept = kept
        self._suite = suite
        self._listing_log = context.scratch / "cases.log"
        self._small: set[Cell] = set()  # enough for their references to be kept
        at_once = max(min((os.cpu_count() or 1) // 2, _MOST_AT_ONCE), self._notes.lanes * 2)
        log = context.logs / f"{suite.name}-trials.log"
        self._trials = {arm: Trials(arm, commands[arm], log, suite.timeout, at_once) for arm in commands}
        self._checks = Checks(self._trials, kept, context.budget)
        self._sizes: dict[Cell, float] = {}
        self._launcher.deal = self._deal_by_size

    def cases_of(self, arm: str) -> dict[Cell, Case]:
        def listed() -> list[Case]:
            return list_cases(arm, self._commands[arm], self._listing_log, self._timeout)

        cases = self._kept.remember("cases", _CASES, listed) if arm == BASE else listed()
        return {case.cell: case for case in cases}

    def select(self, cases: Collection[Case], scale: choice.Scale, are_new: bool = False) -> None:
        """Takes a choice of these cases. Choosing runs some on base, so the choice is kept."""
        selector = Selector(self._suite, scale, self._trials[BASE])
        name = key_of(self._suite.model_dump(), [str(case.cell) for case in cases if case.runs], are_new)
        chosen = self._kept.remember(name, _CHOICE, lambda: list(selector.select(cases, are_new).items()))
        self.take(dict(chosen))
        sizes = {case.cell: case.bytes for case in cases}
        self._sizes |= {
            cell: sizes.get(cell, scale.best) for cell, _ in chosen
        }  # which a resized one is near
        small = [cell for cell in self.untimed if sizes.get(cell, math.inf) <= scale.best]
        if sum(sizes[cell] for cell in small) <= _MOST_BYTES_KEPT:
            self._small.update(small)

    def take(self, cells: Mapping[Cell, bool]) -> None:
        self.cells |= cells
        self.untimed.clear()
        self.untimed.update(cell for cell, timed in self.cells.items() if not timed)

    def _deal_by_size(self, cells: Sequence[Cell], lanes: int) -> list[Cell]:
        """Filling a large case takes long, so those go side by side."""
        return sorted(cells, key=lambda cell: self._sizes.get(cell, 0)) if lanes > 1 else list(cells)

    def check_ahead(self, candidates: Sequence[str], cells: Sequence[Cell]) -> None:
        self._checks.run(candidates, [cell for cell in cells if cell in self._small and cell in self.untimed])

    def launch(
        self, candidates: Sequence[str], cells: Sequence[Cell], self_checks: Sequence[Cell]
    ) -> Iterator[Observation]:
        self.check_ahead(candidates, cells)
        rest = []
        for cell in cells:
            launches = self._checks.take(candidates, cell) if cell in self.untimed else {}
            yield from (Observation(cell, launch, candidate) for candidate, launch in launches.items())
            if not launches:
                rest.append(cell)
        inputs = self._context.inputs
        self._notes.inputs_made.update(
            cell for cell in {*rest, *self_checks} if is_ready_to_time(cell, inputs)
        )
        yield from super().launch(candidates, rest, self_checks)
