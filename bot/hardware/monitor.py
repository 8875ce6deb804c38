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
SHORTEST_WINDOW = 1.5
AMPLE_WINDOW = 2.0
_INTERVAL = 0.1
_USERS_INTERVAL = 1.0
_KEPT_READINGS = 36_000
_BUSY_FROM_PCT = 10


class Monitor:
    """Records a card's power, clocks, memory, throttling and other users; with no sensor, nothing."""

    def __init__(self, sensor: Sensor | None = None, energy: bool = True) -> None:
        self._sensor = sensor
        self._energy = energy
        self._readings: deque[tuple[float, SensorReading]] = deque(maxlen=_KEPT_READINGS)
        self._conditions = Conditions(sensor.name if sensor else "")
        self._conditions.no_energy = "" if energy else "turned off"
        self._conditions.whole_socket = sensor is not None and sensor.whole_socket
        self._throttled: Counter[str] = Counter()
        self._readings_while_timing = 0
        self._timing = True
        self._idle_bytes: int | None = None  # the least memory that was in use
        self._earlier_users: set[int] = set()
        self._suspects: set[int] = set()

    @property
    def measures_energy(self) -> bool:
        return self._energy and "W" in self._conditions.ranges

    @contextlib.contextmanager
    def watching(self) -> Iterator[Conditions | None]:
        """Reads the sensor in a thread, and yields the conditions that the thread keeps up to date.

        Enter it before any process of ours uses the card: whoever uses it then counts as another user.
        """
        if self._sensor is None:
            yield None
            return
        self._earlier_users = sensors.from_driver(self._sensor.users) or set()
        self._suspects = self._earlier_users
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
        """Stops counting throttling meanwhile, since a window of energy is a heavier load than any sample."""
        self._timing = False
        try:
            yield
        finally:
            self._timing = True

    def joules(self, start: float, end: float) -> float | None:
        """The energy of a steady load between two moments of the monotonic clock.

        Returns None if the sensor cannot tell, and notes the reason in the conditions.
        """
        if not self.measures_energy:
            return None
        settled = self._readings_between(start + _SENSOR_MEMORY, end)
        powered = [(when, reading) for when, reading in settled if reading.watts]
        busy = [reading.busy_pct for _, reading in settled if reading.busy_pct is not None]
        if end - start < SHORTEST_WINDOW:
            self._conditions.no_energy = f"the sensor needs {SHORTEST_WINDOW} s of steady work"
            return None
        if len(powered) < 2:
            self._conditions.no_energy = "the sensor did not answer in time"
            return None
        if busy and max(busy) < _BUSY_FROM_PCT:
            self._conditions.no_energy = "the watched card was idle, so the work may run on another"
            return None
        return mean_watts(powered) * (end - start)

    def peak_bytes(self, start: float, end: float) -> int | None:
        """The most memory that a process held between its start and its end, over what the idle card has."""
        readings = self._readings_between(start - 2 * _INTERVAL, end)
        used = [reading.used_bytes for _, reading in readings if reading.used_bytes is not None]
        # Until the figure first rises it is the last process's, whose memory the driver frees late.
        for index in range(1, len(used)):
            if used[index] > used[index - 1]:
                return max(used[index:]) - (self._idle_bytes or 0)
        return None

    def _readings_between(self, start: float, end: float) -> list[tuple[float, SensorReading]]:
        readings = self._readings.copy()  # the thread goes on appending
        return [(when, reading) for when, reading in readings if start <= when <= end]

    def _watch(self, sensor: Sensor, done: threading.Event) -> None:
        """Reads the sensor until `done` is set, and once more after that."""
        users_read_at = time.monotonic()
        while True:
            is_last = done.is_set()
            with contextlib.suppress(Exception):
                self._note(sensor.read())
                if is_last or time.monotonic() - users_read_at > _USERS_INTERVAL:
                    users_read_at = time.monotonic()
                    self._note_users(sensor.users())
            if is_last:
                return
            done.wait(_INTERVAL)

    def _note(self, reading: SensorReading) -> None:
        """Adds a reading to the conditions.

        Their dictionaries are replaced whole, since a checkpoint may be saving them.
        """
        used = reading.used_bytes
        if used is not None and (self._idle_bytes is None or used < self._idle_bytes):
            self._idle_bytes = used
        self._readings.append((time.monotonic(), reading))
        ranges = dict(self._conditions.ranges)
        for unit, value in reading.by_unit.items():
            if value:
                low, high = ranges.get(unit, (value, value))
                ranges[unit] = (min(low, value), max(high, value))
        self._conditions.ranges = ranges
        if self._timing:
            self._readings_while_timing += 1
            self._throttled.update(reading.throttling)
            total = self._readings_while_timing
            self._conditions.throttled = {reason: count / total for reason, count in self._throttled.items()}

    def _note_users(self, users: set[int]) -> None:
        """Counts the processes on the card that are not ours.

        One must be seen twice in a row, since the driver lists a process for a moment after its end.
        """
        self._earlier_users = self._earlier_users & users
        suspects = self._earlier_users | {pid for pid in users if _is_foreign(pid)}
        confirmed = suspects & self._suspects
        self._suspects = suspects
        self._conditions.other_processes = max(self._conditions.other_processes, len(confirmed))


@contextlib.contextmanager
def watching_all(first: Monitor, others: Sequence[Monitor]) -> Iterator[Conditions | None]:
    """Yields the first card's conditions. In the end they also hold what disturbed the other cards."""
    with contextlib.ExitStack() as stack:
        conditions, *rest = [stack.enter_context(monitor.watching()) for monitor in (first, *others)]
        yield conditions
    for other in rest:
        if conditions and other:
            conditions.other_processes = max(conditions.other_processes, other.other_processes)
            for reason, share in other.throttled.items():
                conditions.throttled[reason] = max(share, conditions.throttled.get(reason, 0))


def mean_watts(readings: Sequence[tuple[float, SensorReading]]) -> float:
    """The true mean power over two or more timed readings.

    A filtered reading lags the power by its time constant times its own slope, which is added back.
    Without that, a time constant of a second would hide a fifth of a step up from idle.
    """
    times = [when for when, _ in readings]
    watts = [reading.watts or 0 for _, reading in readings]
    mean = statistics.fmean(watts)
    _, first_reading = readings[0]
    filter_seconds = first_reading.filter_seconds
    if not filter_seconds:
        return mean
    slope = statistics.linear_regression(times, watts).slope
    return max(mean + filter_seconds * slope, 0)


def _is_foreign(pid: int) -> bool:
    """Whether the process is known to be neither this one nor a descendant of it.

    In a container the driver gives the host's numbers, or 1, so one that we cannot see may be ours.
    """
    if pid in (1, os.getpid()):
        return False
    try:
        return psutil.Process() not in psutil.Process(pid).parents()
    except (psutil.Error, OverflowError):
        return False
