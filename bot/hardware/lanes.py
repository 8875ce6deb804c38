"""How many sets of probes may use a device at once."""

import os
from dataclasses import dataclass

import psutil

from .reading import Sensor
from .sensors import from_driver

LANE_COUNTS = (1, 2, 3, 6)  # each divides the launches until the first look
_CORES_A_LANE = 2
_BYTES_A_LANE = 6 * 2**30
# AMD's compute driver runs 8 processes at once. With more, it gives idle ones their turns too.
_MOST_ON_AMD = 2
_MOST_ARMS_ON_AMD = 7
_HOST_BYTES_AN_ARM = 2**29


@dataclass(frozen=True)
class Lanes:
    chosen: int | None = None  # by the config
    fitting: int = 1

    def for_probes(self, of_known_size: bool) -> int:
        return self.chosen or (self.fitting if of_known_size else 1)


def fitting_lanes(sensor: Sensor | None, arms: int = 2) -> int:
    """One, unless the card's memory is known."""
    reading = sensor and from_driver(sensor.read)
    if not (sensor and reading and reading.total_bytes):
        return 1
    most = min((os.cpu_count() or 1) // _CORES_A_LANE, reading.total_bytes // _BYTES_A_LANE)
    if sensor.name != "NVML":
        most = min(most, _MOST_ON_AMD)
    return max(count for count in LANE_COUNTS if count <= max(most * 2 // max(arms, 2), 1))


def fitting_arms(sensor: Sensor | None) -> int:
    """Guesses how many arms can have a probe at once."""
    most = psutil.virtual_memory().available // _HOST_BYTES_AN_ARM
    reading = sensor and from_driver(sensor.read)
    if reading and reading.total_bytes:
        most = min(most, reading.total_bytes * 2 // _BYTES_A_LANE)
    if sensor and sensor.name != "NVML":
        most = min(most, _MOST_ARMS_ON_AMD)
    return max(most, 2)
