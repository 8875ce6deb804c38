"""Sorts a suite's cells into those that are measured in full, and sweeps that stand for long ranges."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..config.suites import AnySuite
from ..judge.sweeps import SWEPT_FROM, screening_values
from ..record.cells import WILDCARD, Cell, Grid, as_range, axis_values, expand, grid_size


@dataclass(frozen=True)
class Line:
    """The cells that differ only in their value within one long range."""

    name: Cell  # with the range itself as the axis's value
    axis: str
    values: range


@dataclass(frozen=True)
class SweptLine:
    line: Line
    screened: list[int]
    elsewhere: list[int]  # values that are listed as well, or belong to another line


@dataclass(frozen=True)
class Layout:
    cells: list[Cell]
    lines: list[SweptLine]

    @property
    def size(self) -> int:
        return len(self.cells) + sum(len(swept.screened) for swept in self.lines)

    def shard(self, number: int, shards: int) -> "Layout":
        own = slice(number - 1, None, shards)
        return Layout(self.cells[own], self.lines[own])


def lay_out(cells: Sequence[Cell], grids: Sequence[Grid]) -> Layout:
    """Gives each cell one place. A cell that any grid lists is measured in full, even if a range holds it."""
    matchers = [_GridMatcher(grid) for grid in grids]
    if not any(matcher.long_ranges for matcher in matchers):
        return Layout(list(cells), [])
    ordinary = []
    owned: dict[Line, set[int]] = defaultdict(set)
    for cell in cells:
        lines = [matcher.line_through(cell) for matcher in matchers if matcher.holds(cell)]
        swept = [line for line in lines if line]
        if swept and len(swept) == len(lines):
            line = _owner(cell, swept)
            owned[line].add(int(cell.params[line.axis]))
        else:
            ordinary.append(cell)
    return Layout(ordinary, [_swept(line, values) for line, values in owned.items()])


def least_cells(suite: AnySuite) -> int:
    """Counts a suite's cells and screened points before its tool has listed them; a `*` counts once."""
    if suite.finds_ops:
        return 1
    if suite.one_shot or not any(_GridMatcher(grid).long_ranges for grid in suite.grids):
        return sum(grid_size(grid) for grid in suite.grids)
    cells = dict.fromkeys(cell for grid in suite.grids for cell in expand(grid))
    return lay_out(list(cells), suite.grids).size


class _GridMatcher:
    def __init__(self, grid: Grid) -> None:
        self.long_ranges = list(_long_ranges(grid))
        self._values = {
            axis: set(axis_values(values)) for axis, values in grid.items() if WILDCARD not in values
        }
        self._listed = {
            axis: set(axis_values([value for value in grid[axis] if not _is_long(value)]))
            for axis, _, _ in self.long_ranges
        }

    def holds(self, cell: Cell) -> bool:
        own = cell.params | {"op": cell.op}
        return all(own.get(axis) in values for axis, values in self._values.items())

    def line_through(self, cell: Cell) -> Line | None:
        """Gives the line of the first long range that the cell needs; None if the grid lists the cell."""
        for axis, written, values in self.long_ranges:
            value = cell.params.get(axis, "")
            if value not in self._listed[axis] and value.isdecimal() and int(value) in values:
                return Line(Cell(cell.op, cell.params | {axis: written}), axis, values)
        return None


def _long_ranges(grid: Grid) -> Iterator[tuple[str, str, range]]:
    for axis, values in grid.items():
        for written in values:
            numbers = as_range(written)
            if numbers and _is_long(written):
                yield axis, written, numbers


def _is_long(value: str) -> bool:
    return len(as_range(value) or ()) >= SWEPT_FROM


def _owner(cell: Cell, lines: Sequence[Line]) -> Line:
    """Chooses among the lines through a cell: the first that screens it, or else the first."""
    if len(lines) > 1:
        for line in lines:
            if int(cell.params[line.axis]) in screening_values(line.values[0], line.values[-1]):
                return line
    return lines[0]


def _swept(line: Line, owned: set[int]) -> SweptLine:
    screened = [value for value in screening_values(line.values[0], line.values[-1]) if value in owned]
    if not screened:  # all of them are measured elsewhere, but a sweep needs a point
        screened = [min(owned)]
    return SweptLine(line, screened, [value for value in line.values if value not in owned])
