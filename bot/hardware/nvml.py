"""Reads an NVIDIA card's sensors through NVML.

Its energy counter is left alone: on some cards it disagrees with the power, and AMD's have none in sysfs.
"""

from typing import Any

import pynvml

from .reading import HARDWARE_SLOWDOWN, POWER_LIMIT, TEMPERATURE, SensorReading

_SOFTWARE_POWER_CAP, _POWER_BRAKE = 0x04, 0x80
_THROTTLING = {
    POWER_LIMIT: _SOFTWARE_POWER_CAP | _POWER_BRAKE,
    TEMPERATURE: 0x20 | 0x40,
    HARDWARE_SLOWDOWN: 0x08,
}


class NvidiaSensor:
    name = "NVML"
    whole_socket = False

    def __init__(self, index: int, handle: object) -> None:
        self.index, self._handle = index, handle

    @classmethod
    def find(cls, name: str) -> "NvidiaSensor | None":
        """CUDA takes the start of a UUID for the whole."""
        _ask("nvmlInit")
        for index in range(_ask("nvmlDeviceGetCount") or 0):
            if (handle := _ask("nvmlDeviceGetHandleByIndex", index)) is not None and (
                name == str(index) or (_ask("nvmlDeviceGetUUID", handle) or "").startswith(name)
            ):
                return cls(index, handle)
        return None

    def read(self) -> SensorReading:
        card = self._handle
        reasons = _ask("nvmlDeviceGetCurrentClocksEventReasons", card)
        if reasons is None:  # its name before driver 535
            reasons = _ask("nvmlDeviceGetCurrentClocksThrottleReasons", card) or 0
        busy_pct = getattr(_ask("nvmlDeviceGetUtilizationRates", card), "gpu", None)
        if busy_pct == 0:  # some cards give the power cap as the reason for their idle clocks
            reasons &= ~_SOFTWARE_POWER_CAP
        return SensorReading(
            watts=(_ask("nvmlDeviceGetPowerUsage", card) or 0) / 1000 or None,
            celsius=_ask("nvmlDeviceGetTemperature", card, pynvml.NVML_TEMPERATURE_GPU),
            megahertz=_ask("nvmlDeviceGetClockInfo", card, pynvml.NVML_CLOCK_SM),
            busy_pct=busy_pct,
            throttling=tuple(reason for reason, bits in _THROTTLING.items() if reasons & bits),
        )

    def users(self) -> set[int]:
        return {process.pid for process in _ask("nvmlDeviceGetComputeRunningProcesses", self._handle) or ()}


def _ask(query: str, *arguments: object) -> Any:
    """None for whatever this card, this driver or this release of the bindings lacks."""
    try:
        return getattr(pynvml, query)(*arguments)
    except (pynvml.NVMLError, AttributeError):
        return None
