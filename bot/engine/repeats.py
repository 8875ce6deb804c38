"""Chooses the cells of a stored run that `--only-moved` measures again."""

from pathlib import Path

from ..errors import InputError
from ..judge.results import MOVED, SuiteResult
from ..judge.verdict import judge
from ..record import Cell, storage


def cells_to_repeat(stored_run: Path) -> dict[str, list[Cell]]:
    """By suite: the cells that moved, broke or could be much slower, or those of a mean that moved."""
    by_suite: dict[str, list[Cell]] = {}
    for runner in judge(storage.load(stored_run)).runners:
        for suite in runner.suites:
            cells = [*by_suite.get(suite.name, []), *_doubtful_cells(suite)]
            if cells:
                by_suite[suite.name] = list(dict.fromkeys(cells))
    if not by_suite:
        raise InputError(f"--only-moved: no cell moved, broke or stayed undecided in {stored_run}")
    return by_suite


def _doubtful_cells(suite: SuiteResult) -> list[Cell]:
    cells = [
        result.cell for result in suite.cells if result.change.verdict in MOVED or result.change.worrying
    ]
    cells += [check.cell for check in suite.checks if check.status == "broken"]
    if not cells and suite.mean and suite.mean.verdict in MOVED:
        return [result.cell for result in suite.cells if result.counts_towards_mean]
    return cells
