"""Judges one suite on one runner, over all of its shards."""

from collections.abc import Sequence
from dataclasses import replace

from ..record import CellRecord, SuiteRecord
from ..record.cells import Grid
from .correctness import judge_checks
from .energy import judge_energy
from .results import MOVED, CellResult, Change, SuiteResult
from .sweeps import judge_sweep
from .timing import Effects, add_figures, effects_of, judge_cell, judge_mean

_UNFIT = Change("unmeasured", reason="the machine is unfit")


def judge_record(record: CellRecord, suite: SuiteRecord) -> tuple[CellResult, Effects]:
    effects = effects_of(record.launches, suite)
    return judge_cell(record, judge_checks(record), effects, suite), effects


def failed_self_checks(suite: SuiteRecord) -> list[CellResult]:
    results = (judge_record(record, suite)[0] for record in suite.self_checks)
    return [result for result in results if result.change.verdict in MOVED]


def judge_suite(shards: Sequence[tuple[SuiteRecord, bool]], controls: Sequence[Grid]) -> SuiteResult:
    """Each shard comes with whether its machine was fit; an unfit one's timings blame nobody."""
    first = shards[0][0]
    timed: list[tuple[CellResult, Effects]] = []
    checks = []
    for suite, fit in shards:
        unconfirmed = {
            point.cell: point for sweep in suite.sweeps for point in sweep.points if point.launches
        }
        for record in suite.cells:
            point = unconfirmed.pop(record.cell, None)
            checks.append(
                check := judge_checks(record, point.launches if point else (), suite.method.random_inputs)
            )
            if record.timed:
                effects = effects_of(record.launches, suite)
                result = judge_cell(record, check, effects, suite)
                result.control = any(map(record.cell.matches, controls))
                add_figures(result, record, suite)
                result.energy = judge_energy(record)
                if not fit and result.change.faster_pct is not None:
                    result.change = replace(_UNFIT, launches=result.change.launches)
                timed.append((result, effects))
        checks += map(judge_checks, unconfirmed.values())
    confirmed = {result.cell: result for result, _ in timed if result.from_sweep}
    return SuiteResult(
        first.name,
        first.kind,
        first.unit,
        first.threshold_pct,
        first.method.design != "single",
        first.table_rows,
        first.table_columns,
        first.processes,
        [result for result, _ in timed],
        checks,
        [judge_sweep(sweep, confirmed) for suite, _ in shards for sweep in suite.sweeps],
        judge_mean(timed, first),
        first.models,
    )
