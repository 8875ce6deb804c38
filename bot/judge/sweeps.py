"""A long range of one parameter: which values to screen, which to confirm, and what was found."""

import itertools
import math
import statistics
from collections.abc import Iterator, Mapping

from ..record import FAULTS, Arm, CellRecord, SuiteRecord, Sweep
from ..record.cells import Cell
from .correctness import judge_checks
from .results import MOVED, Band, CellResult, CellVerdict, Cliff, SweepResult
from .timing import as_pct, effects_of, is_usable

STRIDE = 8  # the narrowest band that a sweep cannot miss; tile widths are multiples of it
SWEPT_FROM = 33  # values; a shorter range is measured in full
_SCREENINGS = 3  # a point must look moved, or like a cliff, this many launches running
_REPRESENTATIVES = 16
_CLIFF_RATIO = 1.25


def screening_values(first: int, last: int) -> list[int]:
    """Multiples of the stride, the ends, and the small values, each of which has its own kernel."""
    return [
        value
        for value in range(first, last + 1)
        if value % STRIDE == 0 or value < STRIDE or value in (first, last)
    ]


def _looks_moved(point: CellRecord, suite: SuiteRecord) -> bool:
    (effects,) = effects_of(point.launches, suite).groups
    return bool(effects) and abs(as_pct(sum(effects) / len(effects))) > point.threshold_pct


def _needs_screening(point: CellRecord, suite: SuiteRecord) -> bool:
    return not point.launches or (len(point.launches) < _SCREENINGS and _looks_moved(point, suite))


def to_screen(sweep: Sweep, suite: SuiteRecord) -> list[Cell]:
    """The points that are new, that look moved, or that look like a cliff."""
    cliffs = {sweep.cell_at(value) for value, *_ in _inversions(_timed_points(sweep))}
    return [
        point.cell
        for point in sweep.points
        if _needs_screening(point, suite) or (point.cell in cliffs and len(point.launches) < _SCREENINGS)
    ]


def to_confirm(sweep: Sweep, suite: SuiteRecord, verdicts: Mapping[Cell, CellVerdict]) -> list[Cell]:
    """The points that screening suspects, and the values around the edges of a confirmed band."""
    wanted = [point.cell for point in sweep.points if _is_suspect(point, suite)]
    for low, high in itertools.pairwise(point.cell for point in sweep.points):
        ends = [verdicts.get(cell) for cell in (low, high)]
        if ends[0] != ends[1] and any(end in MOVED for end in ends):
            wanted += map(sweep.cell_at, range(int(low.params[sweep.axis]) + 1, int(high.params[sweep.axis])))
    return wanted


def representatives(suite: SuiteRecord) -> list[Cell]:
    """Evenly spaced points for the geometric mean, if the first screening hints at a broad change."""
    points = [point for sweep in suite.sweeps for point in _timed_points(sweep).values() if not point.muted]
    effects = [each for point in points for each in effects_of(point.launches[:1], suite).groups[0]]
    if not effects or abs(as_pct(statistics.median(effects))) < suite.threshold_pct / 4:
        return []
    return [point.cell for point in points[:: math.ceil(len(points) / _REPRESENTATIVES)]]


def _is_suspect(point: CellRecord, suite: SuiteRecord) -> bool:
    if not point.launches or _needs_screening(point, suite):
        return False
    check = judge_checks(point)
    troubled = check.status == "broken" or check.head in (*FAULTS, "refused")
    return troubled or _looks_moved(point, suite)


def judge_sweep(sweep: Sweep, results: Mapping[Cell, CellResult]) -> SweepResult:
    screened = _timed_points(sweep)
    confirmed = {
        int(cell.params[sweep.axis]): result
        for cell, result in results.items()
        if cell.params.get(sweep.axis, "").isdecimal() and cell == sweep.cell_at(int(cell.params[sweep.axis]))
    }
    bands = []
    values = sorted({*screened, *confirmed})
    for verdict, run in itertools.groupby(
        values, lambda value: value in confirmed and confirmed[value].change.verdict
    ):
        if verdict and verdict in MOVED:
            members = list(run)
            extreme = max((confirmed[value].change.faster_pct or 0 for value in members), key=abs)
            bands.append(Band(verdict, members[0], members[-1], len(members), extreme))
    return SweepResult(sweep, len(screened), bands, _cliffs(screened, confirmed))


def _timed_points(sweep: Sweep) -> dict[int, CellRecord]:
    timed = (point for point in sweep.points if any(map(is_usable, point.launches)))
    return {int(point.cell.params[sweep.axis]): point for point in timed}


def _best(point: CellRecord, arm: Arm) -> float:
    """Two points are not timed in pairs, and noise only ever adds time."""
    return min(min(launch[arm].samples) for launch in point.launches if is_usable(launch))


def _inversions(points: Mapping[int, CellRecord]) -> Iterator[tuple[int, int, float]]:
    """Each value that is clearly slower on head than a larger one, with that one and the ratio."""
    larger, least = 0, math.inf
    for value in sorted(points, reverse=True):
        if (time := _best(points[value], "head")) < least:
            larger, least = value, time
        elif time / least > _CLIFF_RATIO:
            yield value, larger, time / least


def _cliffs(points: Mapping[int, CellRecord], confirmed: Mapping[int, CellResult]) -> list[Cliff]:
    """It takes a confirmed change to call one new."""
    verdicts = {value: result.change.verdict for value, result in confirmed.items()}
    cliffs, margin = [], math.sqrt(_CLIFF_RATIO)
    for value, larger, ratio in _inversions(points):
        in_base = _best(points[value], "base") / _best(points[larger], "base")
        moved = verdicts.get(value) == "slower" or verdicts.get(larger) == "faster"
        new = moved and ratio > in_base * margin
        if len(points[value].launches) >= _SCREENINGS and (new or in_base > margin):
            cliffs.append(Cliff(value, larger, ratio, new))
    return sorted(cliffs, key=lambda cliff: (not cliff.new, -cliff.ratio))
