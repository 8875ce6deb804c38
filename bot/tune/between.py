"""Chooses shapes that the screening has not seen, between the widths by which a rule was chosen."""

import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Mapping

from ..record import Cell
from .rules import Rule
from .standings import Shape, Standings

_GAPS_FOR_ONE = 4
_MOST_INSIDE = 4  # of one row, beside those at a range's beginning


def shapes_between(standings: Standings, rule: Rule, suites: Collection[str]) -> dict[Shape, Shape]:
    """Gives each new shape that the rule holds, with a screened one beside it. Only these suites take any."""
    rows: dict[tuple[Shape, str], list[int]] = defaultdict(list)
    for shape, own in standings.items():
        if own.axes.width and own.is_reached and shape.suite in suites:
            rows[_at(shape, own.axes.width, 0), own.axes.width].append(int(shape.cell.params[own.axes.width]))
    found = {}
    for (row, axis), widths in rows.items():
        step = math.gcd(*widths)
        at_edges, inside = [], []
        for low, high in itertools.pairwise(sorted(widths)):
            middle = (low + high) // 2
            middle = middle // step * step if high - low > step else middle
            if rule.choice(_at(row, axis, low).cell) != rule.choice(_at(row, axis, high).cell):
                at_edges += [(width, high) for width in (low + 1, middle) if low < width < high]
            elif low < middle:
                inside.append((middle, high))
        inside = [pair for pair in inside if rule.line_for(_at(row, axis, pair[0]).cell)]
        stride = max(math.ceil(len(inside) / _MOST_INSIDE), min(len(inside), _GAPS_FOR_ONE), 1)
        chosen = at_edges + inside[stride // 2 :: stride]
        values = {width: rule.choice(_at(row, axis, width).cell) for width in (*widths, *dict(chosen))}
        for width, neighbour in chosen + _ragged(widths, values):
            if rule.line_for(_at(row, axis, width).cell):
                found[_at(row, axis, width)] = _at(row, axis, neighbour)
    return found


def _ragged(screened: Collection[int], values: Mapping[int, str]) -> list[tuple[int, int]]:
    """Gives an odd width for each value that has only even ones, and so has never met a tile's remainder."""
    found = []
    for value in dict.fromkeys(values.values()):
        own = [width for width in screened if values[width] == value]
        has_an_odd_one = any(width % 2 for width in values if values[width] == value)
        if len(own) > 1 and not has_an_odd_one:
            found.append((max(own) - 1, max(own)))
    return found


def _at(shape: Shape, axis: str, width: int) -> Shape:
    return Shape(shape.suite, Cell(shape.cell.op, shape.cell.params | {axis: str(width)}))
