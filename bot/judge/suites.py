"""Judges one suite on one runner, over all of its shards."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..record import Cell, CellRecord, Launch, SuiteRecord
from ..record.cells import Grid
from ..record.traces import Peaks, Tracing
from .correctness import judge_checks
from .energy import judge_energy
from .growth import find_growth, typical_costs
from .rates import judge_rates
from .results import MOVED, CellResult, CellVerdict, Change, CheckResult, Growth, SuiteResult
from .sweeps import judge_sweep, unconfirmed_points
from .timing import Effects, add_figures, effects_of, judge_cell, judge_mean


@dataclass(frozen=True)
class Shard:
    record: SuiteRecord
    fit: bool  # whether its machine passed the self-checks; if not, its timings blame nobody
    tracing: Tracing | None = None
    peaks: Peaks | None = None


def judge_record(record: CellRecord, suite: SuiteRecord) -> CellResult:
    """Judges one cell by itself."""
    check = judge_checks(record, suite.method)
    return judge_cell(record, check, effects_of(record.launches, suite), suite)


def screened_points(suite: SuiteResult) -> Iterator[CellResult]:
    """Gives the swept points that were only screened. Their figures are hints, and have no interval."""
    measured, unconfirmed = {result.cell for result in suite.cells}, set(suite.unconfirmed)
    for record in suite.records:
        for point in (point for sweep in record.sweeps for point in sweep.points):
            if point.launches and point.cell not in measured:
                result = judge_record(point, record)
                add_figures(result, point, record)
                if result.change.faster_pct is not None:
                    verdict: CellVerdict = "inconclusive" if point.cell in unconfirmed else "same"
                    result.change = Change(verdict, result.change.faster_pct, screened=verdict == "same")
                yield result


def failed_self_checks(suite: SuiteRecord) -> list[CellResult]:
    results = [judge_record(record, suite) for record in suite.self_checks]
    return [result for result in results if result.change.verdict in MOVED]


def judge_suite(shards: Sequence[Shard], controls: Sequence[Grid]) -> SuiteResult:
    checks: list[CheckResult] = []
    timed: list[tuple[CellResult, Effects]] = []
    growth: list[Growth] = []
    for shard in shards:
        own_checks = _judge_all_checks(shard.record)
        checks += own_checks
        launches = _all_launches(shard.record)
        for record, check in zip(shard.record.cells, own_checks, strict=False):
            if record.timed:
                result, effects = _judge_timing(record, check, shard, controls)
                result.costs = typical_costs(launches[record.cell], shard.record.method)
                timed.append((result, effects))
        for check in own_checks:
            if not check.muted:
                growth += find_growth(check.cell, launches[check.cell], shard.record.method)
    results = [result for result, _ in timed]
    confirmed = {result.cell: result for result in results if result.from_sweep}
    first = shards[0].record
    return SuiteResult(
        name=first.name,
        kind=first.kind,
        unit=first.unit,
        threshold_pct=first.threshold_pct,
        replicated=first.method.design != "single",
        table_rows=first.table_rows,
        table_columns=first.table_columns,
        processes=first.processes,
        cells=results,
        checks=checks,
        sweeps=[
            judge_sweep(sweep, confirmed, first.method) for shard in shards for sweep in shard.record.sweeps
        ],
        mean=judge_mean(timed, first),
        models=first.models,
        unconfirmed=[cell for shard in shards for cell in unconfirmed_points(shard.record)],
        growth=growth,
        skipped=first.skipped,
        left_out=first.left_out,
        records=[shard.record for shard in shards],
    )


def _all_launches(suite: SuiteRecord) -> dict[Cell, list[Launch]]:
    """Gives the launches of each cell, beginning with those that screened it."""
    launches = {point.cell: point.launches for sweep in suite.sweeps for point in sweep.points}
    for record in suite.cells:
        launches[record.cell] = launches.get(record.cell, []) + record.launches
    return launches


def _judge_all_checks(suite: SuiteRecord) -> list[CheckResult]:
    """Gives the check of each cell, in order, and then those of the points that were only screened."""
    screened = {point.cell: point for sweep in suite.sweeps for point in sweep.points if point.launches}
    checks = []
    for record in suite.cells:
        point = screened.pop(record.cell, None)
        checks.append(judge_checks(record, suite.method, point.launches if point else ()))
    return checks + [judge_checks(point, suite.method) for point in screened.values()]


def _judge_timing(
    record: CellRecord, check: CheckResult, shard: Shard, controls: Sequence[Grid]
) -> tuple[CellResult, Effects]:
    suite = shard.record
    effects = effects_of(record.launches, suite)
    result = judge_cell(record, check, effects, suite)
    result.control = any(record.cell.matches(control) for control in controls)
    result.energy = judge_energy(record, suite.method)
    add_figures(result, record, suite)
    result.rates = judge_rates(record, result, shard.peaks) if suite.unit == "us" else None
    if shard.tracing and record.trace and record.trace.functions is not None:
        result.functions = shard.tracing.names_of(record.trace.functions)
    if not shard.fit and result.change.faster_pct is not None:
        result.change = Change("unmeasured", launches=result.change.launches, reason="the machine is unfit")
    return result, effects
