"""What the logs show beyond their rows, so that a crash or a mixed-up file never passes for `same`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ..formats.log import Log
from ..record import Pair, Problem, SuiteRecord

Logs = dict[Path, Log]


def doubts(sides: Pair[Logs], suites: Sequence[SuiteRecord]) -> Iterator[Problem]:
    for path, log in (sides.base | sides.head).items():
        warnings = [*log.warnings, *_disagreeing_repeats(log, suites[0].threshold_pct)]
        yield from (Problem("warning", f"{path.name} {warning}") for warning in warnings)
    launches = [launch for suite in suites for record in suite.cells for launch in record.launches]
    if all("absent" in (launch.base.outcome, launch.head.outcome) for launch in launches):
        yield Problem("unmeasured", "no row is on both sides")
    base = sides.base.values()
    lacks_rows = any(launch.head.outcome == "absent" for launch in launches)
    for path, log in sides.head.items():
        if log.crash and lacks_rows and not any(each.crash for each in base):
            yield Problem("broken", f"head crashed: {path.name} lacks rows of base", excerpt=log.crash)
        if log.unnamed_failures and not any(each.unnamed_failures for each in base):
            yield Problem("unmeasured", f"head has failures that {path.name} does not name: give all of it")


def _disagreeing_repeats(log: Log, threshold: float) -> Iterator[str]:
    """Google Benchmark repeats its rows on purpose."""
    rows = [
        row
        for row in log.rows.values()
        if row.kind != "google-benchmark"
        and row.values
        and max(row.values) > min(row.values) * (1 + threshold / 100)
    ]
    if rows:
        widest = max(rows, key=lambda row: max(row.values) / min(row.values))
        yield (
            f"repeats {len(rows):,} of its rows with figures that disagree, such as {widest.cell} from "
            f"{min(widest.values):g} to {max(widest.values):g}. They are averaged; give each run its own file"
        )
