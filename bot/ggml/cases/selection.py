"""Applies a suite's grids to the listed cases, and gives its cells."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass

from ...config.suites import CasesSuite
from ...record.cells import WILDCARD, Cell, Grid, expand
from .choice import LARGEST_BYTES, LAUNCH_MARK, Scale, cases_to_check, cases_to_time
from .listing import Case
from .trials import Trials

_OUR_AXES = ("resized", *LAUNCH_MARK, "threads")  # added to a case's own parameters
# An operation that is named, and the cases that a pull request adds, get so many times more.
_MORE_TIMED, _MORE_CHECKED = 4, 25


@dataclass(frozen=True)
class Selector:
    suite: CasesSuite
    scale: Scale
    trials: Trials

    def select(self, cases: Iterable[Case], are_new: bool = False) -> dict[Cell, bool]:
        """Gives the cells, each with whether it is timed."""
        runnable = [case for case in cases if case.runs and case.bytes <= LARGEST_BYTES]
        cells: dict[Cell, bool] = {}
        for grid in self.suite.grids:
            ours = {key: values for key, values in grid.items() if key in _OUR_AXES}
            wanted = _filter_of(grid)
            by_op = defaultdict(list)
            for case in runnable:
                if case.cell.matches(wanted):
                    by_op[case.cell.op].append(case)
            for chosen in self._of_each_op(by_op.values(), ours, are_new or "op" in wanted):
                for cell, timed in chosen.items():
                    for varied in _with_axes(cell, ours):
                        cells[varied] = timed or cells.get(varied, False)
        return cells

    def _of_each_op(self, groups: Iterable[list[Case]], ours: Grid, more: bool) -> Iterator[dict[Cell, bool]]:
        with closing(self.trials), ThreadPoolExecutor(self.trials.at_once) as pool:
            yield from pool.map(lambda cases: self._of_one_op(cases, ours, more), groups)

    def _of_one_op(self, cases: list[Case], ours: Grid, more: bool) -> dict[Cell, bool]:
        timed = self.suite.timed * (_MORE_TIMED if more else 1)
        checked = self.suite.checked * (_MORE_CHECKED if more else 1)
        if ours.keys() - {"threads"}:  # the grid says how to size them
            return dict.fromkeys((case.cell for case in cases[:timed]), True)
        cells = dict.fromkeys(cases_to_check(cases, checked, self.scale), False)
        return cells | dict.fromkeys(cases_to_time(cases, timed, self.scale, self.trials.works), True)


def matching(suite: CasesSuite, cases: Iterable[Case]) -> list[Case]:
    """Gives the cases that any grid asks for, the smallest first."""
    filters = [_filter_of(grid) for grid in suite.grids]
    wanted = [case for case in cases if any(map(case.cell.matches, filters))]
    return sorted(wanted, key=lambda case: case.bytes)


def _filter_of(grid: Grid) -> Grid:
    return {key: values for key, values in grid.items() if key not in _OUR_AXES and WILDCARD not in values}


def _with_axes(cell: Cell, axes: Mapping[str, Iterable[str]]) -> list[Cell]:
    grid = {key: list(values) for key, values in axes.items()}
    return [Cell(cell.op, cell.params | added.params) for added in expand({"op": [cell.op]} | grid)]
