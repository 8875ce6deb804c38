"""Lays cells out as pivot tables: one parameter down, and another across."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..judge.results import CellResult, SuiteResult
from ..record.cells import Cell, Grid
from .axes import choose_axes, row_label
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
        cells = [_laid_out(suite, result) for result in family]
        axes = _Axes(*choose_axes(cells, suite.table_rows, suite.table_columns))
        if axes.rows and axes.columns:
            tables += _Pivot(suite, axes, writer, controls).tables(family)
        else:
            rest += family
    return tables, rest


def _laid_out(suite: SuiteResult, result: CellResult) -> Cell:
    return report_hooks().with_axes(suite.kind, result.cell, (suite.table_rows, suite.table_columns))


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
        label = row_label(key, value)
        results = [entry for entry in entries if isinstance(entry, CellResult)]
        texts = [self.writer.entry(entry) if isinstance(entry, CellResult) else "" for entry in entries]
        rank = min(self.writer.rank(result) for result in results)
        return Row([label + self._control_mark(key, value), *texts], rank, len(results))

    def _column_label(self, value: str) -> str:
        return f"{self.axes.columns}={value}{self._control_mark(self.axes.columns, value)}"

    def _control_mark(self, key: str, value: str) -> str:
        line = Cell("", {key: value})
        return " (control)" if any(line.matches(control) for control in self.controls) else ""
