"""The change in energy. It explains a verdict, and never sets one."""

import math
from collections.abc import Sequence

from ..record import CellRecord, Pair
from .results import Energy
from .statistics import estimate
from .timing import PRINTED_ALPHA, as_pct


def judge_energy(record: CellRecord) -> Energy | None:
    windows: Sequence[Pair[float]] = record.joules or [
        Pair(launch.base.joules, launch.head.joules)
        for launch in record.launches
        if launch.base.joules and launch.head.joules
    ]
    if len(windows) < 2:
        return None
    more = estimate([math.log(each.head / each.base) for each in windows], trim=0)
    base = math.exp(estimate([math.log(each.base) for each in windows], trim=0).centre)
    low, high = map(as_pct, more.interval(PRINTED_ALPHA))
    return Energy(base, base * math.exp(more.centre), as_pct(more.centre), (low, high), len(windows))
