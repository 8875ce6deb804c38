"""Finds the curves of a run: shapes that differ only along a swept or long axis."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ..judge.results import Judgement
from ..record import Cell, Sweep
from .hooks import report_hooks
from .shapes import FINDINGS, Shape, SuiteShapes, shapes_of

_LONG_FROM = 4  # values
_LONG_IN_A_NAME = 3  # such an axis costs minutes a value
_NUMBER = re.compile(r"-?\d{1,15}(\.\d{1,9})?")
_AXES_IN_NAMES = ("prompt", "depth")


@dataclass(frozen=True)
class Curve:
    title: str
    axis: str
    points: Mapping[float, Shape]  # in order
    unit: str
    threshold_pct: float
    is_swept: bool

    @property
    def worst(self) -> Shape:
        return min(self.points.values(), key=lambda shape: (shape.status not in FINDINGS, shape.badness))

    @property
    def has_findings(self) -> bool:
        return self.worst.status in FINDINGS


def curves_of(judgement: Judgement) -> list[Curve]:
    """Gives those that matter most first: by their findings, and then sweeps before the rest."""
    curves: list[Curve] = []
    for runner in judgement.runners:
        prefix = f"{runner.name}, " if len(judgement.runners) > 1 else ""
        for suite in runner.suites:
            if suite.cells or suite.sweeps:
                curves += _of_a_suite(shapes_of(suite), prefix)
    drawable = [
        curve for curve in curves if sum(each.faster_pct is not None for each in curve.points.values()) > 1
    ]
    return sorted(
        drawable,
        key=lambda curve: (0, *curve.worst.badness) if curve.has_findings else (1, not curve.is_swept, 0),
    )


def swept_curve(suite: SuiteShapes, sweep: Sweep, title: str) -> Curve:
    return Curve(
        title,
        sweep.axis,
        dict(suite.along(sweep).items()),
        suite.unit,
        suite.threshold_pct,
        is_swept=True,
    )


def _of_a_suite(suite: SuiteShapes, prefix: str) -> Iterator[Curve]:
    swept = set()
    for sweep in suite.sweeps:
        curve = swept_curve(suite, sweep, f"{prefix}{suite.name}: {sweep.line}")
        swept |= {shape.cell for shape in curve.points.values()}
        yield curve
    lines: dict[tuple[Cell, str], dict[float, Shape]] = defaultdict(dict)
    for shape in suite.shapes if suite.shares_axes else ():
        cell = report_hooks().with_axes(suite.kind, shape.cell, _AXES_IN_NAMES)
        for axis, value in cell.params.items() if shape.cell not in swept else ():
            if _NUMBER.fullmatch(value):
                others = {key: other for key, other in cell.params.items() if key != axis}
                lines[Cell(cell.op, others), axis][float(value) if "." in value else int(value)] = shape
    for (line, axis), points in lines.items():
        if len(points) >= (_LONG_IN_A_NAME if suite.unit == "t/s" else _LONG_FROM):
            title = f"{prefix}{suite.name}: {line}"
            yield Curve(title, axis, dict(sorted(points.items())), suite.unit, suite.threshold_pct, False)
