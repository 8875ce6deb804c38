"""The report as CSV: a row for each cell, or for each changed kernel of an inspection."""

import csv
import dataclasses
import io
from collections.abc import Iterable, Iterator, Sequence

from ..judge.results import Judgement
from ..progress import as_log_line
from ..record import ARMS
from ..record.code_changes import Resources
from .data import Fields, cell_fields, check_fields, kernel_fields

CELL_COLUMNS = (
    "runner",
    "suite",
    "op",
    "params",
    "unit",
    "base",
    "head",
    "faster_pct",
    "interval_low_pct",
    "interval_high_pct",
    "verdict",
    "launches",
    "reason",
    "base_check",
    "head_check",
)
_KERNEL_COLUMNS = (
    "name",
    "arch",
    "binary",
    "change",
    *(f"{arm}_{figure.name}" for figure in dataclasses.fields(Resources) for arm in ARMS),
)


def render_csv(judgement: Judgement) -> str:
    if judgement.is_inspection:
        return _with_header(_KERNEL_COLUMNS, _kernel_rows(judgement))
    return _with_header(CELL_COLUMNS, cell_rows(judgement))


def as_csv(rows: Iterable[Sequence[object]]) -> str:
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    for row in rows:
        writer.writerow([_inert(value) for value in row])
    return output.getvalue()


def cell_rows(judgement: Judgement) -> Iterator[Fields]:
    """Gives a row for each cell that was checked or timed."""
    for runner in judgement.runners:
        for suite in runner.suites:
            results = {result.cell: result for result in suite.cells}
            for check in suite.checks:
                cell = check.cell
                row: Fields = {
                    "runner": runner.name,
                    "suite": suite.name,
                    "op": cell.op,
                    "reason": check.detail,
                }
                if cell in results:
                    row |= cell_fields(results[cell], suite)
                row["params"] = " ".join(f"{key}={value}" for key, value in cell.params.items())
                row["interval_low_pct"], row["interval_high_pct"] = row.get("interval_pct") or (None, None)
                outcomes = check_fields(check, suite)
                for arm, outcome in zip(ARMS, (check.base, check.head), strict=True):
                    only_ran = outcome == "unchecked" and outcomes[arm] == "pass"
                    row[f"{arm}_check"] = "unchecked" if only_ran else outcomes[arm]
                yield row


def _kernel_rows(judgement: Judgement) -> Iterator[Fields]:
    changes = judgement.runners[0].code
    for kernel in changes.kernels if changes else ():
        row = kernel_fields(kernel)
        for arm in ARMS:
            figures = row[arm] or {}
            row |= {f"{arm}_{name}": value for name, value in figures.items()}
        yield row


def _with_header(columns: Sequence[str], rows: Iterable[Fields]) -> str:
    return as_csv([columns, *([row.get(column) for column in columns] for row in rows)])


def _inert(value: object) -> object:
    """Quotes text that starts like a formula, which a spreadsheet would run."""
    if not isinstance(value, str):
        return value
    text = as_log_line(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
