"""The select stage: chooses which of a suite's cells this job measures in full, screens or self-checks."""

import hashlib
import random
from collections.abc import Sequence

from ..config.suites import AnySuite
from ..measure.adapter import Survey
from ..record import Cell, CellRecord, SuiteRecord, Sweep
from .layout import SweptLine, lay_out
from .plan import Job
from .suites import threshold_of, why_muted

_MEAN_SHARE = 0.1  # of the suite's error budget; its cells divide the rest


def empty_record(job: Job, suite: AnySuite) -> SuiteRecord:
    """Gives the record of a suite whose cells are not known yet."""
    return SuiteRecord(
        suite.name,
        suite.kind,
        threshold_of(suite),
        job.error_budgets[suite.name] * _MEAN_SHARE,
        required=suite.required,
        table_rows=suite.table.rows,
        table_columns=suite.table.columns,
        shards=job.shards,
    )


def select(job: Job, suite: AnySuite, survey: Survey) -> SuiteRecord:
    """Gives the suite's record with this shard's cells, sweeps and self-checks, none of them launched."""
    only = job.only.get(suite.name, ()) if job.only is not None else None
    cells = _among(survey.cells, only)
    may_sweep = only is None and not suite.one_shot and not suite.finds_ops
    whole = lay_out(cells, suite.grids if may_sweep else ())
    own = whole.shard(job.shard, job.shards)
    timed_cells = sum(cell not in survey.untimed for cell in cells)
    # From the whole suite, so that it does not depend on the sharding.
    budget = job.error_budgets[suite.name] * (1 - _MEAN_SHARE) / max(timed_cells, 1)

    record = empty_record(job, suite)
    record.unit = survey.unit
    record.method = survey.method
    record.models = survey.models
    record.skipped = survey.skipped
    record.left_out = survey.left_out
    record.shard_sizes = [whole.shard(index + 1, job.shards).size for index in range(job.shards)]
    record.listing = hashlib.sha256("\n".join(map(str, cells)).encode(errors="replace")).hexdigest()[:12]
    for cell in own.cells:
        record.cells.append(new_cell_record(suite, cell, budget))
        record.cells[-1].timed = survey.timed and cell not in survey.untimed
    record.sweeps = [_new_sweep(suite, swept, budget) for swept in own.lines]
    for cell in _self_check_cells(record, survey.self_checks):
        record.self_checks.append(new_cell_record(suite, cell, budget))
    return record


def new_cell_record(suite: AnySuite, cell: Cell, error_budget: float) -> CellRecord:
    return CellRecord(cell, threshold_of(suite, cell), error_budget, muted=why_muted(suite, cell))


def _among(cells: Sequence[Cell], only: Sequence[Cell] | None) -> list[Cell]:
    if only is None:
        return list(cells)
    wanted = set(only)
    return [cell for cell in cells if cell in wanted]


def _new_sweep(suite: AnySuite, swept: SweptLine, error_budget: float) -> Sweep:
    line = swept.line
    sweep = Sweep(line.name, line.axis, line.values[0], line.values[-1], elsewhere=swept.elsewhere)
    sweep.points = [new_cell_record(suite, sweep.cell_at(value), error_budget) for value in swept.screened]
    return sweep


def _self_check_cells(record: SuiteRecord, count: int) -> list[Cell]:
    """Draws the same few cells in every run, and gives them in the suite's order."""
    timed = [listed for listed in record.cells if listed.timed]
    eligible = timed or [point for sweep in record.sweeps for point in sweep.points]
    cells = list(dict.fromkeys(eligible_cell.cell for eligible_cell in eligible if not eligible_cell.muted))
    chosen = random.Random(0).sample(cells, min(count, len(cells)))
    return sorted(chosen, key=cells.index)
