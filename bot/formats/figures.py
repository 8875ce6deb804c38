"""Reads tables of named figures: a known tool's by its description, and others by their columns' names."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ..errors import InputError, suggestion
from ..record import lower_is_faster
from ..record.cells import Cell
from . import columns, row_checks
from .columns import COST, RATE, Measure
from .log import Log, Row, measurement
from .tables import Table, tables_in
from .tool_tables import DESCRIPTIONS, Description, tables_of_other_forms

Direction = Literal["higher", "lower"]
_PLAIN = Description("table", "", {})
_NAME_COLUMN = re.compile(r"name|benchmark|kernel|op|operation|test|case|function", re.IGNORECASE)


@dataclass(frozen=True)
class Choice:
    """What the user has said of the columns."""

    figures: Sequence[str] = ()
    faster: Direction | None = None
    keys: Sequence[str] = ()

    def __bool__(self) -> bool:
        return bool(self.figures or self.faster or self.keys)

    def options(self) -> list[str]:
        words = [word for name in self.figures for word in ("--figure", name)]
        words += [word for name in self.keys for word in ("--key", name)]
        return [*words, "--faster", self.faster] if self.faster else words


class Unclear(InputError):
    """A table whose figure cannot be told without guessing."""


@dataclass
class _Layout:
    description: Description
    figures: dict[int, Measure | None]  # by place; with none, each value names its unit
    keys: list[int] = field(default_factory=list)
    name: int | None = None
    checks: list[int] = field(default_factory=list)


def read_figures(text: str, choice: Choice) -> Log:
    """Where there is a known tool's table, other tables are left alone."""
    tables = list(tables_of_other_forms(text)) or list(tables_in(text))
    described = [(table, _description_of(table)) for table in tables]
    described = [each for each in described if each[1] is not _PLAIN] or described
    log = Log()
    for table, description in described:
        layout = _layout(table, description, choice)
        if layout:
            _read_table(table, layout, choice, log)
    if any(description.tool == "pytest-benchmark" for _, description in described):
        row_checks.apply_pytest_failures(text, log)
    names = list(dict.fromkeys(name for table, _ in described for name in table.header if name))
    if names and not log.rows and not log.warnings:
        if choice.figures:
            raise Unclear(f"has no column '{choice.figures[0]}'; {suggestion(choice.figures[0], names)}")
        log.why_empty = f"has a table with no time or rate that is known by its name; {_advice(names)}"
    return log


def settle_direction(name: str, measure: Measure | None, choice: Choice) -> Measure:
    if measure and choice.faster in (None, "lower" if lower_is_faster(measure.unit) else "higher"):
        return measure
    if not choice.faster:
        raise Unclear(
            f"does not say whether a higher '{name}' is faster; give --faster higher or --faster lower"
        )
    return COST if choice.faster == "lower" else RATE


def fill_down(table: Table, places: Sequence[int]) -> None:
    """People leave a label out where it is the same as above."""
    for above, row in zip(table.rows, table.rows[1:], strict=False):
        for place in places:
            if row[place]:
                break
            row[place] = above[place]


def _advice(names: Sequence[str]) -> str:
    return f"name the figure's column with --figure: {', '.join(names[:20])}"


def _places(table: Table, pattern: str) -> list[int]:
    names = enumerate(table.header)
    return [place for place, name in names if pattern and re.fullmatch(pattern, name, re.IGNORECASE)]


def _named(table: Table, names: Sequence[str]) -> list[int]:
    lowered = [name.lower() for name in table.header]
    return [lowered.index(name.lower()) for name in names if name.lower() in lowered]


def _description_of(table: Table) -> Description:
    for description in DESCRIPTIONS:
        if _places(table, description.sign) and any(_places(table, each) for each in description.figures):
            return description
    return _PLAIN


def _layout(table: Table, description: Description, choice: Choice) -> _Layout | None:
    figures = _figures(table, description, choice)
    if not figures:
        return None
    layout = _Layout(description, figures)
    if choice.keys:
        layout.keys = _named(table, choice.keys)
        if len(layout.keys) < len(choice.keys):
            raise Unclear(f"lacks a column that --key names; it has: {', '.join(table.header[:20])}")
    elif description is _PLAIN:
        layout.keys = _plain_keys(table, figures)
    elif description.keys_before:
        first_result = min(_places(table, description.keys_before), default=min(figures))
        layout.keys = [place for place in range(first_result) if not table.header[place].endswith("_iters")]
    else:
        layout.keys = _places(table, description.keys)
    names = _places(table, description.name) if description is not _PLAIN else []
    names += [place for place in layout.keys if _NAME_COLUMN.fullmatch(table.header[place])]
    layout.name = next(iter(names), None)
    layout.keys = [place for place in layout.keys if place != layout.name]
    layout.checks = row_checks.check_columns(table.header, layout.keys)
    return layout


def _figures(table: Table, description: Description, choice: Choice) -> dict[int, Measure | None]:
    # pytest-benchmark names the unit of all its columns in the first.
    shared = columns.measure_in(table.header[0]) if description.tool == "pytest-benchmark" else None
    if choice.figures:
        places = _named(table, choice.figures)
        return {place: columns.measure_in(table.header[place]) or shared for place in places}
    if description is _PLAIN:
        return {place: columns.measure_in(table.header[place]) for place in _plain_figures(table)}
    known = [(_places(table, pattern), unit) for pattern, unit in description.figures.items()]
    return {places[0]: columns.measure_in(f"({unit})") or shared for places, unit in known if places}


