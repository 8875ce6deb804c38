"""Reads tables with a column for each arm, as compare-llama-bench.py prints them and as people type them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..formats import columns
from ..formats.captions import arm_named_by, names_only_a_default_branch, without_arm_words
from ..formats.figures import Choice, Unclear, fill_down, settle_direction
from ..formats.log import Log, Row
from ..formats.tables import Table, tables_in
from ..ggml.output.backend_ops import case_named
from ..record import ARMS, Cell, Pair

_TEST = re.compile(r"((?:pp ?\d+(?:\+tg ?\d+)?|tg ?\d+))(?: ?@ ?d(\d+))?")
_SETTING_NAMES = {
    "gpu": "device",
    "microbatch size": "n_ubatch",
    "batch size": "n_batch",
    "flashattention": "fa",
    "model size [gib]": "size",
}
_FAULT = re.compile(r"crash|fail|segfault|abort|error|assert", re.IGNORECASE)
_SPEEDUP = re.compile(r"speed ?up", re.IGNORECASE)
_COMPARISON = re.compile(r"speed ?up|diff|delta|Δ|change|ratio\b|gain|improvement", re.IGNORECASE)


@dataclass(frozen=True)
class Arms:
    """Both sides of a comparison, out of one text."""

    logs: Pair[Log]
    labels: Pair[str]


@dataclass(frozen=True)
class _ColumnPair:
    places: Pair[int]
    subject: str  # what both columns' names share, such as `pp512`


def read_side_by_side(text: str, named: Pair[str | None], choice: Choice) -> Arms | None:
    """`named` are the user's words for the two columns."""
    logs, labels = Pair(Log(), Log()), Pair("", "")
    for table in tables_in(text):
        pairs = list(_column_pairs(table, named))
        if pairs:
            _read_table(table, pairs, choice, logs)
            labels = Pair(*(labels[arm] or _label(table.header[pairs[0].places[arm]]) for arm in ARMS))
    return Arms(logs, labels) if logs.base.rows else None


def _label(name: str) -> str:
    return columns.without_unit(name).removeprefix("Bandwidth ") or name


def _column_pairs(table: Table, named: Pair[str | None]) -> Iterator[_ColumnPair]:
    header = table.header
    numeric = [
        place
        for place, name in enumerate(header)
        if not columns.is_derived(name) and any(columns.figure_in(row[place]) for row in table.rows)
    ]
    if named.base and named.head:
        base, head = (_matching(header, numeric, word) for word in (named.base, named.head))
        if len(base) == len(head):
            for left, right in zip(base, head, strict=True):
                subject = _label(header[left]).replace(named.base, "").strip() if base[1:] else ""
                yield _ColumnPair(Pair(left, right), subject)
        return
    by_subject: dict[tuple[str, object], list[int]] = defaultdict(list)
    for place in (place for place in numeric if arm_named_by(header[place], switches=True)):
        by_subject[without_arm_words(_label(header[place])), columns.measure_in(header[place])].append(place)
    groups = [(subject, places) for (subject, _), places in by_subject.items() if len(places) == 2]
    if len(groups) < 2:
        groups = [("", _figure_columns(table, numeric) or next((places for _, places in groups), []))]
    for subject, places in groups:
        if len(places) > 2:
            labels = ", ".join(_label(header[place]) for place in places)
            raise Unclear(f"has {len(places)} columns of figures; choose two with -b and -c: {labels}")
        if len(places) == 2:
            yield _ColumnPair(_in_order(table, *places), subject)


def _matching(header: Sequence[str], places: Sequence[int], word: str) -> list[int]:
    exact = [
        place for place in places if word.lower() in (header[place].lower(), _label(header[place]).lower())
    ]
    return exact or [place for place in places if word.lower() in header[place].lower()]


def _figure_columns(table: Table, numeric: Sequence[int]) -> list[int]:
    """Gives the columns of one quantity. One run may have several too, so something must speak of arms."""
    header = table.header
    has_speedup = any(map(_COMPARISON.search, header))
    by_unit: dict[object, list[int]] = defaultdict(list)
    for place in numeric:
        own = next((figure[1] for row in table.rows if (figure := columns.figure_in(row[place]))), None)
        if measure := columns.measure_in(header[place]) or own:
            by_unit[measure.unit].append(place)
    tests = _test_column(table)
    if not by_unit and tests is not None:
        by_unit["t/s"] = [place for place in numeric if place > tests]
    for places in by_unit.values():
        names_an_arm = any(arm_named_by(header[place], switches=True) for place in places)
        if len(places) > 1 and (has_speedup or names_an_arm or tests is not None):
            return places
    return list(numeric[-2:]) if not by_unit and any(map(_SPEEDUP.search, header)) else []


