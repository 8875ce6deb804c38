"""Chooses a few cases of one operation that differ from each other, and sizes the tiny ones up."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from ...measure.adapter import Spare
from ...record import Cell
from .listing import Case

LARGEST_BYTES = 2**30  # a larger case is never run: both arms and the reference would hold it at once
LAUNCH_MARK = {"mostly": "launch"}
_FLOPS_A_BYTE = 20  # that take about as long as moving it
_RESIZES_TRIED = 3  # beyond those that are wanted
_SHAPE = re.compile(r"\d+(x\d+)+|\d{2,}")


@dataclass(frozen=True)
class Scale:
    """The work that suits a device, in bytes."""

    tiny: float  # below this, a time is mostly that of the launch
    best: float
    large: float  # above this, a case takes too long for a pull request
    model_size: str  # a row's length and a count of rows


GPU = Scale(tiny=2**20, best=2**25, large=2**29, model_size="4096x512")
CPU = Scale(tiny=2**16, best=2**20, large=2**25, model_size="4096x16")


def cases_to_time(
    cases: Sequence[Case], count: int, scale: Scale, works: Callable[[Cell], bool]
) -> list[Cell]:
    """`works` tries a resized case on base."""
    fitting = [case for case in cases if scale.tiny <= _work(case) <= scale.large]
    fitting.sort(key=lambda case: (not case.ordinary, not case.perf, abs(math.log(_work(case) / scale.best))))
    tiny = [case for case in cases if _work(case) < scale.tiny]
    tiny.sort(key=lambda case: (not case.ordinary, -_work(case)))
    # A model's usual node comes first, even if only a resized case is like it.
    ordinary_is_tiny = bool(tiny) and tiny[0].ordinary and not (fitting and fitting[0].ordinary)
    chosen = [case.cell for case in islice(_varied(fitting), max(count - ordinary_is_tiny, 0))]
    for case in islice(_varied(tiny), count - len(chosen) + _RESIZES_TRIED):
        resized = Cell(case.cell.op, case.cell.params | {"resized": scale.model_size})
        if len(chosen) < count and works(resized):
            chosen.append(resized)
    chosen += [case.cell for case in islice(_varied(fitting), count) if case.cell not in chosen]
    if chosen or not count:
        return chosen[:count]
    if len(tiny) < len(cases):
        return [min((case for case in cases if _work(case) > scale.large), key=_work).cell]
    return [Cell(case.cell.op, case.cell.params | LAUNCH_MARK) for case in tiny[:1]]


def cases_to_check(cases: Sequence[Case], count: int, scale: Scale) -> list[Cell]:
    if count >= len(cases):
        return [case.cell for case in cases]
    quick = [case for case in cases if _work(case) <= scale.best] or [min(cases, key=_work)]
    return [case.cell for case in islice(_varied(quick), count)]


def spares(cases: Iterable[Case], scale: Scale) -> list[Spare]:
    """Gives the cases that could be timed, those of the best size first. A tiny one is better resized."""
    runnable = [case for case in cases if case.runs and 0 < _work(case) <= scale.large]
    runnable.sort(key=lambda case: abs(math.log(_work(case) / scale.best)))
    marks = ({"resized": scale.model_size}, LAUNCH_MARK)
    return [
        Spare(case.cell, [Cell(case.cell.op, case.cell.params | mark) for mark in marks])
        if _work(case) < scale.tiny
        else Spare(case.cell)
        for case in runnable
    ]


def _work(case: Case) -> float:
    return max(case.bytes, case.flops / _FLOPS_A_BYTE)


def _varied(cases: Sequence[Case]) -> Iterator[Case]:
    """Gives the first case, and then always the one that adds the most that is new. Ties keep their order."""
    left = [(case, _traits(case)) for case in cases]
    seen: set[tuple[str, str]] = set()
    while left:
        gains = [sum(weight for trait, weight in traits.items() if trait not in seen) for _, traits in left]
        case, traits = left.pop(gains.index(max(gains)) if seen else 0)
        seen.update(traits, [("op", case.cell.op)])
        yield case


def _traits(case: Case) -> dict[tuple[str, str], int]:
    """A type or a flag chooses the kernel, so it weighs more than a size."""
    return {(key, value): 1 if _SHAPE.fullmatch(value) else 4 for key, value in case.cell.params.items()}