def _plain_figures(table: Table) -> list[int]:
    """Several count as clear only if they are lines of one plot, as `Triton (ms)` and `Torch (ms)` are."""
    places = []
    for place, name in enumerate(table.header):
        values = [figure for row in table.rows[:100] if (figure := columns.figure_in(row[place]))]
        has_a_unit = columns.measure_in(name) or any(own for _, own in values)
        if values and has_a_unit and not columns.is_derived(name):
            places.append(place)
    if table.is_of_pandas and not places:  # Triton's `perf_report`, whose sizes come first
        last = len(table.header) - 1
        first = next((place for place in range(1, last) if _has_fractions(table, place)), last)
        return [place for place in range(first, last + 1) if not columns.is_derived(table.header[place])]
    labels = {re.sub(r".*(?= \(.*\)$)", "", table.header[place]) for place in places}
    if len(labels) > 1:
        raise Unclear(f"has several figures; {_advice([table.header[place] for place in places])}")
    return places


def _has_fractions(table: Table, place: int) -> bool:
    return any(re.fullmatch(r"\d+\.\d+(e-\d+)?", columns.as_key(row[place])) for row in table.rows)


def _plain_keys(table: Table, figures: dict[int, Measure | None]) -> list[int]:
    """Those before the figure name a case. Later ones do too, if they are needed to tell rows apart."""
    free = [
        place
        for place, name in enumerate(table.header)
        if name and place not in figures and not _is_a_result(table, place)
    ]
    keys = [place for place in free if place < min(figures)]
    if len({tuple(row[place] for place in keys) for row in table.rows}) < len(table.rows) or not keys:
        return free
    return keys


def _is_a_result(table: Table, place: int) -> bool:
    values = [columns.as_key(row[place]) for row in table.rows]
    has_numbers = any(re.match(r"[-+]?\d", value) for value in values)
    looks_measured = any(re.fullmatch(r"\d+\.\d{2,}", value) for value in values)
    return (
        looks_measured
        or row_checks.holds_outcomes(table.header[place], values)
        or (has_numbers and columns.is_a_result(table.header[place]))
    )


def _read_table(table: Table, layout: _Layout, choice: Choice, log: Log) -> None:
    if table.has_damaged_rows:
        log.leave_out("has rows that do not fit their table's header")
    log.may_be_cut_off |= layout.description.prints_as_it_runs
    for place in _places(table, layout.description.total):
        log.total_time += sum(measurement(fields[place]) or 0 for fields in table.rows)
    if layout.description is _PLAIN:
        fill_down(table, sorted(place for place in [layout.name, *layout.keys] if place is not None))
    for fields in table.rows:
        for row in _rows_of(fields, table, layout, choice, log):
            row_checks.apply_checks(row, {table.header[place]: fields[place] for place in layout.checks})
            identity = (row.kind, row.unit, row.cell, *row.settings.values())
            known = log.rows.get(identity)
            if (
                known
                and known.values
                and row.values
                and row.outcome == known.outcome
                and layout.description.keeps_best
            ):
                known.values = [(min if lower_is_faster(row.unit) else max)(*known.values, *row.values)]
            else:
                log.add(identity, row)


def _printed_settings(table: Table, description: Description) -> dict[str, str]:
    word = description.settings_line
    line = next((line for line in reversed(table.above) if word in line), "") if word else ""
    return dict(re.findall(r"(\w+) = ([^,\s]+)", line))


def _rows_of(fields: list[str], table: Table, layout: _Layout, choice: Choice, log: Log) -> Iterator[Row]:
    description, by_name = layout.description, dict(zip(table.header, fields, strict=True))
    params = {table.header[place]: columns.as_key(fields[place]) for place in layout.keys if fields[place]}
    settings = {"table": table.caption} | _printed_settings(table, description)
    if description.tool == "nvbench":
        device = params.pop("Device Name", "") or re.sub(r"^\[\d+\] ", "", table.headings.get(3, ""))
        settings = {"device": device, "index": params.pop("Device", "")}
        settings = {key: value for key, value in settings.items() if value}
    elif description.keeps_best:
        settings = {}
    name = fields[layout.name] if layout.name is not None else table.headings.get(description.heading, "")
    for place, of_column in layout.figures.items():
        column = table.header[place]
        if by_name.get(description.idle_without.get(column, "")) == "0":
            continue
        label = columns.without_unit(column) if len(layout.figures) > 1 or description is _PLAIN else ""
        is_needed = len(layout.figures) > 1 or not name
        op = " ".join(filter(None, [name, label if is_needed else ""])) or description.tool
        figure = columns.figure_in(fields[place])
        if by_name.get("Skipped") == "Yes":
            yield Row(description.tool, Cell(op, params), "unsupported", settings=settings)
        elif figure is None:
            log.leave_out(f"has no figure in its row of {Cell(op, params)}"[:200])
        else:
            measure = settle_direction(column, figure[1] or of_column, choice)
            value = min(max(figure[0] * measure.scale, 1e-14), 1e14)
            yield Row(
                description.tool, Cell(op, params), "unchecked", [value], "", settings, unit=measure.unit
            )
