"""A long range of one parameter: which values to screen, which to confirm, and what was found."""

import itertools
import math
import statistics
from collections.abc import Iterator, Mapping
from dataclasses import replace

from ..record import FAULTS, Arm, Cell, CellRecord, Method, SuiteRecord, Sweep
from .correctness import judge_checks
from .growth import memory_in_doubt
from .results import MOVED, Band, CellResult, CellVerdict, Cliff, SweepResult
from .statistics import as_pct
from .timing import effects_of, is_usable, looks_moved, with_outliers_that_count

STRIDE = 8  # the narrowest band that a sweep cannot miss; tile widths are multiples of it
SWEPT_FROM = 33  # values; a shorter range is measured in full
_REPRESENTATIVES = 16
_BROAD_CHANGE = 0.25  # of the threshold: a median change that makes the geometric mean worth measuring


def screening_values(first: int, last: int) -> list[int]:
    """Gives the multiples of the stride, the ends, and the small values, which have a kernel each.

    The last odd value is there for the code that handles a tile's remainder.
    """
    last_odd = last - 1 + last % 2
    return [
        value
        for value in range(first, last + 1)
        if value % STRIDE == 0 or value < STRIDE or value in (first, last_odd, last)
    ]


def to_screen(sweep: Sweep, suite: SuiteRecord) -> list[Cell]:
    """Gives the points that are new, that look moved or grown, or that look like a cliff."""
    cliffs = {sweep.cell_at(cliff.value) for cliff in _possible_cliffs(_timed_points(sweep), suite.method)}
    can_have_new_cliffs = not all(point.untouched for point in sweep.points)
    cells = []
    for point in sweep.points:
        unproven_cliff = can_have_new_cliffs and point.cell in cliffs and _may_go_on(point, suite)
        may_have_grown = memory_in_doubt(point.launches, suite.method) and _may_go_on(point, suite)
        if unproven_cliff or may_have_grown or needs_screening(point, suite):
            cells.append(point.cell)
    return cells


def to_confirm(sweep: Sweep, suite: SuiteRecord, verdicts: Mapping[Cell, CellVerdict]) -> list[Cell]:
    """Gives the points that screening suspects, and the values around the edges of a confirmed band."""
    cells = [point.cell for point in sweep.points if _is_suspect(point, suite)]
    for low, high in itertools.pairwise(point.cell for point in sweep.points):
        below, above = verdicts.get(low), verdicts.get(high)
        if below != above and (below in MOVED or above in MOVED):
            between = range(int(low.params[sweep.axis]) + 1, int(high.params[sweep.axis]))
            cells += [sweep.cell_at(value) for value in between if value not in sweep.elsewhere]
    return cells


def representatives(suite: SuiteRecord) -> list[Cell]:
    """Gives evenly spaced points for the geometric mean, if the first screening hints at a broad change."""
    points = [point for sweep in suite.sweeps for point in _timed_points(sweep).values()]
    points = [point for point in points if not point.muted and not point.untouched]
    effects = []
    for point in points:
        effects += effects_of(point.launches[:1], suite).groups[0]
    if not effects or abs(as_pct(statistics.median(effects))) < suite.threshold_pct * _BROAD_CHANGE:
        return []
    step = math.ceil(len(points) / _REPRESENTATIVES)
    return [point.cell for point in points[::step]]


def unconfirmed_points(suite: SuiteRecord) -> list[Cell]:
    """Gives the screened points that were due for more launches when measuring ended."""
    promoted = {record.cell: record for record in suite.cells if record.from_sweep}
    points = [point for sweep in suite.sweeps for point in _timed_points(sweep).values() if not point.muted]
    cells = []
    for point in points:
        record = promoted.get(point.cell)
        is_due = not record.launches if record else _looks_moved(point, suite)
        if is_due and judge_checks(point, suite.method).status != "broken":
            cells.append(point.cell)
    return cells


