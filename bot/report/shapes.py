"""A suite as its maps and charts show it: each shape with the judge's word on it."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from ..judge.results import CellResult, CheckResult, SuiteResult
from ..judge.suites import screened_points
from ..record import Cell, Sweep
from . import figures
from .headline import fault_word
from .hooks import report_hooks

# The worst first. `checked`: its result is right, and it is not timed.
Status = Literal[
    "broken",
    "slower",
    "unmeasured",
    "undecided",
    "faster",
    "removed",
    "added",
    "same",
    "screened",
    "muted",
    "checked",
]
STATUSES: tuple[Status, ...] = get_args(Status)
FINDINGS: tuple[Status, ...] = ("broken", "slower", "faster")
_MARKS = {"slower": "▼ ", "faster": "▲ "}
_WITHOUT_A_FIGURE = {"added": "new", "removed": "removed", "checked": "✓"}


@dataclass(frozen=True, slots=True)
class Shape:
    cell: Cell
    status: Status
    faster_pct: float | None = None
    interval_pct: tuple[float, float] | None = None
    base: float | None = None
    head: float | None = None
    fault: str = ""  # a word, such as "wrong"
    detail: str = ""

    @property
    def badness(self) -> tuple[int, float]:
        """A key to sort by, the worst first."""
        return STATUSES.index(self.status), -figures.factor(self.faster_pct or 0)

    @property
    def entry(self) -> str:
        """What fits in a square."""
        if self.status == "broken":
            return f"✖ {self.fault or 'broken'}"
        if self.faster_pct is None:
            return _WITHOUT_A_FIGURE.get(self.status, "–")
        is_large = figures.size_of(self.faster_pct).endswith("×")
        figure = (
            figures.size_of(self.faster_pct)
            if is_large and self.status in _MARKS
            else figures.signed(self.faster_pct)
        )
        return f"{_MARKS.get(self.status, '')}{figure}{' ?' if self.status == 'undecided' else ''}"

    def sentence(self, unit: str) -> str:
        if self.faster_pct is None:
            return ": ".join(filter(None, [self.status, self.detail]))
        facts = [f"{self.status}: {figures.change_of(self.faster_pct)}"]
        facts += [f"({figures.interval(self.interval_pct)})"] if self.interval_pct else []
        if self.base and self.head:
            facts += [f"· {figures.amount(self.base)} → {figures.amount(self.head)} {figures.unit(unit)}"]
        return " ".join(facts)


@dataclass
class SuiteShapes:
    name: str
    shapes: list[Shape]
    kind: str = ""
    unit: str = "us"
    threshold_pct: float = 0
    table_rows: str = ""
    table_columns: str = ""
    shares_axes: bool = True
    sweeps: list[Sweep] = field(default_factory=list)
    mean: Shape | None = None

    def along(self, sweep: Sweep) -> dict[int, Shape]:
        """Gives the shapes of a swept line by their values, in order."""
        found = {}
        for shape in self.shapes:
            value = shape.cell.params.get(sweep.axis, "")
            if (
                value.isdecimal()
                and sweep.first <= int(value) <= sweep.last
                and shape.cell == sweep.cell_at(int(value))
            ):
                found[int(value)] = shape
        return dict(sorted(found.items()))


def shapes_of(suite: SuiteResult) -> SuiteShapes:
    results = {result.cell: result for result in (*suite.cells, *screened_points(suite))}
    mean = suite.mean and CellResult(Cell("geometric mean", {}), suite.mean, suite.threshold_pct)
    return SuiteShapes(
        suite.name,
        [_shape(check, results.get(check.cell)) for check in suite.checks],
        suite.kind,
        suite.unit,
        suite.threshold_pct,
        suite.table_rows,
        suite.table_columns,
        report_hooks().shares_axes(suite),
        [result.sweep for result in suite.sweeps],
        _timed(mean) if mean and len(suite.cells) > 1 else None,
    )


def _shape(check: CheckResult, result: CellResult | None) -> Shape:
    if check.status == "broken" and not check.muted:
        return Shape(check.cell, "broken", fault=fault_word(check), detail=check.detail or fault_word(check))
    if result:
        return _timed(result)
    if check.status in ("shared", "flaky", "undecided") and not check.muted:
        return Shape(check.cell, "unmeasured", detail=f"it fails on base too. {check.detail}")
    return Shape(check.cell, "checked")


def _timed(result: CellResult) -> Shape:
    change = result.change
    status: Status = "undecided" if change.verdict == "inconclusive" else change.verdict
    status = "muted" if result.muted else "screened" if change.screened else status
    detail = result.muted or change.reason
    return Shape(
        result.cell, status, change.faster_pct, change.interval_pct, result.base, result.head, "", detail
    )
