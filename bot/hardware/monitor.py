"""Watches a card while it is measured. Only its own thread calls the driver, so no fault there ends a run."""

import contextlib
import os
import statistics
import threading
import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence

import psutil

from ..record import Conditions
from . import sensors
from .reading import Sensor, SensorReading

_SENSOR_MEMORY = 1.1  # seconds: power is an average over up to a second, renewed ten times in it
SHORTEST_WINDOW, AMPLE_WINDOW = 1.5, 2.0
_INTERVAL = 0.1
_USERS_INTERVAL = 1.0
_KEPT_READINGS = 36_000
_BUSY_FROM_PCT = 10


class Monitor:
    """With no sensor, it measures nothing."""

    def __init__(self, sensor: Sensor | None = None, energy: bool = True) -> None:
        self._sensor, self._energy = sensor, energy
        self._readings: deque[tuple[float, SensorReading]] = deque(maxlen=_KEPT_READINGS)
        self._conditions = Conditions(sensor.name if sensor else "")
        self._conditions.no_energy = "" if energy else "turned off"
        self._conditions.whole_socket = sensor is not None and sensor.whole_socket
        self._throttled: Counter[str] = Counter()
        self._count = 0
        self._timing = True
        self._earlier_users: set[int] = set()
        self._suspects: set[int] = set()

    @property
    def measures_energy(self) -> bool:
        return self._energy and "W" in self._conditions.ranges

    @contextlib.contextmanager
    def watching(self) -> Iterator[Conditions | None]:
        """To be entered before any process of ours uses the card."""
        if self._sensor is None:
            yield None
            return
        self._earlier_users = self._suspects = sensors.from_driver(self._sensor.users) or set()
        done = threading.Event()
        thread = threading.Thread(target=self._watch, args=(self._sensor, done), daemon=True)
        thread.start()
        try:
            yield self._conditions
        finally:
            done.set()
            thread.join(sensors.PATIENCE)

    @contextlib.contextmanager
    def not_timing(self) -> Iterator[None]:
        """Throttling meanwhile is not counted: a window of energy is a heavier load than any sample."""
        self._timing = False
        try:
            yield
        finally:
            self._timing = True

    def joules(self, start: float, end: float) -> float | None:
        """Of a steady load between two moments of the monotonic clock, unless the sensor cannot tell."""
        if not self.measures_energy:
            return None
        settled = [
            (when, each) for when, each in self._readings.copy() if start + _SENSOR_MEMORY <= when <= end
        ]
        powered = [(when, each) for when, each in settled if each.watts]
        busy = [each.busy_pct for _, each in settled if each.busy_pct is not None]
        if end - start < SHORTEST_WINDOW:
            self._conditions.no_energy = f"the sensor needs {SHORTEST_WINDOW} s of steady work"
        elif len(powered) < 2:
            self._conditions.no_energy = "the sensor did not answer in time"
        elif busy and max(busy) < _BUSY_FROM_PCT:
            self._conditions.no_energy = "the watched card was idle, so the work may run on another"
        else:
            return mean_watts(powered) * (end - start)
        return None

    def _watch(self, sensor: Sensor, done: threading.Event) -> None:
        looked = time.monotonic()
        while True:
            last = done.is_set()
            with contextlib.suppress(Exception):
                self._note(sensor.read())
                if last or time.monotonic() - looked > _USERS_INTERVAL:
                    looked = time.monotonic()
                    self._note_users(sensor.users())
            if last:
                return
            done.wait(_INTERVAL)

    def _note(self, reading: SensorReading) -> None:
        """The record's dictionaries are replaced whole, since a checkpoint may be saving them."""
        self._readings.append((time.monotonic(), reading))
        ranges = dict(self._conditions.ranges)
        for unit, value in reading.by_unit.items():
            if value:
                low, high = ranges.get(unit, (value, value))
                ranges[unit] = (min(low, value), max(high, value))
        self._conditions.ranges = ranges
        if self._timing:
            self._count += 1
            self._throttled.update(reading.throttling)
            self._conditions.throttled = {why: count / self._count for why, count in self._throttled.items()}

    def _note_users(self, users: set[int]) -> None:
        """It takes two looks in a row, since the driver lists a process for a moment after its end."""
        self._earlier_users = self._earlier_users & users
        suspects = self._earlier_users | set(filter(_is_stranger, users))
        confirmed, self._suspects = suspects & self._suspects, suspects
        self._conditions.other_processes = max(self._conditions.other_processes, len(confirmed))


def mean_watts(readings: Sequence[tuple[float, SensorReading]]) -> float:
    """The true mean power over two or more timed readings.

    A filtered reading lags the power by its time constant times its own slope, which is added back.
    Without that, a time constant of a second would hide a fifth of a step up from idle.
    """
    times = [when for when, _ in readings]
    watts = [reading.watts or 0 for _, reading in readings]
    mean, filter_seconds = statistics.fmean(watts), readings[0][1].filter_seconds
    if not filter_seconds:
        return mean
    slope = statistics.linear_regression(times, watts).slope
    return max(mean + filter_seconds * slope, 0)


def _is_stranger(pid: int) -> bool:
    """In a container the driver gives the host's numbers, or 1: those that we cannot see may be ours."""
    try:
        return pid not in (1, os.getpid()) and psutil.Process() not in psutil.Process(pid).parents()
    except (psutil.Error, OverflowError):
        return False
