"""The select stage: chooses which of a suite's cells this job measures in full, screens or self-checks."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from ..config.suites import AnySuite
from ..judge import sweeps
from ..measure.adapter import Survey
from ..record import CellRecord, SuiteRecord, Sweep
from ..record.cells import Cell, as_range
from .plan import Job
from .suites import threshold_of, why_muted

_MEAN_SHARE = 0.1  # of the suite's error budget; its cells divide the rest


@dataclass(frozen=True)
class _LongRange:
    axis: str
    written: str  # such as 1..512
    values: range


def empty_record(job: Job, suite: AnySuite) -> SuiteRecord:
    """The record of a suite whose cells are not known yet."""
    return SuiteRecord(
        suite.name,
        suite.kind,
        threshold_of(suite),
        job.error_budgets[suite.name] * _MEAN_SHARE,
        required=suite.required,
        table_rows=suite.table.rows,
        table_columns=suite.table.columns,
    )


def select(job: Job, suite: AnySuite, survey: Survey) -> SuiteRecord:
    """Gives the suite's record with this shard's cells, sweeps and self-checks, none of them launched."""
    record = empty_record(job, suite)
    record.unit = survey.unit
    record.method = survey.method
    record.models = survey.models
    wanted = set(survey.cells if job.only is None else job.only.get(suite.name, ()))
    # From the whole suite, so that it does not depend on the sharding.
    budget = job.error_budgets[suite.name] * (1 - _MEAN_SHARE) / max(len(wanted), 1)
    ordinary, swept = _sort_out([cell for cell in survey.cells if cell in wanted], _long_ranges(suite))
    own_share = slice(job.shard - 1, None, job.shards)
    for cell in ordinary[own_share]:
        record.cells.append(new_cell_record(suite, cell, budget))
        record.cells[-1].timed = survey.timed
    for sweep in swept[own_share]:
        for value in sweeps.screening_values(sweep.first, sweep.last):
            sweep.points.append(new_cell_record(suite, sweep.cell_at(value), budget))
        record.sweeps.append(sweep)
    for cell in _self_check_cells(record, survey.self_checks):
        record.self_checks.append(new_cell_record(suite, cell, budget))
    return record


def new_cell_record(suite: AnySuite, cell: Cell, error_budget: float) -> CellRecord:
    return CellRecord(cell, threshold_of(suite, cell), error_budget, muted=why_muted(suite, cell))


def _long_ranges(suite: AnySuite) -> list[_LongRange]:
    if suite.one_shot:
        return []
    ranges = []
    for grid in suite.grids:
        for axis, values in grid.items():
            for written in values:
                numbers = as_range(written)
                if numbers and len(numbers) >= sweeps.SWEPT_FROM:
                    ranges.append(_LongRange(axis, written, numbers))
    return ranges


def _sort_out(cells: Sequence[Cell], ranges: Sequence[_LongRange]) -> tuple[list[Cell], list[Sweep]]:
    """Gives the cells that are measured in full, and the sweeps that stand for the others."""
    ordinary = []
    by_line: dict[Cell, Sweep] = {}
    for cell in cells:
        sweep = _sweep_through(cell, ranges)
        if sweep:
            by_line.setdefault(sweep.line, sweep)
        else:
            ordinary.append(cell)
    return ordinary, list(by_line.values())


def _sweep_through(cell: Cell, ranges: Sequence[_LongRange]) -> Sweep | None:
    for long_range in ranges:
        value = cell.params.get(long_range.axis, "")
        if value.isdecimal() and int(value) in long_range.values:
            line = Cell(cell.op, cell.params | {long_range.axis: long_range.written})
            return Sweep(line, long_range.axis, long_range.values[0], long_range.values[-1])
    return None


def _self_check_cells(record: SuiteRecord, count: int) -> list[Cell]:
    """Draws the same few cells in every run, and gives them in the suite's order."""
    eligible = record.cells or [point for sweep in record.sweeps for point in sweep.points]
    cells = list(dict.fromkeys(eligible_cell.cell for eligible_cell in eligible if not eligible_cell.muted))
    chosen = random.Random(0).sample(cells, min(count, len(cells)))
    return sorted(chosen, key=cells.index)
