"""Draws charts with Vega-Lite. vl-convert does that without a browser."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..record.storage import write_atomically
from . import figures
from .curves import Curve

Spec = dict[str, Any]
CHARTS_FOLDER = "charts"
MOST_CHARTS = 12
WIDTH = 560
GREY, BLUE, ORANGE, RED = "#7b8591", "#2b7bd6", "#e06c0a", "#d1242f"
_STATUS_COLOURS = {"slower": ORANGE, "faster": BLUE, "broken": RED}
_LOGARITHMIC_FROM = 30  # times from the lowest value to the highest
_OWN_FILE = re.compile(r"\d\d-[\w.-]*\.(svg|png)")


@dataclass(frozen=True)
class Chart:
    title: str
    spec: Spec

    def svg(self) -> str:
        import vl_convert  # which takes half a second to start

        return vl_convert.vegalite_to_svg(self.spec, allowed_base_urls=[])


def save_charts(charts: Sequence[Chart], out: Path) -> None:
    """Writes each as SVG and PNG, in place of an earlier run's."""
    folder = out / CHARTS_FOLDER
    for earlier in folder.glob("*"):
        if _OWN_FILE.fullmatch(earlier.name):
            earlier.unlink()
    for number, chart in enumerate(charts, start=1):
        import vl_convert

        folder.mkdir(exist_ok=True)
        name = f"{number:02}-{re.sub(r'[^A-Za-z0-9_.]+', '-', chart.title)[:80].strip('-')}"
        svg = chart.svg()
        write_atomically(folder / f"{name}.svg", svg.encode())
        write_atomically(folder / f"{name}.png", vl_convert.svg_to_png(svg, scale=2))


def plain(text: str, most: int = 90) -> str:
    """SVG cannot hold control characters."""
    return figures.shortened("".join(each if each.isprintable() else " " for each in text), most)


def x_axis(name: str, is_swept: bool) -> Spec:
    """Listed values are spaced evenly, since they often double."""
    if is_swept:
        scale = {"zero": False, "nice": False}
        return {"field": "x", "type": "quantitative", "title": plain(name), "scale": scale}
    axis = {"labelAngle": 0, "labelOverlap": True}
    return {
        "field": "x",
        "type": "ordinal",
        "title": plain(name),
        "axis": axis,
        "scale": {"type": "point", "padding": 0.2},
    }


def threshold_lines(threshold_pct: float) -> Spec:
    return {
        "data": {"values": [{"pct": -threshold_pct}, {"pct": threshold_pct}]},
        "mark": {"type": "rule", "strokeDash": [3, 3], "color": GREY, "aria": False},
        "encoding": {"y": {"field": "pct", "type": "quantitative"}},
    }


def chart_of(curve: Curve) -> Chart:
    """Both arms, with the change and its interval beneath."""
    values = []
    for x, shape in curve.points.items():
        low, high = shape.interval_pct or (None, None)
        numbers = {"base": shape.base, "head": shape.head, "pct": shape.faster_pct, "low": low, "high": high}
        rounded = {name: None if value is None else float(f"{value:.5g}") for name, value in numbers.items()}
        values.append(
            {"x": x, "status": shape.status, "says": plain(shape.sentence(curve.unit), 150), **rounded}
        )
    x_of_both = x_axis(curve.axis, curve.is_swept)
    spec = {
        "title": {"text": plain(curve.title), "anchor": "start", "fontSize": 13, "limit": WIDTH},
        "data": {"values": values},
        "vconcat": [_arms(curve, x_of_both), _change(curve, x_of_both)],
        "resolve": {"scale": {"x": "shared", "color": "independent"}},
        "spacing": 8,
    }
    return Chart(f"{curve.title} by {curve.axis}", spec)


def _arms(curve: Curve, x: Spec) -> Spec:
    measured = [value for shape in curve.points.values() for value in (shape.base, shape.head) if value]
    is_wide = bool(measured) and max(measured) > _LOGARITHMIC_FROM * min(measured)
    scale = {"type": "log", "nice": False} if is_wide else {}
    legend = {"orient": "top", "title": None, "offset": 4}
    return {
        "width": WIDTH,
        "height": 170,
        "transform": [{"fold": ["base", "head"], "as": ["arm", "value"]}],
        "mark": {"type": "line", "point": {"size": 10 if curve.is_swept else 35}, "strokeWidth": 1.5},
        "encoding": {
            "x": x | {"title": None},
            "y": {
                "field": "value",
                "type": "quantitative",
                "title": plain(figures.unit(curve.unit)),
                "scale": scale,
            },
            "color": {
                "field": "arm",
                "scale": {"domain": ["base", "head"], "range": [GREY, BLUE]},
                "legend": legend,
            },
        },
    }


def _change(curve: Curve, x: Spec) -> Spec:
    y = {"field": "pct", "type": "quantitative", "title": "% faster"}
    cases = [
        {"test": f"datum.status == '{status}'", "value": colour} for status, colour in _STATUS_COLOURS.items()
    ]
    shown = {
        "x": x,
        "color": {"condition": cases, "value": GREY},
        "tooltip": [{"field": "x", "title": plain(curve.axis)}, {"field": "says", "title": "head"}],
    }
    layers: list[Spec] = [
        threshold_lines(curve.threshold_pct),
        {"mark": {"type": "line", "color": GREY, "strokeWidth": 1}, "encoding": {"x": x, "y": y}},
        {
            "mark": {"type": "circle", "size": 16 if curve.is_swept else 45, "opacity": 1},
            "encoding": shown | {"y": y},
        },
    ]
    if any(shape.interval_pct for shape in curve.points.values()):
        layers.append(
            {"mark": "rule", "encoding": shown | {"y": y | {"field": "low"}, "y2": {"field": "high"}}}
        )
    if curve.worst.status == "broken":
        cross = {"type": "point", "shape": "cross", "angle": 45, "size": 90, "filled": True, "opacity": 1}
        only_broken = [{"filter": "datum.status == 'broken'"}]
        at_zero = {"y": {"datum": 0, "type": "quantitative"}}
        layers.append({"transform": only_broken, "mark": cross, "encoding": shown | at_zero})
    return {"width": WIDTH, "height": 110, "layer": layers}
