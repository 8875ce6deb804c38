"""What the logs show beyond their rows, so that a crash or a mixed-up file never passes for `same`."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ..formats.log import Log
from ..record import ARMS, CellRecord, Effect, Method, Pair, Problem, SuiteRecord

Logs = dict[Path, Log]
_UNLIKE = 1.5  # repeats that far apart are of other cards or settings
_REPEATS_BY_ITSELF = ("google-benchmark", "perf")
_GROWN_ERROR = 10  # times base's
_ROUNDING_ERROR = 1e-5


def doubts(sides: Pair[Logs], suites: Sequence[SuiteRecord]) -> Iterator[Problem]:
    for path, log in (sides.base | sides.head).items():
        for warning in (*log.warnings, *_disagreeing_repeats(log, suites[0].threshold_pct)):
            yield Problem("warning", f"{path.name} {warning}")
    launches = [launch for suite in suites for record in suite.cells for launch in record.launches]
    if all("absent" in (launch.base.outcome, launch.head.outcome) for launch in launches):
        yield Problem.of("unmeasured", "no row is on both sides")
    else:
        yield from _gaps(sides, suites)
    yield from _unlike_repeats(sides)
    yield from _longer_profile(sides, suites)
    yield from _grown_errors(sides)
    head_lacks_rows = any(launch.head.outcome == "absent" for launch in launches)
    if head_lacks_rows:
        yield from _shortages(sides, suites[0].method)
    base_crashed = any(log.crash for log in sides.base.values())
    base_has_unnamed_failures = any(log.unnamed_failures for log in sides.base.values())
    for path, log in sides.head.items():
        if log.crash and head_lacks_rows and not base_crashed:
            problem = Problem.of("broken", "head crashed", f"{path.name} lacks rows of base")
            yield replace(problem, excerpt=log.crash)
        if log.unnamed_failures and not base_has_unnamed_failures:
            yield Problem.of(
                "unmeasured", f"head has failures that {path.name} does not name", "give all of it"
            )


def _gaps(sides: Pair[Logs], suites: Sequence[SuiteRecord]) -> Iterator[Problem]:
    """What was not compared may be where head is worse."""
    cells = [record for suite in suites for record in suite.cells]
    lacking = Pair(*([each for each in cells if each.launches[0][arm].outcome == "absent"] for arm in ARMS))
    in_base = len(cells) - len(lacking.base)
    for arm in ARMS:
        for path, log in sides[arm].items():
            if log.lacks_rows or (log.may_be_cut_off and lacking[arm]):
                yield Problem.of("unmeasured", f"{path.name} has rows that are missing or cannot be read")
                return
    errors = Pair(
        *([log.error for log in sides[arm].values() if log.error and not log.crash] for arm in ARMS)
    )
    in_other_units = {each.cell for each in lacking.base} & {each.cell for each in lacking.head}
    lost, gained = (_models(lacking[arm]) - _models(cells, but=lacking[arm]) for arm in ("head", "base"))
    if len(lacking.head) > in_base / 2:
        summary = f"head lacks {len(lacking.head):,} of base's {in_base:,} rows"
        yield Problem.of("unmeasured", summary, advice="Give both sides the same cases")
    elif lacking.head and errors.head and not errors.base:
        problem = Problem.of("unmeasured", "head shows an error, and lacks rows of base")
        yield replace(problem, excerpt=errors.head[0])
    elif in_other_units:
        yield Problem.of(
            "unmeasured", f"{min(map(str, in_other_units))} has another unit in head than in base"
        )
    elif lost and gained:
        summary = f"'{min(lost)}' is only in base, and '{min(gained)}' only in head"
        yield Problem.of("unmeasured", summary, advice="If they are one model, give them one name")


def _models(cells: Sequence[CellRecord], but: Sequence[CellRecord] = ()) -> set[str]:
    left_out = {record.cell for record in but}
    return {
        each.cell.params["model"]
        for each in cells
        if "model" in each.cell.params and each.cell not in left_out
    }


def _shortages(sides: Pair[Logs], method: Method) -> Iterator[Problem]:
    """Blames a head that runs out of memory in most of several logs. Once can be the machine's doing."""
    lines = [log.shortage for log in sides.head.values() if log.shortage]
    if not lines or any(log.shortage for log in sides.base.values()):
        return
    enough = method.memory_failures is not None and len(lines) >= method.memory_failures
    effect: Effect = "broken" if enough and len(lines) > len(sides.head) / 2 else "warning"
    detail = (
        f"in {len(lines)} of its {len(sides.head)} logs" if len(sides.head) > 1 else "it lacks rows of base"
    )
    yield replace(Problem.of(effect, "head ran out of memory", detail), excerpt=lines[0])


def _disagreeing_repeats(log: Log, threshold: float) -> Iterator[str]:
    """Warns of rows that a log holds twice with other figures. Google Benchmark repeats them on purpose."""
    repeated = [row for row in log.rows.values() if row.values and row.kind != "google-benchmark"]
    rows = [row for row in repeated if max(row.values) > min(row.values) * (1 + threshold / 100)]
    if rows:
        widest = max(rows, key=lambda row: max(row.values) / min(row.values))
        yield (
            f"repeats {len(rows):,} of its rows with figures that disagree, such as {widest.cell} from "
            f"{min(widest.values):g} to {max(widest.values):g}. They are averaged; give each run its own file"
        )


def _unlike_repeats(sides: Pair[Logs]) -> Iterator[Problem]:
    """A gain in one of them could hide a loss in the other."""
    for path, log in (sides.base | sides.head).items():
        for row in log.rows.values():
            if (
                row.kind not in _REPEATS_BY_ITSELF
                and row.values
                and max(row.values) > min(row.values) * _UNLIKE
            ):
                summary = f"{path.name} has runs of {row.cell} that are too far apart to average"
                yield Problem.of("unmeasured", summary, advice="Give each its own caption")
                return


def _longer_profile(sides: Pair[Logs], suites: Sequence[SuiteRecord]) -> Iterator[Problem]:
    base, head = (statistics.fmean(log.total_time for log in sides[arm].values()) for arm in ARMS)
    if base and head > base * (1 + suites[0].threshold_pct / 100):
        summary = f"head's kernels take {head / base:.2f}× base's time in all"
        advice = "Their averages do not show more calls, or a kernel in place of another"
        yield Problem.of("unmeasured", summary, advice=advice)


def _grown_errors(sides: Pair[Logs]) -> Iterator[Problem]:
    base, head = (
        {
            row.cell: row.error
            for log in sides[arm].values()
            for row in log.rows.values()
            if row.error is not None
        }
        for arm in ARMS
    )
    for cell, error in head.items():
        if cell in base and error > max(base[cell] * _GROWN_ERROR, _ROUNDING_ERROR):
            yield Problem.of("warning", f"head's error grew from {base[cell]:g} to {error:g}", str(cell))
            return
