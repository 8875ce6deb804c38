"""What a report says of one suite."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import get_args

from ..judge.results import MOVED, CellResult, CellVerdict, CheckResult, SuiteResult
from ..record import WORKING
from ..record.cells import Grid
from . import figures
from .blocks import BROKEN, NOTED, QUIET, REPEATED, WORRYING, Row, Table
from .hooks import report_hooks
from .pivots import pivot_tables
from .sweep_tables import band_table, cliff_table
from .tables import CellWriter, check_table

_SHORT_LIST = 24  # rows that are shown whole, moved or not
_MAX_NOTES = 5  # of one kind
_STATUS_NOTES = {
    "shared": "Failing on base too, so not blamed on head",
    "flaky": "Failing only now and then, so not blamed",
    "undecided": "Failing on base, with too few launches to say whether head is worse",
    "fixed": "Fixed by head",
}


@dataclass(frozen=True)
class SuiteSection:
    name: str
    summary: str
    tables: list[Table]  # what a maintainer must see
    notes: list[str]
    quiet_tables: list[Table]  # cells that did not move
    detail_tables: list[Table]  # times, intervals and reasons for cells that the others show


def describe_suite(suite: SuiteResult, controls: Sequence[Grid]) -> SuiteSection:
    writer = CellWriter(suite)
    pivots: list[Table]
    if report_hooks().is_end_to_end(suite):
        pivots, listed = pivot_tables(suite, writer, controls) if suite.table_columns else ([], suite.cells)
        list_is_whole = True
    else:
        shares_axes = report_hooks().shares_axes(suite)
        pivots, listed = pivot_tables(suite, writer, controls) if shares_axes else ([], suite.cells)
        listed = [result for result in listed if not result.change.screened]
        list_is_whole = len(listed) <= _SHORT_LIST or not suite.replicated
    loud: list[CellResult] = []
    quiet: list[CellResult] = []
    for result in listed:
        level, _ = writer.rank(result)
        (loud if list_is_whole or level < QUIET else quiet).append(result)
    quiet_from = REPEATED if report_hooks().is_end_to_end(suite) else QUIET
    loud_pivots = sorted(
        (table for table in pivots if table.rank[0] < quiet_from), key=lambda each: each.rank
    )
    quiet_pivots = [table for table in pivots if table.rank[0] == quiet_from]
    listed_cells = {result.cell for result in listed}
    unlisted = [result for result in suite.cells if result.cell not in listed_cells]
    broken = [check for check in suite.checks if check.status == "broken" and not check.muted]
    noted = [check for check in suite.checks if _is_noted(check, timed=bool(suite.cells))]
    return SuiteSection(
        name=suite.name,
        summary=" · ".join(_summary(suite)),
        tables=[
            check_table(broken, BROKEN),
            band_table(suite.sweeps),
            *loud_pivots,
            writer.listing(loud),
            check_table(noted, NOTED),
        ],
        notes=list(_notes(suite)),
        quiet_tables=[*quiet_pivots, writer.listing(quiet)],
        detail_tables=[
            writer.listing(unlisted, repeated=True),
            _reason_table(suite),
            cliff_table(suite.sweeps),
        ],
    )


def _is_noted(check: CheckResult, timed: bool) -> bool:
    """Whether a check that blames nobody is still worth a row."""
    if check.status in _STATUS_NOTES:
        return True
    only_one_arm_has_it = (check.base == "absent") != (check.head == "absent")
    return only_one_arm_has_it and not timed and check.status != "broken"


def _summary(suite: SuiteResult) -> Iterator[str]:
    if suite.counts():
        yield _verdict_counts(suite)
    if suite.sweeps:
        screened = sum(sweep.screened for sweep in suite.sweeps)
        yield f"{figures.counted(len(suite.sweeps), 'range')} screened at {screened:,} points"
    if not suite.cells and not suite.sweeps:
        yield _check_counts(suite)
    elif not report_hooks().shares_axes(suite):
        yield f"checked {_check_counts(suite)}"
    if suite.left_out:
        yield f"{suite.left_out:,} more not run, as they reach no changed code"
    mean = suite.mean
    if mean and mean.faster_pct is not None and len(suite.cells) > 1:
        spread = f" ({figures.interval(mean.interval_pct)})" if mean.interval_pct else ""
        flag = f", {mean.verdict}" if mean.verdict in MOVED else ""
        scope = ""
        if any(result.untouched for result in suite.cells):
            scope = (
                f" of the {sum(result.counts_towards_mean for result in suite.cells):,} that run changed code"
            )
        yield f"geometric mean{scope} {figures.signed(mean.faster_pct)}%{spread}{flag}"
    changes = [result.change for result in suite.cells if not result.change.screened]
    noise = [change.noise_pct for change in changes if change.noise_pct is not None]
    if noise:
        least, most = f"{min(noise):.1f}", f"{max(noise):.1f}"
        yield f"noise floor {least}%" if least == most else f"noise floor {least}–{most}%"


def _verdict_counts(suite: SuiteResult) -> str:
    words = {
        "same": f"within ±{suite.threshold_pct:g}%",
        "inconclusive": "undecided (?)",
        "unmeasured": "not timed",
    }
    if len({result.threshold_pct for result in suite.cells}) > 1:
        words["same"] = "within their thresholds"
    screened = sum(result.change.screened and not result.muted for result in suite.cells)
    counts = suite.counts()
    counts["same"] -= screened
    present = [verdict for verdict in get_args(CellVerdict) if counts[verdict]]
    texts = [f"{counts[verdict]:,} {words.get(verdict, verdict)}" for verdict in present]
    return ", ".join([*texts, f"{screened:,} screened"] if screened else texts)


def _check_counts(suite: SuiteResult) -> str:
    ran = [check for check in suite.checks if check.status != "not run"]
    if not ran:
        return "nothing ran"
    ops = sorted({check.cell.op for check in ran})
    what = " ".join(ops) if len(ops) <= 3 else f"cases of {len(ops)} ops"
    on_base = sum(check.base in WORKING for check in ran)
    on_head = sum(check.head in WORKING for check in ran)
    if on_base == len(ran) and on_head == len(ran):
        return f"{len(ran)}/{len(ran)} {what} on both arms"
    return f"{what}: {on_base}/{len(ran)} on base, {on_head}/{len(ran)} on head"


def _notes(suite: SuiteResult) -> Iterator[str]:
    if not suite.replicated and suite.cells:
        yield (
            "One log a side shows no run-to-run spread, so there are no intervals, and changes from "
            f"{suite.threshold_pct:g}% are flagged. A folder of repeats a side gives intervals."
        )
    set_up = Counter(item for result in suite.cells for item in result.differences.items())
    for (key, (base, head)), count in set_up.most_common(_MAX_NOTES):
        yield f"{key} differs in {figures.counted(count, 'shape')}: {base} on base, {head} on head."
    for note, count in Counter(result.note for result in suite.cells if result.note).most_common(_MAX_NOTES):
        yield f"{note} ({figures.counted(count, 'shape')})."
    by_outliers = sum(result.change.by_outliers for result in suite.cells)
    if by_outliers:
        shapes = figures.counted(by_outliers, "shape")
        yield f"Slower in only some samples or processes, so given by the mean of all: {shapes}."
    statuses = Counter[str](check.status for check in suite.checks)
    for status, words in _STATUS_NOTES.items():
        if statuses[status]:
            yield f"{words}: {figures.counted(statuses[status], 'shape')}."
    mutes = Counter(check.muted for check in suite.checks if check.muted)
    for reason, count in mutes.most_common(_MAX_NOTES):
        yield f"Muted, {figures.counted(count, 'shape')}: {reason}"
    changes = [result.change.faster_pct for result in suite.cells if result.control]
    controls = [abs(pct) for pct in changes if pct is not None]
    if controls:
        yield f"Controls: {figures.counted(len(controls), 'shape')}, at most {max(controls):.1f}% from base."
    cliffs = [cliff for sweep in suite.sweeps for cliff in sweep.cliffs]
    if cliffs:
        new = sum(cliff.new for cliff in cliffs)
        yield (
            "Cliffs, where a size takes longer than a larger one: "
            f"{new} new, {len(cliffs) - new} already in base."
        )


def _reason_table(suite: SuiteResult) -> Table:
    table = Table(["cell", "verdict", "why"], text_columns=3)
    for result in suite.cells:
        change = result.change
        if change.verdict in ("inconclusive", "unmeasured"):
            level = WORRYING if change.worrying else QUIET
            table.rows.append(Row([result.cell, change.verdict, change.reason[:300]], (level, 0)))
    return table
