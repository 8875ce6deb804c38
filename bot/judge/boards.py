"""Compares runners that share an architecture."""

from collections import defaultdict
from collections.abc import Sequence

from ..record.cells import Cell
from .results import MOVED, Agreement, Change, RunnerResult

_REPRODUCED_WITHIN = 2  # times


def compare_boards(runners: Sequence[RunnerResult]) -> list[Agreement]:
    by_arch: dict[str, list[RunnerResult]] = defaultdict(list)
    for runner in runners:
        if runner.planned.arch and any(suite.cells for suite in runner.suites):
            by_arch[runner.planned.arch].append(runner)
    return [_agreement(arch, boards) for arch, boards in by_arch.items() if len(boards) > 1]


def _agreement(arch: str, boards: list[RunnerResult]) -> Agreement:
    changes: dict[tuple[str, Cell], dict[str, Change]] = defaultdict(dict)
    for board in boards:
        for suite in board.suites:
            for result in suite.cells:
                if result.change.faster_pct is not None and not result.muted:
                    changes[suite.name, result.cell][board.name] = result.change
    reproduced, disputed = 0, []
    for (_, cell), seen in changes.items():
        if len(seen) > 1 and any(change.verdict in MOVED for change in seen.values()):
            effects = {board: change.faster_pct or 0 for board, change in seen.items()}
            sizes = [abs(effect) for effect in effects.values()]
            same_sign = min(effects.values()) > 0 or max(effects.values()) < 0
            if same_sign and max(sizes) <= _REPRODUCED_WITHIN * min(sizes):
                reproduced += 1
            else:
                disputed.append((cell, effects))
    return Agreement(arch, [board.name for board in boards], reproduced, disputed)
