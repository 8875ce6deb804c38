"""Reduces a run to one reading for each thing that can regress."""

import math
from dataclasses import dataclass
from typing import Literal

from ..judge.results import CellVerdict, Change, RunnerResult, SuiteResult
from ..record import WORKING
from ..record.cells import Cell

Loss = Literal["broken", "slower"]
Finding = Literal[Loss, "faster"]


@dataclass(frozen=True, slots=True)
class Subject:
    """A cell; with no cell, a suite's geometric mean and whether it runs at all; with no suite, the build."""

    suite: str = ""
    cell: Cell | None = None

    def __str__(self) -> str:
        if self.cell:
            return f"{self.suite}: {self.cell}"
        return f"{self.suite} as a whole" if self.suite else "the build"


BUILD = Subject()


@dataclass(frozen=True, slots=True)
class Reading:
    verdict: CellVerdict | Literal["broken"]
    works: bool = False  # on head
    faster_pct: float | None = None
    interval_pct: tuple[float, float] | None = None
    base: float | None = None
    head: float | None = None
    unit: str = ""
    threshold_pct: float = 0
    detail: str = ""

    @property
    def is_clear(self) -> bool:
        """Decided, and not even half the threshold slower."""
        return self.verdict in ("same", "faster") and (self.faster_pct or 0) > -self.threshold_pct / 2

    @property
    def size(self) -> float:
        return abs(as_log(self.faster_pct or 0))


Readings = dict[Subject, Reading]
UNREAD = Reading("unmeasured", detail="not measured")


def as_log(pct: float) -> float:
    return math.log(max(1 + pct / 100, 1e-12))


def read(runner: RunnerResult) -> Readings:
    """Muted cells are left out."""
    readings = {BUILD: _build(runner)}
    for suite in runner.suites:
        readings |= _suite(suite)
    for problem in runner.problems:
        if problem.effect == "broken" and problem.suite:
            readings[Subject(problem.suite)] = Reading("broken", detail=problem.message)
    return readings


def having(readings: Readings, finding: Finding) -> Readings:
    """Largest first. A suite's mean counts only where none of its cells does."""
    found = {subject: reading for subject, reading in readings.items() if reading.verdict == finding}
    with_cells = {subject.suite for subject in found if subject.cell}
    kept = [subject for subject in found if subject.cell or subject.suite not in with_cells]
    return {subject: found[subject] for subject in sorted(kept, key=lambda each: -found[each].size)}


def first_problem(runner: RunnerResult) -> str:
    return next((problem.message for problem in runner.problems if problem.effect != "warning"), "")


def _build(runner: RunnerResult) -> Reading:
    builds = runner.parts[0].builds
    if "head" in builds and builds["head"].ok:
        return Reading("same", works=True)
    if "head" in builds and builds["head"].status == "failed" and builds["base"].ok:
        errors = [f"{each.path}:{each.line}: {each.message}" for each in builds["head"].diagnostics]
        return Reading("broken", detail=f"does not build: {next(iter(errors), builds['head'].reason)}")
    return Reading("unmeasured", detail=first_problem(runner))


def _suite(suite: SuiteResult) -> Readings:
    readings: Readings = {}
    timed = {result.cell: result for result in suite.cells}
    for check in suite.checks:
        subject, works = Subject(suite.name, check.cell), check.head in WORKING
        if check.muted:
            continue
        if check.status == "broken":
            readings[subject] = Reading("broken", detail=": ".join(filter(None, [check.head, check.detail])))
        elif result := timed.get(check.cell):
            times = (result.base, result.head, suite.unit)
            readings[subject] = _timed(result.change, works, result.threshold_pct, *times)
        else:
            readings[subject] = Reading("same" if works else "unmeasured", works, detail=check.detail)
    counted = [result.threshold_pct for result in suite.cells if result.counts_towards_mean]
    if suite.mean and len(counted) > 1:
        readings[Subject(suite.name)] = _timed(suite.mean, True, sum(counted) / len(counted) / 2)
    elif suite.gave_results:
        readings[Subject(suite.name)] = Reading("same", works=True)
    return readings


def _timed(
    change: Change,
    works: bool,
    threshold: float,
    base: float | None = None,
    head: float | None = None,
    unit: str = "",
) -> Reading:
    figures = (change.faster_pct, change.interval_pct, base, head)
    return Reading(change.verdict, works, *figures, unit, threshold, change.reason)
