"""Compares runners that share an architecture."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from ..record import Cell
from .results import MOVED, Agreement, Change, RunnerResult

_REPRODUCED_WITHIN = 2  # the largest effect over the smallest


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
