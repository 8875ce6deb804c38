"""Reads tables with a column for each arm, as compare-llama-bench.py prints them and as people type them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..formats import columns, row_checks
from ..formats.columns import COST, RATE, Measure
from ..formats.figures import Choice, fill_down, settle_direction
from ..formats.log import Log, Row
from ..formats.tables import Table, tables_in
from ..ggml.output.backend_ops import case_named
from ..record import ARMS, Cell, Pair, lower_is_faster
from .arm_columns import TEST, ColumnPair, column_pairs, label_of, with_arms_as_columns

_SETTING_NAMES = {
    "gpu": "device",
    "microbatch size": "n_ubatch",
    "batch size": "n_batch",
    "flashattention": "fa",
    "model size [gib]": "size",
}
_FAULT = re.compile(r"crash|fail|segfault|abort|error|assert", re.IGNORECASE)
_NOT_A_SPEED = re.compile(
    r"(?<![a-z])(v?ram|mem\w*|rss|size|[kmg]i?b|ppl|perplexity|kld?|acc\w*|loss|power|watts?|w|temp\w*)(?![a-z/])",
    re.IGNORECASE,
)
_DIRECTION = re.compile(
    r"\b(?:(lower|less|smaller)|higher|more|larger|bigger) (?:is|=) (?:better|faster)", re.IGNORECASE
)


@dataclass(frozen=True)
class Arms:
    """Both sides of a comparison, out of one text."""

    logs: Pair[Log]
    labels: Pair[str]


def read_side_by_side(text: str, named: Pair[str | None], choice: Choice) -> tuple[Arms, str] | None:
    """`named` are the user's words for the two columns. Also gives the text without these tables."""
    logs, labels = Pair(Log(), Log()), Pair("", "")
    taken: set[int] = set()
    for table in (with_arms_as_columns(each, named) for each in tables_in(text)):
        pairs = list(column_pairs(table, named))
        taken.update(table.lines if pairs else ())
        if speeds := _speeds_among(pairs, table, choice, logs.head):
            _read_table(table, _keys_of(table, pairs), speeds, choice, logs)
            labels = Pair(*(labels[arm] or label_of(table.header[speeds[0].places[arm]]) for arm in ARMS))
    rest = "\n".join(line for place, line in enumerate(text.splitlines()) if place not in taken)
    return (Arms(logs, labels), rest + "\n") if logs.base.rows else None


def _speeds_among(pairs: Sequence[ColumnPair], table: Table, choice: Choice, log: Log) -> list[ColumnPair]:
    """Leaves out such columns as memory and perplexity, unless --figure names them."""
    names = [table.header[pair.places.base] for pair in pairs]
    wanted = [any(word.lower() in name.lower() for word in choice.figures) for name in names]
    if not any(wanted):
        has_a_unit = [columns.measure_in(name) is not None for name in names]
        may_be_a_speed = [not _NOT_A_SPEED.search(pair.subject) for pair in pairs]
        wanted = has_a_unit if any(has_a_unit) else may_be_a_speed
        for pair in (pair for pair, is_wanted in zip(pairs, wanted, strict=True) if not is_wanted):
            log.warn(f"has columns of '{pair.subject[:60]}', which is no time or rate and is not judged")
    return [pair for pair, is_wanted in zip(pairs, wanted, strict=True) if is_wanted]


def _keys_of(table: Table, pairs: Sequence[ColumnPair]) -> list[int]:
    """Those before the figures name a case. Later words do too, if they are needed to tell rows apart."""
    figures = {pair.places[arm] for pair in pairs for arm in ARMS}
    free = [
        place
        for place, name in enumerate(table.header)
        if place not in figures
        and not (columns.is_derived(name) or columns.measure_in(name))
        and not row_checks.holds_outcomes(name, [row[place] for row in table.rows])
    ]
    keys = [place for place in free if place < min(figures)]
    fill_down(table, keys)
    are_enough = len({tuple(row[place] for place in keys) for row in table.rows}) == len(table.rows)
    return keys if are_enough else free


def _read_table(
    table: Table, keys: Sequence[int], pairs: Sequence[ColumnPair], choice: Choice, logs: Pair[Log]
) -> None:
    if table.has_damaged_rows:
        logs.head.leave_out("has rows that do not fit their table's header")
    checks = row_checks.check_columns(table.header, keys)
    for fields in table.rows:
        labels = {table.header[place]: fields[place] for place in keys}
        for pair in pairs:
            if not any(fields[pair.places[arm]] for arm in ARMS):  # a heading within the table
                continue
            for arm in ARMS:
                place = pair.places[arm]
                row = _row(
                    labels,
                    pair.subject if len(pairs) > 1 or TEST.fullmatch(pair.subject) else "",
                    table.caption,
                )
                if arm == "head":
                    row_checks.apply_checks(row, {table.header[each]: fields[each] for each in checks})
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
        if key != "table" and (test := TEST.fullmatch(value)):
            settings.pop(key, None)
            settings |= {"column": subject} if key and subject else {}
            name = test[1].replace(" ", "") + (f" @ d{test[2]}" if test[2] else "")
            return Row("llama-bench", Cell(name, {}), "unchecked", settings=settings, unit="t/s")
    return Row("table", Cell(subject or "row", labels), "unchecked", settings={"table": caption})


def _add_figure(row: Row, column: str, text: str, choice: Choice, log: Log) -> None:
    figure = columns.figure_in(text)
    if figure:
        measure = settle_direction(column, figure[1] or columns.measure_in(column) or _implied(row), choice)
        row.values, row.unit = [min(max(figure[0] * measure.scale, 1e-14), 1e14)], measure.unit
    elif _FAULT.search(text):
        row.outcome, row.detail = "crash", text[:100]
    else:
        log.leave_out(f"has no figure for {row.cell} under '{column}'"[:200])
        return
    log.add((row.cell, *row.settings.items()), row)


def _implied(row: Row) -> Measure | None:
    """llama-bench's tests are in t/s, unless the caption speaks of a time. A direction there settles it."""
    caption = row.settings["table"]
    said, direction = columns.measure_in(caption), _DIRECTION.search(caption)
    is_a_time = said is not None and lower_is_faster(said.unit)
    if direction and direction[1]:
        return said if is_a_time else COST
    if row.kind == "llama-bench" and (direction or not is_a_time):
        return Measure("t/s")
    return RATE if direction else None


def _give_one_unit(logs: Pair[Log]) -> None:
    """A row without a figure belongs in the suite of its partner."""
    for own, other in ((logs.base, logs.head), (logs.head, logs.base)):
        for identity, row in own.rows.items():
            if not row.values and identity in other.rows:
                row.unit = other.rows[identity].unit
