"""Lines up the rows of two sides as the cells of a suite."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..engine.plan import ERROR_BUDGET
from ..formats.log import Kind, Row
from ..ggml.output import drift
from ..record import CellRecord, Launch, Method, Pair, Process, Side, SuiteRecord
from ..record.cells import Cell

SINGLE_LOG_THRESHOLD = 5.0  # the same binary has come out 2.7% apart on an idle GPU
REPEATED_THRESHOLD = 2.0
_LAST_RESORT = ("size", "file", "device", "build", "table")  # tried last, in this order, to tell rows apart
_WITH_A_SUITE_KIND = ("test-backend-ops", "llama-bench", "google-benchmark")
Repeats = Sequence[Sequence[Row]]  # the rows of each file


def make_suite(
    kind: Kind, unit: str, sides: Pair[Repeats], threshold: float | None, share: float
) -> SuiteRecord:
    """Returns the suite of one kind of row. `share` is its part of the run's error budget."""
    repeated = len(sides.base) > 1 and len(sides.head) > 1
    if not threshold:
        threshold = REPEATED_THRESHOLD if repeated else SINGLE_LOG_THRESHOLD
    tool = "test-backend-ops" if kind in ("perf", "test", "support") else kind
    constant = Pair(_constant_settings(sides.base), _constant_settings(sides.head))
    suite = SuiteRecord(
        name=tool if tool == kind else f"{tool} {kind}",
        kind=tool if tool in _WITH_A_SUITE_KIND else "table",
        threshold_pct=threshold,
        error_budget=ERROR_BUDGET * share / 10,
        unit=unit,
        method=Method("independent" if repeated else "single", looks=(2,), flag_from=2),
        table_rows="type_a",
        processes=_processes(sides, constant),
    )
    cells = _paired_cells(sides, _identifying_settings(sides, constant))
    cell_budget = ERROR_BUDGET * share * 0.9 / len(cells)
    timed = kind not in ("test", "support")
    for cell, base_rows, head_rows in cells:
        record = CellRecord(cell, threshold, cell_budget, _launches(base_rows, head_rows), timed=timed)
        if base_rows and head_rows:
            record.details = _varying_differences(base_rows[0], head_rows[0], constant)
        suite.cells.append(record)
    return suite


def _paired_cells(sides: Pair[Repeats], keys: list[str]) -> list[tuple[Cell, list[Row], list[Row]]]:
    """Returns each cell with its rows in base and in head. Those that only base has come last."""
    base = _by_cell(sides.base, keys)
    head = _by_cell(sides.head, keys)
    partners = drift.match(base, head)
    cells = []
    for cell, head_rows in head.items():
        base_rows = base[partners[cell]] if cell in partners else []
        cells.append((cell, base_rows, head_rows))
    matched = set(partners.values())
    for cell, base_rows in base.items():
        if cell not in matched:
            cells.append((cell, base_rows, []))
    return cells


def _launches(base_rows: list[Row], head_rows: list[Row]) -> list[Launch]:
    return [Launch(_side(base), _side(head)) for base, head in itertools.zip_longest(base_rows, head_rows)]


def _side(row: Row | None) -> Side:
    return row.side() if row else Side("absent")


def _all_rows(files: Repeats) -> Iterator[Row]:
    return itertools.chain.from_iterable(files)


def _constant_settings(files: Repeats) -> dict[str, str]:
    """Returns the settings that have the same value in every row."""
    # Many rows share one dictionary, which need be checked only once.
    distinct = list({id(row.settings): row.settings for row in _all_rows(files)}.values())
    if not distinct:
        return {}
    constant = {}
    for key, value in distinct[0].items():
        if all(settings.get(key) == value for settings in distinct):
            constant[key] = value
    return constant


def _varying_keys(files: Repeats, constant: dict[str, str]) -> set[str]:
    keys: set[str] = set()
    for row in _all_rows(files):
        keys.update(row.settings)
    return keys - constant.keys()


def _constant_on_both(key: str, constant: Pair[dict[str, str]]) -> bool:
    return key in constant.base and key in constant.head


def _processes(sides: Pair[Repeats], constant: Pair[dict[str, str]]) -> Pair[Process]:
    """Returns each side's device, and the constant settings that can be compared between the sides.

    A setting that only one side has is left out, because formats differ in what they hold. Between two
    tables it is kept, because llama-bench hides a column that has its default value.
    """
    both_tables = _constant_on_both("table", constant)
    varying = _varying_keys(sides.base, constant.base) | _varying_keys(sides.head, constant.head)
    keys = []
    for key in constant.base | constant.head:
        if key == "table" or key in varying:
            continue
        if _constant_on_both(key, constant) or (both_tables and _is_column(key)):
            keys.append(key)
    return Pair(_process(constant.base, keys), _process(constant.head, keys))


def _process(settings: dict[str, str], keys: list[str]) -> Process:
    details = {key: settings.get(key, "its default") for key in keys}
    return Process(settings.get("device", ""), details)


def _is_column(key: str) -> bool:
    return key not in ("build", "device", "architecture")


def _varying_differences(base: Row, head: Row, constant: Pair[dict[str, str]]) -> Pair[dict[str, str]] | None:
    """Returns the settings in which two rows differ, but for those that differ between the whole sides."""
    differences: Pair[dict[str, str]] = Pair({}, {})
    for key, base_value in base.settings.items():
        head_value = head.settings.get(key, base_value)
        if head_value != base_value and key != "table" and not _constant_on_both(key, constant):
            differences.base[key] = base_value
            differences.head[key] = head_value
    return differences if differences.base else None


def _identifying_settings(sides: Pair[Repeats], constant: Pair[dict[str, str]]) -> list[str]:
    """Returns the fewest settings that tell apart the rows of any one file.

    These become parameters of the cells. The others are reported if they differ.
    """
    files = [*sides.base, *sides.head]
    keys = []
    # The model is part of a cell, unless the comparison is of one model with another.
    base_model = constant.base.get("model")
    head_model = constant.head.get("model")
    if base_model is None or head_model is None or base_model == head_model:
        keys.append("model")
    candidates: dict[str, str] = {}  # only the order of its keys is used
    for row in _all_rows(files):
        candidates.update(row.settings)
    for key in sorted(candidates, key=_trial_order):
        if _constant_on_both(key, constant):
            continue
        if _count_distinct(files, [*keys, key]) > _count_distinct(files, keys):
            keys.append(key)
    return keys


def _trial_order(key: str) -> int:
    return _LAST_RESORT.index(key) if key in _LAST_RESORT else -1


def _count_distinct(files: Repeats, keys: list[str]) -> int:
    """Counts the rows that their name and these settings tell apart, file by file."""
    count = 0
    for rows in files:
        identities = {(row.name or row.cell, *map(row.settings.get, keys)) for row in rows}
        count += len(identities)
    return count


def _by_cell(files: Repeats, keys: list[str]) -> dict[Cell, list[Row]]:
    """Groups the rows by cell, with the settings that `keys` names added to the cell's parameters."""
    found: dict[Cell, list[Row]] = defaultdict(list)
    for row in _all_rows(files):
        extra = {key: row.settings[key] for key in keys if key in row.settings}
        cell = Cell(row.cell.op, row.cell.params | extra) if extra else row.cell
        found[cell].append(row)
    return found
