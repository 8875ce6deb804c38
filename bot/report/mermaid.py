"""The one chart of a comment. GitHub shows no image that is not hosted, but it draws Mermaid by itself."""

import json
import math
import re
from collections.abc import Sequence

from . import figures
from .blocks import NOTHING, Text
from .charts import GREY, ORANGE
from .curves import Curve
from .escaping import Markdown

_MOST_LABELS = 16
_MOST_STEPS = 64
_LOOK = (
    '%%{init: {"xyChart": {"height": 260}, '
    f'"themeVariables": {{"xyChart": {{"plotColorPalette": "{GREY}, {ORANGE}"}}}}}}}}%%'
)


def chart_block(curves: Sequence[Curve]) -> list[Text]:
    """Gives the change along the first curve on which something is slower or faster, if there is one."""
    for curve in curves:
        if any(shape.status in ("slower", "faster") for shape in curve.points.values()):
            return [Text(Markdown(f"```mermaid\n{_source(curve)}\n```"), brief=NOTHING)]
    return []


def _source(curve: Curve) -> str:
    timed = {x: shape.faster_pct for x, shape in curve.points.items() if shape.faster_pct is not None}
    axis = _words(curve.axis)
    if len(timed) <= _MOST_LABELS and not curve.is_swept:
        x_axis, changes = f'"{axis}" {json.dumps(list(map(_label, timed)))}', list(timed.values())
    else:
        x_axis, changes = f'"{axis}" {min(timed)} --> {max(timed)}', _evenly_spaced(timed)
    low, high = math.floor(min(*changes, 0) - 1), math.ceil(max(*changes, 0) + 1)
    lines = [
        f'title "{_words(curve.title)}"',
        f"x-axis {x_axis}",
        f'y-axis "% faster" {low} --> {high}',
        f"line {[0] * len(changes)}",
        f"line [{', '.join(f'{change:.1f}' for change in changes)}]",
    ]
    return "\n".join([_LOOK, "xychart-beta", *lines])


def _label(value: float) -> str:
    return f"{value:.15g}"


def _evenly_spaced(timed: dict[float, float]) -> list[float]:
    """Mermaid has no other way. Each step gets the largest change near it, so that no band is lost."""
    first, last = min(timed), max(timed)
    steps = min(max(int(last - first), len(timed) - 1), _MOST_STEPS)
    near: list[list[float]] = [[] for _ in range(steps + 1)]
    for x, change in timed.items():
        near[round((x - first) / (last - first) * steps)].append(change)
    places = [first + (last - first) * step / steps for step in range(steps + 1)]
    nearest = [timed[min(timed, key=lambda x: abs(x - place))] for place in places]
    return [max(own, key=figures.factor, default=other) for own, other in zip(near, nearest, strict=True)]


def _words(text: str) -> str:
    """Leaves nothing that Mermaid or markdown could read as its own."""
    return " ".join(re.sub(r"[^A-Za-z0-9_=+.,:/ -]", " ", text).split())[:70].replace("::", ":")
