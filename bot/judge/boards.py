"""Compares runners that share an architecture."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from ..record import Cell
from .results import MOVED, Agreement, CellResult, Change, CheckResult, RunnerResult, SuiteResult

_REPRODUCED_WITHIN = 2  # the largest effect over the smallest
_WORST_CHECK_FIRST = ("broken", "undecided", "flaky", "shared", "fixed", "correct", "unchecked", "not run")


def compare_boards(runners: Sequence[RunnerResult]) -> list[Agreement]:
    """Says, for each architecture that several boards measured, whether they saw the same changes."""
    by_arch: dict[str, list[RunnerResult]] = defaultdict(list)
    for runner in runners:
        if runner.planned.arch and any(suite.cells for suite in runner.suites):
            by_arch[runner.planned.arch].append(runner)
    return [_agreement(arch, boards) for arch, boards in by_arch.items() if len(boards) > 1]


def _agreement(arch: str, boards: list[RunnerResult]) -> Agreement:
    reproduced = 0
    disputed = []
    for (_, cell), changes in _changes_by_cell(boards).items():
        moved = any(change.verdict in MOVED for change in changes.values())
        if len(changes) < 2 or not moved:
            continue
        effects = {board: change.faster_pct or 0 for board, change in changes.items()}
        if _are_alike(effects.values()):
            reproduced += 1
        else:
            disputed.append((cell, effects))
    return Agreement(arch, [board.name for board in boards], reproduced, disputed)


def _changes_by_cell(boards: list[RunnerResult]) -> dict[tuple[str, Cell], dict[str, Change]]:
    """Gives each board's change, by suite and cell."""
    changes: dict[tuple[str, Cell], dict[str, Change]] = defaultdict(dict)
    for board in boards:
        for suite in board.suites:
            for result in suite.cells:
                if result.change.faster_pct is not None and not result.muted:
                    changes[suite.name, result.cell][board.name] = result.change
    return changes


def _are_alike(effects: Collection[float]) -> bool:
    same_sign = min(effects) > 0 or max(effects) < 0
    sizes = [abs(effect) for effect in effects]
    return same_sign and max(sizes) <= _REPRODUCED_WITHIN * min(sizes)


def distinct_suites(runners: Sequence[RunnerResult]) -> list[SuiteResult]:
    """Gives each architecture's suites for counting: a shape stands once, as its worst board saw it."""
    alike: dict[tuple[str, str], list[SuiteResult]] = defaultdict(list)
    for runner in runners:
        for suite in runner.suites:
            alike[runner.planned.arch or runner.name, suite.name].append(suite)
    return [_as_one(suites) if suites[1:] else suites[0] for suites in alike.values()]


def repeated_board(runner: RunnerResult, suite_name: str, earlier: Iterable[RunnerResult]) -> str:
    """Names an earlier board of the architecture whose findings in the suite are the same; else empty."""
    own = _findings(runner, suite_name)
    for other in earlier:
        if not runner.planned.arch or other.planned.arch != runner.planned.arch:
            continue
        theirs = _findings(other, suite_name)
        if own and own.keys() == theirs.keys() and all(_are_alike([own[key], theirs[key]]) for key in own):
            return other.name
    return ""


def _findings(runner: RunnerResult, suite_name: str) -> dict[tuple[Cell, str], float]:
    """Gives the size of each thing that the suite flags, by its cell and kind. A fault's size is 1."""
    found: dict[tuple[Cell, str], float] = {}
    for suite in runner.suites:
        if suite.name != suite_name:
            continue
        for result in suite.cells:
            if result.change.verdict in MOVED or result.change.worrying:
                found[result.cell, result.change.verdict] = result.change.faster_pct or 1
        for check in suite.checks:
            if check.status not in ("correct", "unchecked", "not run"):
                found[check.cell, f"{check.base} to {check.head}"] = 1
    return found


def _as_one(suites: list[SuiteResult]) -> SuiteResult:
    cells: dict[Cell, CellResult] = {}
    for result in sorted((result for suite in suites for result in suite.cells), key=_concern):
        cells.setdefault(result.cell, result)
    checks: dict[Cell, CheckResult] = {}
    everything = (check for suite in suites for check in suite.checks)
    for check in sorted(everything, key=lambda check: _WORST_CHECK_FIRST.index(check.status)):
        checks.setdefault(check.cell, check)
    sweeps = max((suite.sweeps for suite in suites), key=len)
    return replace(suites[0], cells=list(cells.values()), checks=list(checks.values()), sweeps=sweeps)


def _concern(result: CellResult) -> tuple[int, float]:
    """Sorts the worst first. Results that flag nothing keep their order, so that no lean is made up."""
    change = result.change
    if change.verdict == "slower" or change.worrying:
        return int(change.verdict != "slower"), change.faster_pct or 0
    if change.verdict == "faster":
        return 2, -(change.faster_pct or 0)
    return 3 + (change.verdict == "same"), 0
