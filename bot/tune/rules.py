"""Fits rules to the standings, from the simplest up to the first that is as good as the best everywhere."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from ..build.sources import BASE
from ..record import Cell
from ..record.cells import as_range
from .standings import Field, Shape, Standings

Form = Literal["one value", "by type", "by type and width", "by every parameter"]
_FORMS: tuple[Form, ...] = ("one value", "by type", "by type and width", "by every parameter")
Where = dict[str, list[str]]


@dataclass(frozen=True)
class Line:
    where: Where  # as a grid, in which `op` is an axis and `49..128` a range
    candidate: str

    def holds(self, cell: Cell) -> bool:
        own = cell.params | {"op": cell.op}
        return all(
            any(_is_in(own.get(axis, ""), each) for each in values) for axis, values in self.where.items()
        )


@dataclass(frozen=True)
class Rule:
    form: Form
    lines: list[Line]  # the first that holds decides; where none does, base stays

    def line_for(self, cell: Cell) -> Line | None:
        return next((line for line in self.lines if line.holds(cell)), None)

    def choice(self, cell: Cell) -> str:
        line = self.line_for(cell)
        return line.candidate if line else BASE

    def worst_shape(self, standings: Standings) -> Shape:
        """Gives its largest loss against base, or without one, where it gives up the most."""

        def badness(shape: Shape) -> tuple[bool, float]:
            own, name = standings[shape], self.choice(shape.cell)
            return (True, -own.gains[name].pct) if own.loses(name) else (False, own.shortfall(name))

        return max(standings, key=badness)


def fit_rules(standings: Standings, cautious: bool = False) -> list[Rule]:
    """Gives the simpler rules and then the one to propose; none if base is nowhere beaten.

    A range begins just above the last width that went another way, or if `cautious`, at its own first.
    """
    if all(own.best == BASE for own in standings.values()):
        return []
    rules: list[Rule] = []
    for form in _FORMS:
        rule = Rule(form, _merged(list(_lines(standings, form, cautious))))
        if rule.lines and all(rule.lines != simpler.lines for simpler in rules):
            rules.append(rule)
        if rule.lines and _suffices(rule, standings):
            break
    return rules


def _is_in(value: str, wanted: str) -> bool:
    numbers = as_range(wanted)
    return value.isdecimal() and int(value) in numbers if numbers else value == wanted


def _suffices(rule: Rule, standings: Standings) -> bool:
    choices = [(own, rule.choice(shape.cell)) for shape, own in standings.items()]
    gains_on_average = sum(own.gains[name].log for own, name in choices if name in own.gains) > 0
    return gains_on_average and all(name in own.as_good_as_the_best() for own, name in choices)


def _lines(standings: Standings, form: Form, cautious: bool) -> Iterator[Line]:
    varying = _varying_axes(standings)
    groups: dict[tuple[str, tuple[tuple[str, str], ...]], Standings] = defaultdict(dict)
    for shape, own in standings.items():
        width = own.axes.width if form not in ("one value", "by type") else ""
        params = {"op": shape.cell.op} | shape.cell.params
        if form == "by every parameter":
            keys = [key for key in params if key != width]
        else:
            keys = [] if form == "one value" else ["op", own.axes.kind]
        fixed = tuple((key, params[key]) for key in keys if key in varying[shape.cell.op])
        groups[width, fixed][shape] = own
    for (width, fixed), group in sorted(groups.items(), key=lambda item: -len(item[0][1])):
        where = {key: [value] for key, value in fixed}
        if width:
            yield from _ranges(group, where, width, cautious)
        elif (choice := _one_for_all(list(group.values()), may_keep_base=form != "one value")) != BASE:
            yield Line(where, choice)


def _varying_axes(standings: Standings) -> dict[str, set[str]]:
    """Gives for each operation the axes that a rule must name. One that never varies need not be."""
    seen: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for shape in standings:
        for key, value in shape.cell.params.items():
            seen[shape.cell.op][key].add(value)
    several = {"op"} if len(seen) > 1 else set()
    return {
        op: several | {key for key, values in axes.items() if len(values) > 1} for op, axes in seen.items()
    }


def _good_for_all(fields: Sequence[Field]) -> list[str]:
    first, *rest = (own.as_good_as_the_best() for own in fields)
    return [name for name in first if all(name in good for good in rest)]


def _total(fields: Sequence[Field], name: str) -> float:
    return sum(own.gains[name].log for own in fields)


def _one_for_all(fields: Sequence[Field], may_keep_base: bool = True) -> str:
    good = _good_for_all(fields)
    if BASE in good:
        return BASE
    known = [name for name in fields[0].gains if all(name in own.gains for own in fields)]
    winners = [name for name in known if any(own.beats_base(name) for own in fields)]
    possible = (
        [name for name in good if name in winners] or good or [*winners, *([BASE] if may_keep_base else [])]
    )
    return max(possible, key=lambda name: _total(fields, name), default=BASE)


def _ranges(group: Standings, where: Where, axis: str, cautious: bool) -> Iterator[Line]:
    by_width: dict[int, list[Field]] = defaultdict(list)
    for shape, own in group.items():
        by_width[int(shape.cell.params[axis])].append(own)
    widths = sorted(by_width)
    columns = [by_width[width] for width in widths]
    choices = _with_fewest_changes(columns)
    for name, run in itertools.groupby(range(len(widths)), choices.__getitem__):
        needed = [place for place in run if BASE not in _good_for_all(columns[place])]
        if name == BASE or not needed:
            continue
        start, end = needed[0], needed[-1]
        first = widths[start] if cautious or start == 0 else widths[start - 1] + 1
        span = str(first) if first == widths[end] else f"{first}..{widths[end]}"
        is_whole = (start, end) == (0, len(widths) - 1) and not cautious
        yield Line(where if is_whole else where | {axis: [span]}, name)


def _with_fewest_changes(columns: Sequence[Sequence[Field]]) -> list[str]:
    """Gives a choice for each width. Of the ways with the fewest changes, it takes the fastest."""
    ways: dict[str, tuple[int, float, list[str]]] = {"": (0, 0, [])}  # by last choice: changes, loss, choices
    for fields in columns:
        longer = {}
        for name in _good_for_all(fields) or [_one_for_all(fields)]:
            changes, loss, choices = min(
                (count + (last != name), loss, choices) for last, (count, loss, choices) in ways.items()
            )
            longer[name] = (changes, loss - _total(fields, name), [*choices, name])
        ways = longer
    return min(ways.values())[2]


def _merged(lines: Sequence[Line]) -> list[Line]:
    """Joins lines that differ only in the value of one axis."""
    merged: list[Line] = []
    for line in lines:
        for place, earlier in enumerate(merged):
            if earlier.candidate == line.candidate and (axis := _only_difference(earlier.where, line.where)):
                merged[place] = Line(
                    earlier.where | {axis: earlier.where[axis] + line.where[axis]}, line.candidate
                )
                break
        else:
            merged.append(line)
    return merged


def _only_difference(one: Mapping[str, list[str]], other: Mapping[str, list[str]]) -> str:
    differing = [axis for axis in one if one[axis] != other.get(axis)]
    return differing[0] if one.keys() == other.keys() and len(differing) == 1 else ""
