"""Lays cells out as pivot tables and lists. Each row has a rank, so that the least important go first."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ..judge.results import MOVED, CellResult, CheckResult, SuiteResult
from ..record.cells import Cell, Grid
from . import figures
from .escaping import Markdown, bold, joined
from .headline import MARKS, fault_word

Rank = tuple[int, float]  # lower matters more
BROKEN, SLOWER, WORRYING, FASTER, NOTED, QUIET, REPEATED = range(7)
_MAX_COLUMNS = 12
_OUTCOME_WORDS: dict[str, str] = {"unchecked": "runs"}
_UNITS = {"us": "µs"}


@dataclass(slots=True)
class Row:
    texts: Sequence[object]
    rank: Rank
    cells: int = 1
    shown: bool = True


@dataclass(slots=True)
class Table:
    header: Sequence[object]
    rows: list[Row] = field(default_factory=list)
    text_columns: int = 1  # the others hold figures

    @property
    def rank(self) -> Rank:
        return min(row.rank for row in self.rows)

    @property
    def shown_rows(self) -> list[Row]:
        return [row for row in self.rows if row.shown]


class Layout:
    """The tables of one suite."""

    def __init__(self, suite: SuiteResult, controls: Sequence[Grid]) -> None:
        self._suite, self._controls = suite, controls
        self._broken = {check.cell: check for check in suite.checks if check.status == "broken"}

    def pivots(self) -> tuple[list[Table], list[CellResult]]:
        """The tables, and the cells that fit none."""
        families: dict[tuple[str, ...], list[CellResult]] = defaultdict(list)
        rest = []
        for result in self._suite.cells:
            if not result.from_sweep:
                families[result.cell.op, *sorted(result.cell.params)].append(result)
        tables: list[Table] = []
        for family in families.values():
            if axes := self._axes(family):
                tables += self._pivot(family, *axes)
            else:
                rest += family
        return tables, rest

    def listing(self, results: Sequence[CellResult], repeated: bool = False) -> Table:
        unit = _UNITS.get(self._suite.unit, self._suite.unit)
        shared = _shared_params([result.cell for result in results])
        spread = ["95% interval", "launches"] if self._suite.replicated else []
        name = " ".join(f"{key}={value}" for key, value in shared.items()) or "cell"
        table = Table([name, f"base {unit}", f"head {unit}", "% faster", *spread])
        for result in results:
            change, cell = result.change, result.cell
            own = Cell(cell.op, {key: value for key, value in cell.params.items() if key not in shared})
            texts: list[object] = [f"{own} (control)" if result.control else own]
            texts += [figures.amount(result.base), figures.amount(result.head), self._entry(result)]
            texts += [figures.interval(change), change.launches] if spread else []
            level, size = self.rank(result)
            table.rows.append(
                Row(texts, (REPEATED + level if repeated else level, size), 0 if repeated else 1)
            )
        return table

    def rank(self, result: CellResult) -> Rank:
        change = result.change
        size = -figures.factor(change.faster_pct or 0)
        if result.muted:
            return QUIET, size
        if result.cell in self._broken:
            return BROKEN, size
        if change.worrying:
            return WORRYING, size
        levels = {"slower": SLOWER, "faster": FASTER, "added": NOTED, "removed": NOTED}
        return levels.get(change.verdict, QUIET), size

    def _axes(self, family: Sequence[CellResult]) -> tuple[str, str] | None:
        """The configured rows and columns; otherwise types down and widths across, or what varies."""
        params = family[0].cell.params
        rows, columns = self._suite.table_rows, self._suite.table_columns
        varying = [key for key in params if len({result.cell.params[key] for result in family}) > 1]
        if columns not in params:
            columns = "n" if "n" in varying and rows != "n" else ""
        others = [key for key in varying if key != columns]
        if rows not in params:
            rows = next((key for key in others if key.startswith("type")), others[0] if others else "")
        columns = columns or next((key for key in reversed(others) if key != rows), "")
        return (rows, columns) if rows and columns else None

    def _pivot(self, family: Sequence[CellResult], rows: str, columns: str) -> Iterator[Table]:
        import pandas as pd  # takes half a second, and many reports have no pivot

        def fixed(cell: Cell) -> str:
            others = (f"{key}={value}" for key, value in cell.params.items() if key not in (rows, columns))
            return ", ".join([cell.op, *others])

        frame = pd.DataFrame(
            [(fixed(each.cell), each.cell.params[rows], each.cell.params[columns], each) for each in family],
            columns=["table", "row", "column", "result"],
        )
        # One pivot for all the tables, since pandas takes milliseconds for even the smallest.
        frame["order"] = frame.groupby("table", sort=False).ngroup()
        frame["line"] = frame.groupby(["order", "row"], sort=False).ngroup()
        heads = frame.drop_duplicates(["order", "column"])[["order", "column"]]
        heads["page"], heads["place"] = divmod(heads.groupby("order").cumcount(), _MAX_COLUMNS)
        labels: dict[tuple[int, int], list[str]] = defaultdict(list)
        for order, value, page, _ in heads.itertuples(index=False):
            labels[order, page].append(f"{columns}={value}{self._control_mark(columns, value)}")
        index = ["order", "page", "table", "line", "row"]
        pivot = frame.merge(heads).pivot(index=index, columns="place", values="result")
        for (order, page, name), lines in itertools.groupby(pivot.itertuples(), lambda line: line[0][:3]):
            table = Table([f"{name}, % faster", *labels[order, page]])
            for (*_, value), *entries in lines:
                table.rows.append(self._pivot_row(rows, value, entries[: len(table.header) - 1]))
            yield table

    def _pivot_row(self, key: str, value: str, entries: Sequence[object]) -> Row:
        results = [each for each in entries if isinstance(each, CellResult)]
        label = (value if key.startswith("type") else f"{key}={value}") + self._control_mark(key, value)
        texts = [self._entry(each) if isinstance(each, CellResult) else "" for each in entries]
        return Row([label, *texts], min(map(self.rank, results)), len(results))

    def _control_mark(self, key: str, value: str) -> str:
        line = Cell("", {key: value})
        return " (control)" if any(map(line.matches, self._controls)) else ""

    def _entry(self, result: CellResult) -> str:
        change = result.change
        muted = "(muted)" if result.muted else ""
        if check := self._broken.get(result.cell):
            return joined([MARKS["broken"], bold(fault_word(check)), muted])
        if change.faster_pct is None:
            return joined([{"added": "new", "removed": "removed"}.get(change.verdict, "–"), muted])
        figure = figures.change_of(change.faster_pct, unit="")
        if change.verdict in MOVED and not muted:
            return joined([MARKS["slower" if change.verdict == "slower" else "faster"], bold(figure)])
        return Markdown(
            " ".join(filter(None, [figure, "?" if change.verdict == "inconclusive" else "", muted]))
        )


def _shared_params(cells: Sequence[Cell]) -> Mapping[str, str]:
    first = cells[0].params if len(cells) > 1 else {}
    return {
        key: value for key, value in first.items() if all(cell.params.get(key) == value for cell in cells)
    }


def check_table(checks: Sequence[CheckResult], level: int) -> Table:
    table = Table(["cell", "base", "head", "detail"], text_columns=4)
    for index, check in enumerate(checks):
        base, head = (_OUTCOME_WORDS.get(outcome, outcome) for outcome in (check.base, check.head))
        head = bold(head) if check.status == "broken" else head
        table.rows.append(Row([check.cell, base, head, check.detail[:300]], (level, -1e9 + index), 0))
    return table
