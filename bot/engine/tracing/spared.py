"""Chooses the cells that need not run at all, since others stand for them and none runs changed code."""

from collections.abc import Collection

from ...record import Cell, SuiteRecord

_ONE_IN = 5  # shares no factor with the usual lengths of an axis, so the sample varies in each


def spared_checks(suite: SuiteRecord, out_of_reach: Collection[Cell]) -> list[Cell]:
    """An operation's timed cells, which are checked too, stand for those that are only checked."""
    timed_ops = {each.cell.op for each in suite.cells if each.timed and not each.muted}
    checks = [each.cell for each in suite.cells if not each.timed and each.cell.op in timed_ops]
    return [cell for cell in checks if cell in out_of_reach]


def spared_points(suite: SuiteRecord) -> list[Cell]:
    """A sweep looks for a narrow band that a change has made. Where it reaches none, a few points will do."""
    untouched = [sweep for sweep in suite.sweeps if all(point.untouched for point in sweep.points)]
    return [cell for sweep in untouched for cell in _all_but_a_sample([point.cell for point in sweep.points])]


def spared_cells(suite: SuiteRecord) -> list[Cell]:
    """For builds with the same machine code. It thins out the points that `spared_points` has left, too."""
    screened = [each.cell for each in suite.cells_and_points if each.untouched and not each.muted]
    return _all_but_a_sample(screened)


def _all_but_a_sample(cells: list[Cell]) -> list[Cell]:
    return [cell for place, cell in enumerate(cells) if place % _ONE_IN]