def judge_sweep(sweep: Sweep, results: Mapping[Cell, CellResult], method: Method) -> SweepResult:
    """Finds the bands and the cliffs. `results` are of the cells that were measured in full."""
    screened = _timed_points(sweep)
    confirmed = {}
    for cell, result in results.items():
        value = cell.params.get(sweep.axis, "")
        if value.isdecimal() and cell == sweep.cell_at(int(value)):
            confirmed[int(value)] = result
    bands = _bands(sorted({*screened, *confirmed}), confirmed)
    return SweepResult(sweep, len(screened), bands, _cliffs(screened, confirmed, method))


def _looks_moved(point: CellRecord, suite: SuiteRecord) -> bool:
    effects = with_outliers_that_count(effects_of(point.launches, suite), point, suite.method)
    if not effects.launches:
        return False
    return looks_moved(as_pct(statistics.fmean(effects.groups[0])), effects, point, suite.method)


def needs_screening(point: CellRecord, suite: SuiteRecord) -> bool:
    if not point.launches:
        return True
    return _may_go_on(point, suite) and _looks_moved(point, suite)


def _may_go_on(point: CellRecord, suite: SuiteRecord) -> bool:
    return len(point.launches) < suite.method.screenings


def _is_suspect(point: CellRecord, suite: SuiteRecord) -> bool:
    if needs_screening(point, suite):
        return False
    check = judge_checks(point, suite.method)
    troubled = (
        check.status in ("broken", "undecided")
        or "refused" in (check.base, check.head)
        or check.head in FAULTS
    )
    return troubled or _looks_moved(point, suite)


def _timed_points(sweep: Sweep) -> dict[int, CellRecord]:
    timed = [point for point in sweep.points if any(is_usable(launch) for launch in point.launches)]
    return {int(point.cell.params[sweep.axis]): point for point in timed}


def _bands(values: list[int], confirmed: Mapping[int, CellResult]) -> list[Band]:
    verdicts = {value: result.change.verdict for value, result in confirmed.items()}
    bands = []
    for verdict, neighbours in itertools.groupby(values, verdicts.get):
        if verdict is not None and verdict in MOVED:
            members = list(neighbours)
            extreme = max((confirmed[value].change.faster_pct or 0 for value in members), key=abs)
            bands.append(Band(verdict, members[0], members[-1], len(members), extreme))
    return bands


def _best_time(point: CellRecord, arm: Arm) -> float:
    """Gives the shortest sample: two points are not timed in pairs, and noise only ever adds time."""
    return min(min(launch[arm].samples) for launch in point.launches if is_usable(launch))


def _possible_cliffs(points: Mapping[int, CellRecord], method: Method) -> Iterator[Cliff]:
    """Finds each value that is clearly slower on head than a larger one."""
    fastest_value, fastest_time = 0, math.inf
    for value in sorted(points, reverse=True):
        time = _best_time(points[value], "head")
        if time < fastest_time:
            fastest_value, fastest_time = value, time
        elif time / fastest_time > method.cliff_ratio:
            yield Cliff(value, fastest_value, time / fastest_time, new=False)


def _cliffs(
    points: Mapping[int, CellRecord], confirmed: Mapping[int, CellResult], method: Method
) -> list[Cliff]:
    """Keeps the cliffs that base has too, and the new ones, which take a confirmed change."""
    verdicts = {value: result.change.verdict for value, result in confirmed.items()}
    margin = math.sqrt(method.cliff_ratio)
    cliffs = []
    for cliff in _possible_cliffs(points, method):
        point = points[cliff.value]
        ratio_in_base = _best_time(point, "base") / _best_time(points[cliff.larger], "base")
        moved = verdicts.get(cliff.value) == "slower" or verdicts.get(cliff.larger) == "faster"
        new = moved and cliff.ratio > ratio_in_base * margin
        if len(point.launches) >= method.screenings and (new or ratio_in_base > margin):
            cliffs.append(replace(cliff, new=new))
    return sorted(cliffs, key=lambda cliff: (not cliff.new, -cliff.ratio))
