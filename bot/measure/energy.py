"""The energy of one execution, from windows long enough for the card's sensor."""

import math
import time

from ..hardware.monitor import AMPLE_WINDOW, Monitor
from .pacing import MAX_EXECUTIONS
from .turns import Player

_SLICE_NS = 0.1e9


def joules_of(player: Player, monitor: Monitor) -> float | None:
    """Of the whole card, its idle draw included."""
    batch = player.prepared.batch if player.prepared else 1
    ns = min(player.time(batch) for _ in range(3))
    executions = min(batch * math.ceil(_SLICE_NS / max(ns, 1)), MAX_EXECUTIONS)
    start, done = time.monotonic(), 0
    while (end := time.monotonic()) - start < AMPLE_WINDOW:
        player.time(executions)
        done += executions
    joules = monitor.joules(start, end)
    return joules and joules / done
