"""Lets an arm's build use the cores that the arms before it leave idle."""

import os
import threading
import time
from collections.abc import Callable, Sequence

import psutil

from ..process.child import Stopped

_WINDOW = 1.0  # seconds for which the cores must have been idle
_POLL = 0.05
_IDLE_SHARE = 0.2
_BYTES_A_CORE = 2**30  # that must be free for one more build


class Overlap:
    """The first arm never waits. No arm overtakes one before it, which fills the compiler's cache for it."""

    def __init__(self, arms: Sequence[str], allowed: bool) -> None:
        self.stop = threading.Event()
        self._allowed = allowed
        self._at_step = dict.fromkeys(arms, -1)  # of those that have not ended
        self._arms = list(arms)

    def wait_for_step(self, arm: str, step: int) -> None:
        """Raises Stopped if the run is interrupted meanwhile."""
        earlier = self._arms[: self._arms.index(arm)]

        def steps_of_earlier() -> list[int]:
            at_step = self._at_step.copy()
            return [at_step[name] for name in earlier if name in at_step]

        while steps_of_earlier():
            before = steps_of_earlier()
            is_idle = self.cores_stay_idle(while_=steps_of_earlier)
            if is_idle and self._allowed and before == steps_of_earlier() and min(before) >= step:
                break
        self._at_step[arm] = step

    def end(self, arm: str) -> None:
        del self._at_step[arm]

    def cores_stay_idle(self, while_: Callable[[], object]) -> bool:
        """Watches the machine for a moment, but no longer than `while_` holds."""
        started, times = time.monotonic(), psutil.cpu_times()
        while time.monotonic() - started < _WINDOW:
            if self.stop.wait(_POLL):
                raise Stopped(tidily=True)
            if not while_():
                return False
        cores = os.cpu_count() or 1
        idle_share = (psutil.cpu_times().idle - times.idle) / (time.monotonic() - started) / cores
        return idle_share > _IDLE_SHARE and psutil.virtual_memory().available > cores * _BYTES_A_CORE
