"""Measures a suite with test-backend-ops, whose cases may be named differently in each arm."""

import re
from collections.abc import Callable, Iterator, Sequence

from ...build.sources import BASE
from ...config.suites import BackendOpsSuite
from ...errors import CannotMeasure
from ...measure.adapter import SuiteContext, Survey
from ...measure.tools.one_shot import OneShotAdapter, Sides, in_batches
from ...measure.tools.tool import Tool
from ...record import Side
from ...record.cells import Cell, Grid, axis_values
from ..devices import CPU, ggml_device
from ..output import drift
from .backend_ops_arm import UNNAMED_CASE, BackendOpsArm

_PERF_BATCH = 8


class BackendOpsAdapter(OneShotAdapter):
    def __init__(self, suite: BackendOpsSuite, context: SuiteContext) -> None:
        super().__init__(suite, Tool(suite, context))
        self.method.random_inputs = suite.mode == "test"
        self._suite = suite
        self._progress = context.builder.progress
        self._device = ggml_device(context.env[BASE])
        filters = [options for grid in suite.grids for options in _filters(grid)]
        self._arms: dict[str, BackendOpsArm] = {}
        for arm in context.arms:
            device = ggml_device(context.env[arm])
            options = ["-b", device] if device else []
            self._arms[arm] = BackendOpsArm(self.tool, arm, suite.mode, options, filters)
        self._in_base: dict[Cell, Cell] = {}  # base's case for each of a candidate's

    def survey(self, candidates: Sequence[str]) -> Survey:
        """Finds the cases by running them, since the tool cannot list them."""
        self._run_everything([BASE, *candidates])
        base = self._arms[BASE].first_results
        self._require_cases(base)
        found: dict[Cell, None] = {}
        for candidate in candidates:
            head = self._arms[candidate].first_results
            if not head:
                head[UNNAMED_CASE] = Side("crash", detail="it ran no case at all")
            self._in_base |= drift.match(base, head)
            found |= dict.fromkeys(head)
        matched = set(self._in_base.values())
        cells = [*found, *(cell for cell in base if cell not in matched)]
        if self._suite.mode == "test":
            cells.sort(key=_by_value)  # workers finish in any order, and shards must agree on one
        timed = self._suite.mode == "perf"
        return Survey(cells, self.method, self_checks=int(timed), timed=timed, processes=self.tool.processes)

    def untimed_work(self) -> list[Callable[[], None]]:
        if self._device == CPU:  # each run takes every core
            return []
        return [arm.try_in_parallel for arm in self._arms.values() if arm.can_run_in_parallel]

    def batches(self, cells: Sequence[Cell]) -> Iterator[Sequence[Cell]]:
        return in_batches(cells, _PERF_BATCH if self._suite.mode == "perf" else max(len(cells), 1))

    def measure(self, arm: str, cells: Sequence[Cell]) -> Sides:
        renamed = self._in_base if arm == BASE else {}
        own = {cell: renamed.get(cell, cell) for cell in cells}
        sides = self._arms[arm].results_for(set(own.values()))
        return {cell: sides[case] for cell, case in own.items() if case in sides}

    def _run_everything(self, arms: Sequence[str]) -> None:
        for arm in arms:
            if not self._arms[arm].first_results:
                self._progress.say(
                    f"{self._suite.name}: test-backend-ops of {arm}; log: {self.tool.log(arm)}"
                )
                self._arms[arm].run_everything()
        for arm in arms:
            known_elsewhere: dict[Cell, str] = {}
            for other in arms:
                if other != arm:
                    known_elsewhere |= self._arms[other].names
            self._arms[arm].complete_after_a_crash(known_elsewhere)

    def _require_cases(self, base: Sides) -> None:
        if base.keys() - {UNNAMED_CASE}:
            return
        device = self._device or "any GPU; name CPU to test that"
        raise CannotMeasure(
            "test-backend-ops of base ran no case",
            excerpt=base[UNNAMED_CASE].detail if base else "",
            log=str(self.tool.log(BASE)),
            detail=f"the suite's op or grid matches none, or it did not find the device ({device})",
        )


def _by_value(cell: Cell) -> tuple[str, list[tuple[int, str]]]:
    return cell.op, [(len(value), value) for value in cell.params.values()]


def _filters(grid: Grid) -> Iterator[list[str]]:
    """Gives the tool's options for each of the grid's operations."""
    conditions = [_condition(key, values) for key, values in grid.items() if key != "op"]
    for op in grid.get("op", [""]):
        options = ["-o", op] if op else []
        if conditions:
            options += ["-p", "^" + "".join(conditions)]
        yield options


def _condition(key: str, values: Sequence[str]) -> str:
    """A part of the pattern for -p, with each value fenced in: n=1 must not match n=16."""
    alternatives = "|".join(map(re.escape, axis_values(values)))
    return f"(?=(.*,)?{re.escape(key)}=({alternatives})(,|$))"
