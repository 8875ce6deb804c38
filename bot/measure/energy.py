"""The energy of one execution, from windows long enough for the card's sensor."""

import math
import time

from ..hardware.monitor import AMPLE_WINDOW, Monitor
from .pacing import MAX_EXECUTIONS
from .turns import Participant

_REQUEST_NS = 0.1e9


def joules_of(participant: Participant, monitor: Monitor) -> float | None:
    """Runs the prepared cell for one window, and gives the whole card's joules an execution."""
    batch = participant.prepared.batch if participant.prepared else 1
    batch_ns = min(participant.time(batch) for _ in range(3))
    executions = min(batch * math.ceil(_REQUEST_NS / max(batch_ns, 1)), MAX_EXECUTIONS)
    start = end = time.monotonic()
    done = 0
    while end - start < AMPLE_WINDOW:
        participant.time(executions)
        done += executions
        end = time.monotonic()
    joules = monitor.joules(start, end)
    return joules / done if joules else None
