"""How many sets of probes may use a device at once."""

import os
from dataclasses import dataclass

from .reading import Sensor
from .sensors import from_driver

LANE_COUNTS = (1, 2, 3, 6)  # each divides the launches until the first look
_CORES_A_LANE = 2
_BYTES_A_LANE = 6 * 2**30
# AMD's compute driver runs 8 processes at once. With more, it gives idle ones their turns too.
_MOST_ON_AMD = 2


@dataclass(frozen=True)
class Lanes:
    chosen: int | None = None  # by the config
    fitting: int = 1

    def for_probes(self, of_known_size: bool) -> int:
        return self.chosen or (self.fitting if of_known_size else 1)


def fitting_lanes(sensor: Sensor | None) -> int:
    """One, unless the card's memory is known."""
    reading = sensor and from_driver(sensor.read)
    if not (sensor and reading and reading.total_bytes):
        return 1
    most = min((os.cpu_count() or 1) // _CORES_A_LANE, reading.total_bytes // _BYTES_A_LANE)
    if sensor.name != "NVML":
        most = min(most, _MOST_ON_AMD)
    return max(count for count in LANE_COUNTS if count <= max(most, 1))
