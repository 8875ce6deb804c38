"""Watches a card while it is measured."""

import contextlib
import threading
import time
from collections import Counter, deque
from collections.abc import Iterator

import numpy as np
import psutil

from ..record import Conditions
from .sensors import Reading, Sensor

SHORTEST_WINDOW = 1.0  # seconds; sensors average over a tenth of that, or more
_INTERVAL = 0.1
_READINGS_BETWEEN_LOOKS_AT_USERS = 20
_KEPT_READINGS = 36_000


class Monitor:
    """With no sensor, it measures nothing."""

    def __init__(self, sensor: Sensor | None = None, energy: bool = True) -> None:
        self._sensor, self._energy = sensor, energy
        self._readings: deque[tuple[float, Reading]] = deque(maxlen=_KEPT_READINGS)
        self._conditions = Conditions(sensor.name if sensor else "")
        self._throttled: Counter[str] = Counter()
        self._count = 0

    @property
    def measures_energy(self) -> bool:
        return self._energy and any(
            reading.watts or reading.joules for _, reading in list(self._readings)[-1:]
        )

    @contextlib.contextmanager
    def watching(self) -> Iterator[Conditions | None]:
        if self._sensor is None:
            yield None
            return
        done = threading.Event()
        self._conditions.other_processes = len(self._sensor.users())  # none of ours has started
        thread = threading.Thread(target=self._watch, args=(self._sensor, done), daemon=True)
        thread.start()
        try:
            yield self._conditions
        finally:
            done.set()
            thread.join()
            self._conditions.throttled = {
                reason: count / self._count for reason, count in self._throttled.items()
            }

    def joules(self, start: float, end: float) -> float | None:
        """Between two moments of the monotonic clock; none for a window too short for the sensor."""
        if not self.measures_energy or end - start < SHORTEST_WINDOW:
            return None
        time.sleep(max(end + 2 * _INTERVAL - time.monotonic(), 0))
        readings = list(self._readings)
        if totals := [(when, reading.joules) for when, reading in readings if reading.joules]:
            before, after = np.interp([start, end], *np.array(totals).T)
            return float(after - before) or None
        watts = [reading.watts for when, reading in readings if start <= when <= end and reading.watts]
        return sum(watts) / len(watts) * (end - start) if watts else None

    def _watch(self, sensor: Sensor, done: threading.Event) -> None:
        while True:
            self._note(sensor.read())
            if self._count % _READINGS_BETWEEN_LOOKS_AT_USERS == 0:
                strangers = sum(map(_is_stranger, sensor.users()))
                self._conditions.other_processes = max(self._conditions.other_processes, strangers)
            if done.wait(_INTERVAL):
                return

    def _note(self, reading: Reading) -> None:
        self._readings.append((time.monotonic(), reading))
        self._count += 1
        self._throttled.update(reading.throttling)
        ranges = self._conditions.ranges
        for unit, value in (("MHz", reading.megahertz), ("°C", reading.celsius), ("W", reading.watts)):
            if value:
                low, high = ranges.get(unit, (value, value))
                ranges[unit] = (min(low, value), max(high, value))


def _is_stranger(pid: int) -> bool:
    """In a container the driver's numbers are the host's, and one that we cannot see may be ours."""
    try:
        return psutil.Process() not in psutil.Process(pid).parents() and pid != 1
    except psutil.Error:
        return False
