"""Finds the levels of a series, and the series that have dropped from one. All values are log speeds."""

import itertools
import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import ruptures

from ..history.timeline import Array

RECENT = 3  # nights, of which two must be low
ALONE = 2  # thresholds. Two builds of the same code can differ by one, so a lone night needs more
_PENALTY = 3  # times the variance and the log of the length, for each change point
_LEAST_NOISE = 0.1  # thresholds
_NIGHTS_TO_CHOOSE_FROM = 5
_MAD_TO_SIGMA = 1.4826


@dataclass(frozen=True, slots=True)
class Segment:
    start: int
    end: int  # exclusive
    level: float

    @property
    def nights(self) -> int:
        return self.end - self.start


@dataclass(frozen=True, slots=True)
class Drop:
    """Series that are lower now than on one earlier night."""

    night: int
    columns: list[int]


def noise_of(values: Array) -> float:
    """Estimates the standard deviation from the differences of neighbours, which a step does not inflate."""
    if len(values) < 2:
        return 0
    return _MAD_TO_SIGMA * float(np.median(np.abs(np.diff(values)))) / math.sqrt(2)


def segments(values: Array, threshold: float) -> list[Segment]:
    """Cuts a series without gaps into levels, by PELT."""
    ends = [len(values)]
    if len(values) > 2:
        # Capped, since in a short series the step itself passes for noise.
        noise = min(max(noise_of(values), _LEAST_NOISE * threshold), threshold * len(values) / 10)
        search = ruptures.KernelCPD("linear", min_size=1).fit(values / noise)
        ends = search.predict(pen=_PENALTY * math.log(len(values)))
    return [
        Segment(start, end, float(np.median(values[start:end])))
        for start, end in itertools.pairwise([0, *ends])
    ]


def lasting_changes(values: Array, threshold: float) -> list[tuple[int, float]]:
    """Gives where each level of two nights or more begins, and how far it lies from the last one given."""
    levels = [segment for segment in segments(values, threshold) if segment.nights > 1]
    if not levels:
        return []
    changes = []
    held = levels[0].level
    for segment in levels[1:]:
        if abs(segment.level - held) > threshold:
            changes.append((segment.start, segment.level - held))
            held = segment.level
    return changes


def drops(levels: Array, thresholds: Array) -> list[Drop]:
    """Finds the series (columns) that ended below their best earlier level, largest drop first.

    Each group comes with the night that was most typical of that level, for a fresh run to compare with.
    """
    by_end: dict[int, dict[int, tuple[float, Array]]] = defaultdict(dict)
    for column in _worth_a_look(levels, thresholds):
        nights = np.flatnonzero(~np.isnan(levels[:, column]))
        values = levels[nights, column]
        best = _level_left(values, float(thresholds[column]))
        if best:
            distance = np.full(len(levels), np.inf)
            chosen = slice(max(best.start, best.end - _NIGHTS_TO_CHOOSE_FROM), best.end)
            distance[nights[chosen]] = np.abs(values[chosen] - best.level)
            by_end[nights[best.end - 1]][column] = (best.level - values[-1], distance)
    groups = sorted(by_end.values(), key=lambda group: -max(size for size, _ in group.values()))
    return [
        Drop(_latest_least([distance for _, distance in group.values()]), list(group)) for group in groups
    ]


def _latest_least(distances: list[Array]) -> int:
    """Gives the night with the least total distance; of several, the latest."""
    total = np.sum(distances, axis=0)
    return len(total) - 1 - int(np.argmin(total[::-1]))


def _worth_a_look(levels: Array, thresholds: Array) -> list[int]:
    """Sieves for series that are low tonight, against the first value or the best two nights running."""
    first = levels[np.argmax(~np.isnan(levels), axis=0), np.arange(levels.shape[1])]
    pairs = np.minimum(levels[:-2], levels[1:-1])
    losses = np.fmax(first, np.fmax.reduce(pairs, axis=0, initial=-np.inf)) - levels[-1]
    return [int(column) for column in np.flatnonzero(losses > thresholds)]


def _level_left(values: Array, threshold: float) -> Segment | None:
    """Gives the best earlier level that the last nights lie clearly below."""
    lasting = [
        segment for segment in segments(values[:-1], threshold) if segment.nights > 1 or segment.start == 0
    ]
    for segment in sorted(lasting, key=lambda segment: -segment.level):
        losses = segment.level - values[max(segment.end, len(values) - RECENT) :]
        needed = threshold * (ALONE if segment.nights == 1 else 1)
        if losses[-1] > ALONE * threshold or (losses[-1] > needed and np.sum(losses > needed) >= 2):
            return segment
    return None
