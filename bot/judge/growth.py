"""Whether head needs more memory or time to load, or is less accurate. It never sets a verdict."""

import statistics
from collections.abc import Iterator, Sequence
from typing import get_args

from ..record import ARMS, WORKING, Cell, Launch, Method, Pair
from .results import Cost, Growth

_COSTS: tuple[Cost, ...] = get_args(Cost)
_SEVERAL_TIMES = 3


def typical_costs(launches: Sequence[Launch], method: Method) -> dict[Cost, Pair[float]]:
    """Gives each arm's median of every cost that both arms measured."""
    costs = {}
    for cost in _COSTS:
        figures = _figures(launches, cost, method)
        if figures.base:
            costs[cost] = _medians(figures)
    return costs


def find_growth(cell: Cell, launches: Sequence[Launch], method: Method) -> Iterator[Growth]:
    """Gives each cost whose lowest figure on head is clearly above the highest on base."""
    for cost in _COSTS:
        figures = _figures(launches, cost, method)
        if len(figures.base) >= method.growth_launches and _lie_apart(figures, cost, method):
            typical = _medians(figures)
            yield Growth(cell, cost, typical.base, typical.head)
    yield from _grown_error(cell, launches)


def _grown_error(cell: Cell, launches: Sequence[Launch]) -> Iterator[Growth]:
    """Finds an error that is several times base's in every launch, and still within its limit."""
    passed = [each for each in launches if each.base.outcome == each.head.outcome == "pass"]
    rounding = max((launch.base.rounding or 0 for launch in passed), default=0)
    base, head = ([launch[arm].error or 0 for launch in passed] for arm in ARMS)
    if rounding and min(head) > _SEVERAL_TIMES * max(*base, rounding):
        yield Growth(cell, "error", statistics.median(base), statistics.median(head))


def memory_in_doubt(launches: Sequence[Launch], method: Method) -> bool:
    """Whether the memory seems to have grown, in too few launches to say so."""
    figures = _figures(launches, "memory_bytes", method)
    return 0 < len(figures.base) < method.growth_launches and _lie_apart(figures, "memory_bytes", method)


def _figures(launches: Sequence[Launch], cost: Cost, method: Method) -> Pair[list[float]]:
    """Gives the figures up to the first look. Later, a tool's process runs fewer tests, and needs less."""
    figures: Pair[list[float]] = Pair([], [])
    for launch in launches:
        base, head = getattr(launch.base, cost), getattr(launch.head, cost)
        both_ran = launch.base.outcome in WORKING and launch.head.outcome in WORKING
        if both_ran and base is not None and head is not None and len(figures.base) < method.looks[0]:
            figures.base.append(base)
            figures.head.append(head)
    return figures


def _lie_apart(figures: Pair[list[float]], cost: Cost, method: Method) -> bool:
    highest = max(figures.base)
    if cost == "load_seconds":
        margin = max(method.load_floor_seconds, method.load_share * highest)
    else:
        margin = max(method.memory_floor_bytes, method.memory_share * highest)
    return min(figures.head) - highest > margin


def _medians(figures: Pair[list[float]]) -> Pair[float]:
    base, head = statistics.median(figures.base), statistics.median(figures.head)
    # A time to load is what remains of a longer time, so it can be negative. The difference still holds.
    lift = -min(base, head, 0)
    return Pair(base + lift, head + lift)
