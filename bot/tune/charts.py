"""Draws a tuning: a line for each candidate, along the width."""

from collections import defaultdict
from collections.abc import Sequence

from ..record import Cell
from ..report.charts import MOST_CHARTS, WIDTH, Chart, plain, threshold_lines, x_axis
from .record import ShapeResult, Tuning

_MOST_LINES = 8


def tuning_charts(tuning: Tuning) -> list[Chart]:
    """Gives those with the largest gains first."""
    lines: dict[str, list[ShapeResult]] = defaultdict(list)
    for runner in tuning.runners:
        prefix = f"{runner.runner}, " if len(tuning.runners) > 1 else ""
        for shape in (shape for shape in runner.shapes if shape.is_reached and shape.axes.width):
            others = {key: value for key, value in shape.cell.params.items() if key != shape.axes.width}
            lines[f"{prefix}{shape.suite}: {Cell(shape.cell.op, others)}"].append(shape)
    drawable = [title for title, shapes in lines.items() if sum(bool(each.estimates) for each in shapes) > 1]
    drawable.sort(
        key=lambda title: -max(each.figure.faster_pct if each.figure else 0 for each in lines[title])
    )
    return [_chart(title, lines[title]) for title in drawable[:MOST_CHARTS]]


def _chart(title: str, shapes: Sequence[ShapeResult]) -> Chart:
    axis = shapes[0].axes.width
    widths = [int(shape.cell.params[axis]) for shape in shapes]
    best_of: dict[str, float] = {}
    for shape in shapes:
        best_of |= {label: max(pct, best_of.get(label, pct)) for label, pct in shape.estimates.items()}
    labels = sorted(best_of, key=lambda label: -best_of[label])[:_MOST_LINES]
    screened, confirmed = [], []
    for width, shape in zip(widths, shapes, strict=True):
        screened += [
            {"x": width, "candidate": plain(label, 40), "pct": pct}
            for label, pct in shape.estimates.items()
            if label in labels
        ]
        if shape.figure:
            low, high = shape.figure.interval_pct or (None, None)
            confirmed.append({"x": width, "pct": shape.figure.faster_pct, "low": low, "high": high})
    x = x_axis(axis, is_swept=len(shapes) > 2 * _MOST_LINES)
    y = {"field": "pct", "type": "quantitative", "title": "% faster than base"}
    colour = {"field": "candidate", "legend": {"orient": "bottom", "title": None, "columns": 4}}
    layers = [
        threshold_lines(shapes[0].threshold_pct),
        {
            "data": {"values": screened},
            "mark": {"type": "line", "point": True},
            "encoding": {"x": x, "y": y, "color": colour},
        },
        {"mark": "rule", "encoding": {"x": x, "y": y | {"field": "low"}, "y2": {"field": "high"}}},
        {
            "mark": {"type": "point", "shape": "diamond", "color": "black", "size": 80},
            "encoding": {"x": x, "y": y},
        },
    ]
    subtitle = "Lines: the screening's estimates. Diamonds: the rule, on fresh launches."
    heading = {"text": plain(title), "subtitle": subtitle, "anchor": "start", "fontSize": 13}
    spec = {"title": heading, "width": WIDTH, "height": 240, "data": {"values": confirmed}, "layer": layers}
    return Chart(f"{title} by {axis}", spec)
