"""Reduces a judged run to one reading for each thing that can regress."""

from ..history.readings import BUILD, Reading, Readings, Subject
from ..judge.results import CellResult, CheckResult, RunnerResult, SuiteResult
from ..record import WORKING


def readings_of(runner: RunnerResult) -> Readings:
    """Gives a reading for the build, for each suite and for each cell that is not muted."""
    readings = {BUILD: _of_build(runner)}
    for suite in runner.suites:
        results = {result.cell: result for result in suite.cells}
        for check in suite.checks:
            if not check.muted:
                readings[Subject(suite.name, check.cell)] = _of_cell(
                    check, results.get(check.cell), suite.unit
                )
        whole = _of_whole_suite(suite)
        if whole:
            readings[Subject(suite.name)] = whole
    for problem in runner.problems:
        if problem.effect == "broken" and problem.suite:
            readings[Subject(problem.suite)] = Reading("broken", detail=problem.message)
    return readings


def first_problem(runner: RunnerResult) -> str:
    return next((problem.message for problem in runner.problems if problem.effect != "warning"), "")


def _of_build(runner: RunnerResult) -> Reading:
    builds = runner.parts[0].builds
    head = builds.get("head")
    if head and head.ok:
        return Reading("same", works=True)
    if head and head.status == "failed" and builds["base"].ok:
        errors = [f"{error.path}:{error.line}: {error.message}" for error in head.diagnostics]
        return Reading("broken", detail=f"does not build: {errors[0] if errors else head.reason}")
    return Reading("unmeasured", detail=first_problem(runner))


def _of_cell(check: CheckResult, result: CellResult | None, unit: str) -> Reading:
    if check.status == "broken":
        return Reading("broken", detail=f"{check.head}: {check.detail}" if check.detail else check.head)
    works = check.head in WORKING
    if result is None:
        return Reading("same" if works else "unmeasured", works, detail=check.detail)
    change = result.change
    return Reading(
        verdict=change.verdict,
        works=works,
        faster_pct=change.faster_pct,
        interval_pct=change.interval_pct,
        base=result.base,
        head=result.head,
        unit=unit,
        threshold_pct=result.threshold_pct,
        detail=change.reason,
    )


def _of_whole_suite(suite: SuiteResult) -> Reading | None:
    """Gives the geometric mean, or for a suite without one, only that it runs."""
    thresholds = [result.threshold_pct for result in suite.cells if result.counts_towards_mean]
    mean = suite.mean
    if mean and len(thresholds) > 1:
        return Reading(
            verdict=mean.verdict,
            works=True,
            faster_pct=mean.faster_pct,
            interval_pct=mean.interval_pct,
            threshold_pct=sum(thresholds) / len(thresholds) / 2,
            detail=mean.reason,
        )
    return Reading("same", works=True) if suite.gave_results else None
