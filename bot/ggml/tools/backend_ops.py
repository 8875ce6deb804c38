"""Measures a suite with test-backend-ops, whose cases may be named differently in each arm."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from pydantic import TypeAdapter

from ...build.sources import BASE
from ...config.suites import BackendOpsSuite
from ...errors import CannotMeasure
from ...measure.adapter import SuiteContext, Survey
from ...measure.tools.one_shot import OneShotAdapter, Sides, in_batches
from ...measure.tools.tool import Tool
from ...measure.tracer.footprints import Footprint
from ...record import FAULTS, WORKING, Process, Side
from ...record.cells import Cell, Grid, axis_values
from ..devices import CPU, ggml_device
from ..output import drift
from .backend_ops_arm import UNNAMED_CASE, BackendOpsArm

_PERF_BATCH = 8
_SAMPLED_CASES = 100
_RESULTS = TypeAdapter(tuple[Process, list[tuple[Cell, str, Side]], Footprint | None])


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
            self._arms[arm] = BackendOpsArm(
                self.tool, arm, suite.mode, options, filters, has_room=context.lanes.fitting > 1
            )
        self._in_base: dict[Cell, Cell] = {}  # base's case for each of a candidate's
        self._kept = context.kept.under(suite.model_dump(include={"command", "mode"}), filters)
        self._base_is_kept = self._restore_base()
        self._may_sample = suite.mode != "perf" and not suite.command
        self._good_outcome = "pass" if suite.mode == "test" else "unchecked"
        footprint = self._arms[BASE].footprint  # by now, only one that was kept
        self._left_alone = [name for name in context.arms if context.leaves_alone(name, footprint)]

    def survey(self, candidates: Sequence[str]) -> Survey:
        """Finds the cases by running them, since the tool cannot list them."""
        left_out = self._run_a_sample(candidates)
        if not left_out:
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
        self._forget_what_could_blame(candidates)
        timed = self._suite.mode == "perf"
        processes = self.tool.processes
        return Survey(cells, self.method, int(timed), timed=timed, processes=processes, left_out=left_out)

    def untimed_work(self) -> list[Callable[[], None]]:
        candidates = [name for name in self._arms if name != BASE]
        if self._suite.mode == "perf":
            return []
        if not candidates:
            return [partial(self._run_everything, [BASE])]
        if self._suite.mode == "test" and self._device == CPU:  # each run takes every core
            return []
        if self._base_is_kept and self._is_sampled(candidates):
            return [partial(self._sample_on, candidate) for candidate in candidates]
        arms = [BASE] if self._is_sampled(candidates) else list(self._arms)
        if self._suite.mode == "support":  # it allocates nothing
            return [partial(self._run_everything, arms)]
        return [self._arms[arm].try_in_parallel for arm in arms]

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
        self._keep_base()
        for arm in arms:
            known_elsewhere: dict[Cell, str] = {}
            for other in arms:
                if other != arm:
                    known_elsewhere |= self._arms[other].names
            self._arms[arm].complete_after_a_crash(known_elsewhere)

    def _restore_base(self) -> bool:
        kept = self._kept.load("results", _RESULTS) if self._suite.mode != "perf" else None
        if kept is None:
            return False
        self.tool.processes[BASE], rows, self._arms[BASE].footprint = kept
        self._arms[BASE].names = {cell: name for cell, name, _ in rows}
        self._arms[BASE].first_results = {cell: side for cell, _, side in rows}
        return True

    def _keep_base(self) -> None:
        base = self._arms[BASE]
        if self._suite.mode != "perf" and not self._base_is_kept and base.ran_cleanly:
            rows = [(cell, base.names[cell], side) for cell, side in base.first_results.items()]
            self._kept.save("results", _RESULTS, (self.tool.processes[BASE], rows, base.footprint))

    def _forget_what_could_blame(self, candidates: Sequence[str]) -> None:
        """Has base run a case again unless its kept result is harmless: no fault, and head's is no worse."""
        base = self._arms[BASE].first_results
        for candidate in candidates if self._base_is_kept else ():
            sides = self._arms[candidate].first_results
            outcomes = {self._in_base.get(cell, cell): side.outcome for cell, side in sides.items()}
            for cell, side in list(base.items()):
                head = outcomes.get(cell)
                if side.outcome in FAULTS or head not in (*WORKING, side.outcome, None):
                    del base[cell]

    def _is_sampled(self, candidates: Sequence[str]) -> bool:
        return self._may_sample and all(name in self._left_alone for name in candidates)

    def _sample(self) -> dict[Cell, str]:
        """Spreads over the cases that base passes."""
        base = self._arms[BASE]
        passed = [cell for cell, side in base.first_results.items() if side.outcome == self._good_outcome]
        if self._suite.mode == "test":  # workers finish in any order
            passed.sort(key=_by_value)
        spread = passed[:: len(passed) // _SAMPLED_CASES + 1]
        return {cell: base.names[cell] for cell in spread} if len(passed) > _SAMPLED_CASES else {}

    def _sample_on(self, candidate: str) -> None:
        sample, arm = self._sample(), self._arms[candidate]
        if sample and self._may_sample and not arm.first_results:
            self._may_sample = arm.run_only(sample)

    def _run_a_sample(self, candidates: Sequence[str]) -> int:
        """Runs a few cases on candidates whose changes no case reaches. Gives how many it left out."""
        if not self._is_sampled(candidates):
            return 0
        self._run_everything([BASE])
        sample, base = self._sample(), self._arms[BASE]
        for candidate in candidates if base.ran_cleanly else ():
            self._sample_on(candidate)
        heads = [self._arms[name].first_results for name in candidates]
        if not sample or not all(
            head and all(side.outcome == self._good_outcome for side in head.values()) for head in heads
        ):
            for head in heads:
                head.clear()
            return 0
        left_out = len(base.first_results) - len(sample)
        base.first_results = {cell: base.first_results[cell] for cell in sample}
        return left_out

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
