"""A long range of one parameter: which values to screen, which to confirm, and what was found."""

import itertools
from collections.abc import Mapping

from ..cells import Cell
from ..record import FAULTS, Arm, CellRecord, SuiteRecord, Sweep
from .correctness import judge_checks
from .results import MOVED, Band, CellResult, CellVerdict, Cliff, SweepResult
from .timing import as_pct, effects_of, is_usable

STRIDE = 8  # the narrowest band that a sweep cannot miss; tile widths are multiples of it
SWEPT_FROM = 33  # values; a shorter range is measured in full
_SCREENINGS = 3  # a point must look moved this many launches running before it costs a confirmation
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


def needs_screening(point: CellRecord, suite: SuiteRecord) -> bool:
    return not point.launches or (len(point.launches) < _SCREENINGS and _looks_moved(point, suite))


def to_confirm(sweep: Sweep, suite: SuiteRecord, verdicts: Mapping[Cell, CellVerdict]) -> list[Cell]:
    """The points that screening suspects, and the values around the edges of a confirmed band."""
    wanted = [point.cell for point in sweep.points if _is_suspect(point, suite)]
    for low, high in itertools.pairwise(point.cell for point in sweep.points):
        ends = [verdicts.get(cell) for cell in (low, high)]
        if ends[0] != ends[1] and any(end in MOVED for end in ends):
            wanted += map(sweep.cell_at, range(int(low.params[sweep.axis]) + 1, int(high.params[sweep.axis])))
    return wanted


def _is_suspect(point: CellRecord, suite: SuiteRecord) -> bool:
    if not point.launches or needs_screening(point, suite):
        return False
    check = judge_checks(point)
    troubled = check.status == "broken" or check.head in (*FAULTS, "refused")
    return troubled or _looks_moved(point, suite)


def judge_sweep(sweep: Sweep, results: Mapping[Cell, CellResult]) -> SweepResult:
    screened = {
        int(point.cell.params[sweep.axis]): point
        for point in sweep.points
        if any(map(is_usable, point.launches))
    }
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
    return SweepResult(sweep, len(screened), bands, _cliffs(screened))


def _cliffs(points: Mapping[int, CellRecord]) -> list[Cliff]:
    """These times were not taken in pairs, so each is the best sample seen, which noise rarely spoils."""

    def best(value: int, arm: Arm) -> float:
        return min(min(launch[arm].samples) for launch in points[value].launches if is_usable(launch))

    cliffs = []
    quickest_above: int | None = None
    for value in sorted(points, reverse=True):
        if quickest_above is None or best(value, "head") < best(quickest_above, "head"):
            quickest_above = value
        elif (ratio := best(value, "head") / best(quickest_above, "head")) > _CLIFF_RATIO:
            in_base = best(value, "base") / best(quickest_above, "base")
            cliffs.append(Cliff(value, quickest_above, ratio, new=ratio > in_base * _CLIFF_RATIO**0.5))
    return sorted(cliffs, key=lambda cliff: (not cliff.new, -cliff.ratio))
