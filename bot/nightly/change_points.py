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


@dataclass(frozen=True, slots=True)
class Drop:
    """Series that are lower now than on one earlier night."""

    night: int
    columns: list[int]


def noise_of(values: Array) -> float:
    """From the differences of neighbours, which a step does not inflate."""
    return _MAD_TO_SIGMA * float(np.median(np.abs(np.diff(values)))) / math.sqrt(2) if len(values) > 1 else 0


def segments(values: Array, threshold: float) -> list[Segment]:
    """By PELT, for a series without gaps."""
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
    """Where a level of two nights or more begins, and how far it lies from the last one reported."""
    levels = [each for each in segments(values, threshold) if each.end - each.start > 1]
    changes, held = [], levels[0].level if levels else 0
    for segment in levels[1:]:
        if abs(segment.level - held) > threshold:
            changes.append((segment.start, segment.level - held))
            held = segment.level
    return changes


def drops(levels: Array, thresholds: Array) -> list[Drop]:
    """The series (columns) that ended below their best earlier level, largest drop first.

    Each group comes with the night that was most typical of that level, for a fresh run to compare with.
    """
    by_end: dict[int, dict[int, tuple[float, Array]]] = defaultdict(dict)
    for column in _worth_a_look(levels, thresholds):
        nights = np.flatnonzero(~np.isnan(levels[:, column]))
        values = levels[nights, column]
        if best := _level_left(values, float(thresholds[column])):
            distance = np.full(len(levels), np.inf)
            chosen = slice(max(best.start, best.end - _NIGHTS_TO_CHOOSE_FROM), best.end)
            distance[nights[chosen]] = np.abs(values[chosen] - best.level)
            by_end[nights[best.end - 1]][column] = (best.level - values[-1], distance)
    groups = sorted(by_end.values(), key=lambda group: -max(size for size, _ in group.values()))
    return [
        Drop(_latest_least([distance for _, distance in group.values()]), list(group)) for group in groups
    ]


def _latest_least(distances: list[Array]) -> int:
    total = np.sum(distances, axis=0)
    return len(total) - 1 - int(np.argmin(total[::-1]))


def _worth_a_look(levels: Array, thresholds: Array) -> list[int]:
    """A cheap sieve: low tonight, against the first value or the best two nights running."""
    first = levels[np.argmax(~np.isnan(levels), axis=0), np.arange(levels.shape[1])]
    pairs = np.minimum(levels[:-2], levels[1:-1])
    losses = np.fmax(first, np.fmax.reduce(pairs, axis=0, initial=-np.inf)) - levels[-1]
    return [int(column) for column in np.flatnonzero(losses > thresholds)]


def _level_left(values: Array, threshold: float) -> Segment | None:
    found = segments(values[:-1], threshold)
    lasting = [each for each in found if each.end - each.start > 1 or each.start == 0]
    for segment in sorted(lasting, key=lambda each: -each.level):
        losses = segment.level - values[max(segment.end, len(values) - RECENT) :]
        needed = threshold * (ALONE if segment.end - segment.start == 1 else 1)
        if losses[-1] > ALONE * threshold or (losses[-1] > needed and np.sum(losses > needed) >= 2):
            return segment
    return None
