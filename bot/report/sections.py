"""What a report says of one suite."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import get_args

from ..judge.results import MOVED, Band, CellVerdict, CheckResult, SuiteResult, SweepResult
from ..record.cells import Grid
from . import figures
from .headline import MARKS
from .tables import BROKEN, FASTER, NOTED, QUIET, SLOWER, WORRYING, Layout, Row, Table, check_table

_SHORT_LIST = 24  # rows that are shown whole, moved or not
_MAX_NOTES = 5  # of one kind


@dataclass(frozen=True)
class SuiteSection:
    name: str
    summary: str
    tables: list[Table]  # what a maintainer must see
    notes: list[str]
    quiet_tables: list[Table]  # cells that did not move
    detail_tables: list[Table]  # times, intervals and reasons for cells that the others show
    cells: int


def describe_suite(suite: SuiteResult, controls: Sequence[Grid]) -> SuiteSection:
    layout = Layout(suite, controls)
    pivots, rest = layout.pivots() if suite.unit == "us" else ([], suite.cells)
    whole = len(rest) <= _SHORT_LIST or not suite.replicated or suite.unit == "t/s"
    loud = [result for result in rest if whole or layout.rank(result)[0] < QUIET]
    listed = {result.cell for result in rest}
    tables = [
        check_table([each for each in suite.checks if each.status == "broken" and not each.muted], BROKEN),
        _band_table(suite.sweeps),
        *sorted((table for table in pivots if table.rank[0] < QUIET), key=lambda table: table.rank),
        layout.listing(loud),
        check_table([each for each in suite.checks if _is_noted(each, timed=bool(suite.cells))], NOTED),
    ]
    quiet = [
        *(table for table in pivots if table.rank[0] >= QUIET),
        layout.listing([result for result in rest if not whole and layout.rank(result)[0] >= QUIET]),
    ]
    details = [
        layout.listing([result for result in suite.cells if result.cell not in listed], repeated=True),
        _reason_table(suite),
        _cliff_table(suite.sweeps),
    ]
    tables, quiet, details = ([table for table in group if table.rows] for group in (tables, quiet, details))
    return SuiteSection(
        suite.name, " · ".join(_summary(suite)), tables, list(_notes(suite)), quiet, details, len(suite.cells)
    )


def _is_noted(check: CheckResult, timed: bool) -> bool:
    one_sided = not timed and (check.base == "absent") != (check.head == "absent")
    return check.status in ("shared", "fixed", "flaky") or (one_sided and check.status != "broken")


def _summary(suite: SuiteResult) -> Iterator[str]:
    counts = suite.counts()
    words = {
        "same": f"within ±{suite.threshold_pct:g}%",
        "inconclusive": "undecided (?)",
        "unmeasured": "not timed",
    }
    if len({result.threshold_pct for result in suite.cells}) > 1:
        words["same"] = "within their thresholds"
    if counts:
        yield ", ".join(
            f"{counts[each]:,} {words.get(each, each)}" for each in get_args(CellVerdict) if counts[each]
        )
    if suite.sweeps:
        screened = sum(sweep.screened for sweep in suite.sweeps)
        yield f"{figures.counted(len(suite.sweeps), 'range')} screened at {screened:,} points"
    if not suite.cells and not suite.sweeps:
        yield from _check_counts(suite)
    if (mean := suite.mean) and mean.faster_pct is not None and len(suite.cells) > 1:
        spread = f" ({figures.interval(mean)})" if mean.interval_pct else ""
        flag = f", {mean.verdict}" if mean.verdict in MOVED else ""
        yield f"geometric mean {figures.signed(mean.faster_pct)}%{spread}{flag}"
    noise = [each.change.noise_pct for each in suite.cells if each.change.noise_pct is not None]
    if noise:
        ends = dict.fromkeys(f"{end:.1f}" for end in (min(noise), max(noise)))
        yield f"noise floor {'–'.join(ends)}%"


def _check_counts(suite: SuiteResult) -> Iterator[str]:
    ran = [check for check in suite.checks if check.status != "not run"]
    ops = sorted({check.cell.op for check in ran})
    what = " ".join(ops) if len(ops) <= 3 else f"cases of {len(ops)} ops"
    base, head = (
        sum(getattr(check, arm) in ("pass", "unchecked") for check in ran) for arm in ("base", "head")
    )
    if not ran:
        yield "nothing ran"
    elif base == head == len(ran):
        yield f"{len(ran)}/{len(ran)} {what} on both arms"
    else:
        yield f"{what}: {base}/{len(ran)} on base, {head}/{len(ran)} on head"


def _notes(suite: SuiteResult) -> Iterator[str]:
    if not suite.replicated and suite.cells:
        yield (
            "One log a side shows no run-to-run spread, so there are no intervals, and changes from "
            f"{suite.threshold_pct:g}% are flagged. A folder of repeats a side gives intervals."
        )
    set_up = Counter(item for result in suite.cells for item in result.differences.items())
    for (key, (base, head)), count in set_up.most_common(_MAX_NOTES):
        yield f"{key} differs in {figures.counted(count, 'shape')}: {base} on base, {head} on head."
    statuses = Counter(check.status for check in suite.checks)
    if statuses["shared"]:
        yield f"Failing on base too, so not blamed on head: {figures.counted(statuses['shared'], 'shape')}."
    if statuses["flaky"]:
        yield f"Failing only now and then, so not blamed: {figures.counted(statuses['flaky'], 'shape')}."
    if statuses["fixed"]:
        yield f"Fixed by head: {figures.counted(statuses['fixed'], 'shape')}."
    for reason, count in Counter(check.muted for check in suite.checks if check.muted).most_common(
        _MAX_NOTES
    ):
        yield f"Muted, {figures.counted(count, 'shape')}: {reason}"
    if controls := [
        each.change for each in suite.cells if each.control and each.change.faster_pct is not None
    ]:
        most = max(abs(change.faster_pct or 0) for change in controls)
        yield f"Controls: {figures.counted(len(controls), 'shape')}, at most {most:.1f}% from base."
    cliffs = Counter(cliff.new for sweep in suite.sweeps for cliff in sweep.cliffs)
    if cliffs:
        yield (
            "Cliffs, where a size takes longer than a larger one: "
            f"{cliffs[True]} new, {cliffs[False]} already in base."
        )


def band_ranges(sweep: SweepResult, bands: Sequence[Band]) -> str:
    spans = [str(band.first) if band.first == band.last else f"{band.first}–{band.last}" for band in bands]
    return f"{sweep.sweep.axis} = {', '.join(spans[:-1])}{' and ' if spans[1:] else ''}{spans[-1]}"


def _band_table(sweeps: Sequence[SweepResult]) -> Table:
    table = Table(["range", "result", "up to"], text_columns=2)
    for sweep, verdict in itertools.product(sweeps, MOVED):
        if bands := [band for band in sweep.bands if band.verdict == verdict]:
            most = max((band.extreme_pct for band in bands), key=figures.factor)
            mark, level = (MARKS["slower"], SLOWER) if verdict == "slower" else (MARKS["faster"], FASTER)
            texts = [
                sweep.sweep.line,
                f"{mark} {verdict} for {band_ranges(sweep, bands)}",
                figures.size_of(most),
            ]
            table.rows.append(
                Row(texts, (level, -figures.factor(most)), sum(band.measured for band in bands))
            )
    return table


def _cliff_table(sweeps: Sequence[SweepResult]) -> Table:
    table = Table(["range", "cliff on head", "since"], text_columns=3)
    for sweep in sweeps:
        axis = sweep.sweep.axis
        for cliff in sweep.cliffs[:_MAX_NOTES]:
            what = f"{axis}={cliff.value} takes {cliff.ratio:.1f}× the time of {axis}={cliff.larger}"
            since = "new" if cliff.new else "already in base"
            table.rows.append(
                Row([sweep.sweep.line, what, since], (NOTED if cliff.new else QUIET, -cliff.ratio), 0)
            )
    return table


def _reason_table(suite: SuiteResult) -> Table:
    table = Table(["cell", "verdict", "why"], text_columns=3)
    for result in suite.cells:
        if (change := result.change).verdict in ("inconclusive", "unmeasured"):
            rank = (WORRYING if change.worrying else QUIET, 0.0)
            table.rows.append(Row([result.cell, change.verdict, change.reason[:300]], rank, 0))
    return table
