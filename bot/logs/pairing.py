"""Lines up the rows of two sides as the cells of a suite."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

from ..engine.plan import ERROR_BUDGET
from ..formats.log import Kind, Row
from ..ggml.output import drift
from ..record import ARMS, CellRecord, Launch, Method, Pair, Process, Side, SuiteRecord
from ..record.cells import Cell

SINGLE_LOG_THRESHOLD = 5.0  # the same binary has come out 2.7% apart on an idle GPU
REPEATED_THRESHOLD = 2.0
_LAST_RESORT = ("size", "file", "device", "build", "table")  # to tell two rows apart
Repeats = Sequence[Sequence[Row]]  # the rows of each file


def make_suite(kind: Kind, sides: Pair[Repeats], threshold: float | None, share: float) -> SuiteRecord:
    repeated = min(len(sides.base), len(sides.head)) > 1
    threshold = threshold or (REPEATED_THRESHOLD if repeated else SINGLE_LOG_THRESHOLD)
    tool = kind if kind in ("llama-bench", "google-benchmark") else "test-backend-ops"
    constant = Pair(*(_constant_settings(sides[arm]) for arm in ARMS))
    suite = SuiteRecord(
        tool if tool == kind else f"{tool} {kind}",
        tool,
        threshold,
        ERROR_BUDGET * share / 10,
        "t/s" if kind == "llama-bench" else "us",
        Method("independent" if repeated else "single", looks=(2,), flag_from=2),
        table_rows="type_a",
        processes=_processes(sides, constant),
    )
    keys = _identifying_settings(sides, constant)
    base, head = (_by_cell(sides[arm], keys) for arm in ARMS)
    partners = drift.match(base, head)
    pairs = [
        (cell, base.get(partners[cell], []) if cell in partners else [], rows) for cell, rows in head.items()
    ]
    matched = set(partners.values())
    pairs += [(cell, rows, []) for cell, rows in base.items() if cell not in matched]
    budget = ERROR_BUDGET * share * 0.9 / len(pairs)
    for cell, old, new in pairs:
        launches = [Launch(_side(first), _side(second)) for first, second in itertools.zip_longest(old, new)]
        record = CellRecord(cell, threshold, budget, launches, timed=kind not in ("test", "support"))
        record.details = _varying_differences(old[0], new[0], constant) if old and new else None
        suite.cells.append(record)
    return suite


def _side(row: Row | None) -> Side:
    return row.side() if row else Side("absent")


def _constant_settings(files: Repeats) -> dict[str, str]:
    every = list({id(row.settings): row.settings for rows in files for row in rows}.values())
    first = every[0] if every else {}
    return {key: value for key, value in first.items() if all(each.get(key) == value for each in every)}


def _processes(sides: Pair[Repeats], constant: Pair[dict[str, str]]) -> Pair[Process]:
    """A setting that one format has and the other lacks is no difference; a hidden column is."""
    alike = ("table" in constant.base) == ("table" in constant.head)
    swept = {
        key
        for arm in ARMS
        for rows in sides[arm]
        for row in rows
        for key in row.settings
        if key not in constant[arm]
    }
    keys = [
        key
        for key in constant.base | constant.head
        if key != "table"
        and key not in swept
        and (
            (key in constant.base and key in constant.head)
            or (alike and "table" in constant.base and _is_column(key))
        )
    ]
    return Pair(
        *(
            Process(own.get("device", ""), {key: own.get(key, "its default") for key in keys})
            for own in (constant.base, constant.head)
        )
    )


def _is_column(key: str) -> bool:
    return key not in ("build", "device", "architecture")


def _varying_differences(old: Row, new: Row, constant: Pair[dict[str, str]]) -> Pair[dict[str, str]] | None:
    keys = [
        key
        for key, value in old.settings.items()
        if new.settings.get(key, value) != value
        and key != "table"
        and not (key in constant.base and key in constant.head)
    ]
    return Pair(*({key: row.settings[key] for key in keys} for row in (old, new))) if keys else None


def _identifying_settings(sides: Pair[Repeats], constant: Pair[dict[str, str]]) -> list[str]:
    """The fewest that tell apart the rows of any one file. The others are reported if they differ."""
    files = [*sides.base, *sides.head]
    models = [constant[arm].get("model") for arm in ARMS]
    keys = ["model"] if models[0] == models[1] or None in models else []
    candidates = dict.fromkeys(key for rows in files for row in rows for key in row.settings)

    def distinct(names: list[str]) -> int:
        return sum(
            len({(row.name or row.cell.op, *map(row.settings.get, names)) for row in rows}) for rows in files
        )

    for key in sorted(candidates, key=lambda key: _LAST_RESORT.index(key) if key in _LAST_RESORT else -1):
        if not (key in constant.base and key in constant.head) and distinct([*keys, key]) > distinct(keys):
            keys.append(key)
    return keys


def _by_cell(files: Repeats, keys: list[str]) -> dict[Cell, list[Row]]:
    found: dict[Cell, list[Row]] = defaultdict(list)
    for row in (row for rows in files for row in rows):
        extra = {key: row.settings[key] for key in keys if key in row.settings}
        found[Cell(row.cell.op, row.cell.params | extra) if extra else row.cell].append(row)
    return found
