"""The energy of one execution, from windows long enough for the card's sensor."""

import math
import time

from ..hardware.monitor import AMPLE_WINDOW, Monitor
from .pacing import MAX_EXECUTIONS
from .turns import Participant

_REQUEST_NS = 0.1e9


def joules_of(participant: Participant, monitor: Monitor) -> float | None:
    """Runs the prepared cell for one window, and gives the whole card's joules an execution."""
    batch = participant.batch
    batch_ns = min(participant.time(batch) for _ in range(3))
    executions = batch * min(math.ceil(_REQUEST_NS / max(batch_ns, 1)), MAX_EXECUTIONS // batch)
    start = end = time.monotonic()
    done = 0
    while end - start < AMPLE_WINDOW:
        participant.time(executions)
        done += executions
        end = time.monotonic()
    joules = monitor.joules(start, end)
    return plausible_joules(joules / done) if joules else None


def plausible_joules(joules: float) -> float | None:
    """The energy, or None if it is beyond what a record holds."""
    return joules if 1e-14 < joules < 1e14 else None
