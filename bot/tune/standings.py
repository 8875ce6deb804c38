"""What the screening has shown of each candidate in each cell. These figures choose, and prove nothing."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ..build.sources import BASE
from ..judge.results import CellResult, Judgement, SuiteResult
from ..record import Cell
from ..report.hooks import report_hooks


@dataclass(frozen=True)
class Shape:
    suite: str
    cell: Cell


@dataclass(frozen=True)
class Axes:
    """The parameters by which a rule divides an operation's cells. Each may be empty."""

    kind: str = ""  # such as the weights' type
    width: str = ""  # its values are whole numbers


@dataclass(frozen=True)
class Gain:
    """Over base, in percent."""

    pct: float = 0
    margin: float = 0  # half of its interval

    @property
    def log(self) -> float:
        return math.log(max(1 + self.pct / 100, 1e-9))


@dataclass
class Field:
    """The candidates in one cell, base among them."""

    axes: Axes
    threshold_pct: float
    gains: dict[str, Gain] = field(default_factory=lambda: {BASE: Gain()})
    is_reached: bool = False  # by what is varied, as far as a trace can tell

    def beats_base(self, name: str) -> bool:
        gain = self.gains.get(name, Gain())
        return gain.pct > max(self.threshold_pct, gain.margin)

    def loses(self, name: str) -> bool:
        return self.gains.get(name, Gain()).pct < -self.threshold_pct

    @property
    def best(self) -> str:
        return max(filter(self.beats_base, self.gains), key=lambda name: self.gains[name].pct, default=BASE)

    def shortfall(self, name: str) -> float:
        """Gives how much faster the best is, in percent."""
        return math.expm1(self.gains[self.best].log - self.gains.get(name, Gain()).log) * 100

    def as_good_as_the_best(self) -> list[str]:
        best = self.gains[self.best]
        return [
            name
            for name, gain in self.gains.items()
            if not self.loses(name)
            and (name != BASE or self.best == BASE)
            and (
                self.shortfall(name) <= self.threshold_pct
                or best.pct - gain.pct <= math.hypot(best.margin, gain.margin)
            )
        ]


Standings = dict[Shape, Field]


def enter(standings: Standings, candidate: str, judgement: Judgement) -> None:
    """Adds a candidate's figures, in place of any that it had in the same cells."""
    for suite in judgement.suites:
        for result, axes in _with_axes(suite):
            change = result.change
            if change.faster_pct is None or result.muted or result.found:
                continue
            own = standings.setdefault(Shape(suite.name, result.cell), Field(axes, result.threshold_pct))
            low, high = change.interval_pct or (-math.inf, math.inf)
            own.gains[candidate] = Gain() if change.screened else Gain(change.faster_pct, (high - low) / 2)
            own.is_reached |= not change.screened


def withdraw(standings: Standings, candidate: str) -> None:
    for own in standings.values():
        own.gains.pop(candidate, None)


def _with_axes(suite: SuiteResult) -> Iterator[tuple[CellResult, Axes]]:
    families: dict[tuple[str, ...], list[CellResult]] = defaultdict(list)
    for result in suite.cells:
        families[result.cell.op, *sorted(result.cell.params)].append(result)
    for family in families.values():
        axes = _axes_of([result.cell.params for result in family], suite)
        yield from ((result, axes) for result in family)


def _axes_of(family: Sequence[Mapping[str, str]], suite: SuiteResult) -> Axes:
    """Takes those of the suite's table; otherwise the plugin's usual ones, and then whatever varies."""
    hooks = report_hooks()
    keys = list(family[0])
    varying = [key for key in keys if len({params[key] for params in family}) > 1]
    numbers = [key for key in keys if all(params[key].isdecimal() for params in family)]
    widths = [suite.table_columns, hooks.column_axis, *reversed(varying)]
    width = next((key for key in widths if key in numbers and key in varying), "")
    words = [key for key in varying if key not in numbers]
    kinds = [suite.table_rows, *filter(hooks.is_row_axis, keys), *words, *varying]
    return Axes(next((key for key in kinds if key in keys and key != width), ""), width)
