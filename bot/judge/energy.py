"""The change in energy. It explains a verdict, and never sets one."""

import math
from collections.abc import Sequence

from ..record import CellRecord, Method, Pair
from .results import Energy
from .statistics import as_pct, estimate


def judge_energy(record: CellRecord, method: Method) -> Energy | None:
    """Compares the arms' joules; None where there are fewer than two windows."""
    windows = _windows(record)
    if len(windows) < 2:
        return None
    more = estimate([math.log(window.head / window.base) for window in windows], trim=0)
    base = math.exp(estimate([math.log(window.base) for window in windows], trim=0).centre)
    head = base * math.exp(more.centre)
    low, high = more.interval(method.printed_alpha)
    return Energy(base, head, as_pct(more.centre), (as_pct(low), as_pct(high)), len(windows))


def _windows(record: CellRecord) -> Sequence[Pair[float]]:
    """A probe's cell has windows of its own; for a tool, each launch is one."""
    if record.joules:
        return record.joules
    return [
        Pair(launch.base.joules, launch.head.joules)
        for launch in record.launches
        if launch.base.joules and launch.head.joules
    ]
