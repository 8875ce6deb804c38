"""Finds the columns of a table that hold base's and head's figures."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ..formats import columns
from ..formats.figures import Unclear
from ..formats.tables import Table
from ..record import ARMS, Pair
from .arm_names import arm_named_by, arms_named_by, is_a_release_against_master, without_arm_words

TEST = re.compile(r"((?:pp ?\d+(?:\+tg ?\d+)?|tg ?\d+))(?: ?@ ?d(\d+))?")  # of llama-bench
_SPEEDUP = re.compile(r"speed ?up", re.IGNORECASE)
_COMPARISON = re.compile(r"speed ?up|diff|delta|Δ|change|ratio\b|gain|improvement", re.IGNORECASE)
# How compare-llama-bench.py names a column. Any word may follow, since that is a branch.
_OF_THE_SCRIPT = re.compile(r"(t/s|[A-Z]?FLOPS|Bandwidth \(\w+/s\)) \S+")


@dataclass(frozen=True)
class ColumnPair:
    places: Pair[int]
    subject: str  # what both columns' names share, such as `pp512`


def label_of(column: str) -> str:
    return columns.without_unit(column).removeprefix("Bandwidth ") or column


def with_arms_as_columns(table: Table, named: Pair[str | None]) -> Table:
    """Where a column names each row's arm, joins the two rows of each case. Other tables stay as they are."""
    results = [place for place, name in enumerate(table.header) if columns.measure_in(name)]
    for place in range(min(results, default=0)):
        labels = list(dict.fromkeys(row[place] for row in table.rows))
        if named.base in labels and named.head in labels:
            labels = [str(named[arm]) for arm in ARMS]
        elif (
            len(labels) != 2 or set(arms_named_by(labels)) != set(ARMS) or any(map(without_arm_words, labels))
        ):
            continue
        keys = [key for key in range(min(results)) if key != place]
        by_case: dict[tuple[str, ...], dict[str, list[str]]] = defaultdict(dict)
        for row in table.rows:
            if by_case[tuple(row[key] for key in keys)].setdefault(row[place], row) is not row:
                raise Unclear(f"has several rows of '{row[place]}' for one case")
        figures = [(result, label) for result in results for label in labels]
        header = [
            *(table.header[key] for key in keys),
            *(f"{table.header[at]} {label}" for at, label in figures),
        ]
        rows = [
            [*case, *(own[label][at] if label in own else "" for at, label in figures)]
            for case, own in by_case.items()
        ]
        return replace(table, header=header, rows=rows)
    return table


def column_pairs(table: Table, named: Pair[str | None]) -> Iterator[ColumnPair]:
    header = table.header
    is_the_script_s = header[-1] == "Speedup" and all(map(_OF_THE_SCRIPT.fullmatch, header[-3:-1]))
    numeric = [
        place
        for place, name in enumerate(header)
        if (not columns.is_derived(name) or (is_the_script_s and name in header[-3:-1]))
        and any(columns.figure_in(row[place]) for row in table.rows)
    ]
    if named.base and named.head:
        base, head = (_matching(header, numeric, word) for word in (named.base, named.head))
        if len(base) == len(head):
            for left, right in zip(base, head, strict=True):
                subject = label_of(header[left]).replace(named.base, "").strip() if base[1:] else ""
                yield ColumnPair(Pair(left, right), subject)
        return
    by_subject: dict[tuple[str, object], list[int]] = defaultdict(list)
    for place in (place for place in numeric if arm_named_by(header[place], switches=True)):
        by_subject[without_arm_words(label_of(header[place])), columns.measure_in(header[place])].append(
            place
        )
    groups = [(subject, places) for (subject, _), places in by_subject.items() if len(places) == 2]
    if len(groups) < 2:
        of_one_unit = _figure_columns(table, numeric)
        if of_one_unit and all(of_one_unit != places for _, places in groups):
            groups = [("", of_one_unit)]
    for subject, places in groups:
        if len(places) > 2:
            labels = ", ".join(label_of(header[place]) for place in places)
            raise Unclear(f"has {len(places)} columns of figures; choose two with -b and -c: {labels}")
        if len(places) == 2:
            yield ColumnPair(_in_order(table, *places), subject)


def _matching(header: Sequence[str], places: Sequence[int], word: str) -> list[int]:
    exact = [
        place for place in places if word.lower() in (header[place].lower(), label_of(header[place]).lower())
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
    return next((place for place in places if all(TEST.fullmatch(row[place]) for row in table.rows)), None)


def _in_order(table: Table, left: int, right: int) -> Pair[int]:
    """Goes by both columns' names, the table's speed-up or one name, and else takes the left for base."""
    names = [label_of(table.header[place]) for place in (left, right)]
    first, second = arms_named_by(names, switches=True)
    if {first, second} == set(ARMS):
        is_reversed = first == "head"
    elif lead := _lead_of_speedup(table, left, right):
        is_reversed = lead < 0
    else:
        is_reversed = first != second and (first == "head" or second == "base")
        is_reversed = is_reversed and not is_a_release_against_master(*names)
    return Pair(right, left) if is_reversed else Pair(left, right)


def _lead_of_speedup(table: Table, base: int, head: int) -> float:
    """Positive if the table's own speed-up is head's speed over base's, negative for its inverse, else 0."""
    place = next((place for place, name in enumerate(table.header) if _SPEEDUP.search(name)), None)
    measure = columns.measure_in(table.header[base])
    if place is None or not (measure or _test_column(table) is not None):
        return 0
    lead = 0.0
    for row in table.rows:
        speedup, before, after = (columns.figure_in(row[each].rstrip("x×")) for each in (place, base, head))
        if speedup and before and after:
            lead += (speedup[0] - 1) * (after[0] / before[0] - 1)
    return -lead if measure and measure.unit in ("us", "cost") else lead