def _test_column(table: Table) -> int | None:
    places = range(len(table.header))
    return next((place for place in places if all(_TEST.fullmatch(row[place]) for row in table.rows)), None)


def _in_order(table: Table, left: int, right: int) -> Pair[int]:
    """Goes by the columns' names, and else takes the left one for base."""
    names = table.header[left], table.header[right]
    first, second = (arm_named_by(name, switches=True) for name in names)
    is_reversed = first != second and (first == "head" or second == "base")
    if first != "head" and names_only_a_default_branch(names[1]):
        is_a_release = re.search(r"\b(b\d{3,}|v\d+\.\d+)", names[0])
        is_reversed = is_reversed and not is_a_release and not _speedup_is_of(table, left, right)
    return Pair(right, left) if is_reversed else Pair(left, right)


def _speedup_is_of(table: Table, base: int, head: int) -> bool:
    """Whether the table's own speed-up is nearer to head's rate over base's than to its inverse."""
    place = next((place for place, name in enumerate(table.header) if _SPEEDUP.search(name)), None)
    measure = columns.measure_in(table.header[base])
    votes = 0.0
    for row in table.rows if place is not None else ():
        speedup, before, after = (
            columns.figure_in(row[each or 0].rstrip("x×")) for each in (place, base, head)
        )
        if speedup and before and after:
            votes += (speedup[0] - 1) * (after[0] / before[0] - 1)
    return votes < 0 if measure and measure.unit in ("us", "cost") else votes > 0


def _read_table(table: Table, pairs: Sequence[_ColumnPair], choice: Choice, logs: Pair[Log]) -> None:
    figures = {pair.places[arm] for pair in pairs for arm in ARMS}
    keys = [
        place
        for place, name in enumerate(table.header)
        if place < min(figures) and not (columns.is_derived(name) or columns.measure_in(name))
    ]
    fill_down(table, keys)
    if table.has_damaged_rows:
        logs.head.leave_out("has rows that do not fit their table's header")
    for fields in table.rows:
        labels = {table.header[place]: fields[place] for place in keys}
        for pair in pairs:
            if not any(fields[pair.places[arm]] for arm in ARMS):  # a heading within the table
                continue
            for arm in ARMS:
                place = pair.places[arm]
                row = _row(labels, pair.subject, table.caption)
                _add_figure(row, table.header[place], fields[place], choice, logs[arm])
    _give_one_unit(logs)


def _row(labels: dict[str, str], subject: str, caption: str) -> Row:
    """Rows of llama.cpp's tools get the cells that those tools' own logs would."""
    settings = {_SETTING_NAMES.get(key.lower(), key.lower()): value for key, value in labels.items()}
    settings.pop("params", None)
    settings["table"] = caption
    if "ggml op" in settings:
        cell = case_named(settings.pop("ggml op"), settings.pop("op parameters", ""))
        return Row("perf", cell, "unchecked", settings=settings, name=str(cell))
    for key, value in [*settings.items(), ("", subject)]:
        if key != "table" and (test := _TEST.fullmatch(value)):
            settings.pop(key, None)
            name = test[1].replace(" ", "") + (f" @ d{test[2]}" if test[2] else "")
            return Row("llama-bench", Cell(name, {}), "unchecked", settings=settings, unit="t/s")
    return Row("table", Cell(subject or "row", labels), "unchecked", settings={"table": caption})


def _add_figure(row: Row, column: str, text: str, choice: Choice, log: Log) -> None:
    figure = columns.figure_in(text)
    if figure:
        implied = columns.Measure("t/s") if row.kind == "llama-bench" else None
        measure = settle_direction(column, figure[1] or columns.measure_in(column) or implied, choice)
        row.values, row.unit = [min(max(figure[0] * measure.scale, 1e-14), 1e14)], measure.unit
    elif _FAULT.search(text):
        row.outcome, row.detail = "crash", text[:100]
    else:
        log.leave_out(f"has no figure for {row.cell} under '{column}'"[:200])
        return
    log.add((row.cell, *row.settings.items()), row)


def _give_one_unit(logs: Pair[Log]) -> None:
    """A row without a figure belongs in the suite of its partner."""
    for own, other in ((logs.base, logs.head), (logs.head, logs.base)):
        for identity, row in own.rows.items():
            if not row.values and identity in other.rows:
                row.unit = other.rows[identity].unit
