"""Lays cells out as pivot tables: one parameter down, and another across."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..judge.results import CellResult, SuiteResult
from ..record.cells import Cell, Grid
from .blocks import Row, Table
from .hooks import report_hooks
from .tables import CellWriter

_MAX_COLUMNS = 12  # a wider table goes on in another


@dataclass(frozen=True)
class _Axes:
    rows: str
    columns: str


def pivot_tables(
    suite: SuiteResult, writer: CellWriter, controls: Sequence[Grid]
) -> tuple[list[Table], list[CellResult]]:
    """Gives the tables, and the cells that fit none. Cells from sweeps are in neither."""
    families: dict[tuple[str, ...], list[CellResult]] = defaultdict(list)
    for result in suite.cells:
        if not result.from_sweep:
            cell = _laid_out(suite, result)
            families[cell.op, *sorted(cell.params)].append(result)
    tables: list[Table] = []
    rest = []
    for family in families.values():
        axes = _choose_axes(suite, family)
        if axes:
            tables += _Pivot(suite, axes, writer, controls).tables(family)
        else:
            rest += family
    return tables, rest


def _laid_out(suite: SuiteResult, result: CellResult) -> Cell:
    return report_hooks().with_axes(suite, result.cell, (suite.table_rows, suite.table_columns))


def _choose_axes(suite: SuiteResult, family: Sequence[CellResult]) -> _Axes | None:
    """Takes the configured axes; otherwise the plugin's usual ones, and then whatever varies."""
    hooks = report_hooks()
    cells = [_laid_out(suite, result) for result in family]
    params = cells[0].params
    varying = [key for key in params if len({cell.params[key] for cell in cells}) > 1]
    rows, columns = suite.table_rows, suite.table_columns
    if columns not in params:
        columns = ""
        if hooks.column_axis in varying and hooks.column_axis != rows:
            columns = hooks.column_axis
    free = [key for key in varying if key != columns]
    if rows not in params:
        candidates = [key for key in free if hooks.is_row_axis(key)] or free
        rows = candidates[0] if candidates else ""
    free = [key for key in free if key != rows]
    if not columns and free:
        columns = free[-1]
    return _Axes(rows, columns) if rows and columns else None


@dataclass(frozen=True)
class _Pivot:
    suite: SuiteResult
    axes: _Axes
    writer: CellWriter
    controls: Sequence[Grid]

    def tables(self, family: Sequence[CellResult]) -> Iterator[Table]:
        """Gives a table for each combination of the other parameters, in the cells' own order."""
        import pandas as pd  # takes half a second, and many reports have no pivot

        frame = pd.DataFrame(
            [self._place(result) for result in family], columns=["title", "row", "column", "result"]
        )
        # One pivot for all the tables, since pandas takes milliseconds for even the smallest.
        frame["table"] = frame.groupby("title", sort=False).ngroup()
        frame["line"] = frame.groupby(["table", "row"], sort=False).ngroup()
        columns = frame.drop_duplicates(["table", "column"])[["table", "column"]]
        # Shards and searches add cells out of order.
        columns = columns.sort_values(
            "column", key=lambda values: pd.to_numeric(values, errors="coerce"), kind="stable"
        )
        columns["page"], columns["place"] = divmod(columns.groupby("table").cumcount(), _MAX_COLUMNS)
        labels: dict[tuple[int, int], list[str]] = defaultdict(list)
        for number, value, page, _ in columns.itertuples(index=False):
            labels[number, page].append(self._column_label(value))
        index = ["table", "page", "title", "line", "row"]
        pivot = frame.merge(columns).pivot(index=index, columns="place", values="result")
        for (number, page, title), lines in itertools.groupby(pivot.itertuples(), lambda line: line[0][:3]):
            table = Table([f"{title}, % faster", *labels[number, page]])
            for (*_, value), *entries in lines:
                table.rows.append(self._row(value, entries[: len(labels[number, page])]))
            yield table

    def _place(self, result: CellResult) -> tuple[str, str, str, CellResult]:
        """Gives the title of a cell's table, and its row and column there."""
        cell = _laid_out(self.suite, result)
        params = cell.params
        row, column = params[self.axes.rows], params[self.axes.columns]
        fixed = [
            f"{key}={value}"
            for key, value in params.items()
            if key not in (self.axes.rows, self.axes.columns)
        ]
        return ", ".join([cell.op, *fixed]), row, column, result

    def _row(self, value: str, entries: Sequence[object]) -> Row:
        """`entries` holds pandas' NaN where the table has no cell."""
        key = self.axes.rows
        label = value if report_hooks().is_row_axis(key) else f"{key}={value}"
        results = [entry for entry in entries if isinstance(entry, CellResult)]
        texts = [self.writer.entry(entry) if isinstance(entry, CellResult) else "" for entry in entries]
        rank = min(self.writer.rank(result) for result in results)
        return Row([label + self._control_mark(key, value), *texts], rank, len(results))

    def _column_label(self, value: str) -> str:
        return f"{self.axes.columns}={value}{self._control_mark(self.axes.columns, value)}"

    def _control_mark(self, key: str, value: str) -> str:
        line = Cell("", {key: value})
        return " (control)" if any(line.matches(control) for control in self.controls) else ""
