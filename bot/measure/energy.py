"""The energy of one execution, from windows long enough for the card's sensor."""

import math
import time

from ..hardware.monitor import SHORTEST_WINDOW, Monitor
from .pacing import MAX_EXECUTIONS
from .turns import Player

_SETTLING = 0.4  # seconds for the sensor to forget the other arm
_SLICE_NS = 0.1e9


def joules_of(player: Player, monitor: Monitor) -> float | None:
    """Of the whole card, its idle draw included."""
    batch = player.prepared.batch if player.prepared else 1
    ns = min(player.time(batch) for _ in range(3))
    executions = min(batch * math.ceil(_SLICE_NS / max(ns, 1)), MAX_EXECUTIONS)

    def keep_busy(seconds: float) -> tuple[float, float, int]:
        start, done = time.monotonic(), 0
        while time.monotonic() - start < seconds:
            player.time(executions)
            done += executions
        return start, time.monotonic(), done

    keep_busy(_SETTLING)
    start, end, done = keep_busy(SHORTEST_WINDOW)
    keep_busy(_SETTLING / 2)  # the sensor lags, so the load must outlast the window
    joules = monitor.joules(start, end)
    return joules and joules / done
