"""Reads an NVIDIA card's sensors through NVML.

Its energy counter is left alone: on some cards it disagrees with the power, and AMD's have none in sysfs.
"""

from typing import Any

import pynvml

from .reading import HARDWARE_SLOWDOWN, POWER_LIMIT, TEMPERATURE, SensorReading

# The bits of NVML's reasons for lowered clocks.
_SOFTWARE_POWER_CAP = 0x04
_HARDWARE_SLOWDOWN = 0x08
_SOFTWARE_THERMAL_SLOWDOWN = 0x20
_HARDWARE_THERMAL_SLOWDOWN = 0x40
_POWER_BRAKE = 0x80
_THROTTLING = {
    POWER_LIMIT: _SOFTWARE_POWER_CAP | _POWER_BRAKE,
    TEMPERATURE: _SOFTWARE_THERMAL_SLOWDOWN | _HARDWARE_THERMAL_SLOWDOWN,
    HARDWARE_SLOWDOWN: _HARDWARE_SLOWDOWN,
}


class NvidiaSensor:
    name = "NVML"
    whole_socket = False

    def __init__(self, index: int, handle: object) -> None:
        self.index = index
        self._handle = handle

    @classmethod
    def find(cls, name: str) -> "NvidiaSensor | None":
        """The sensor of the card with this index or UUID. As in CUDA, the start of a UUID is enough."""
        _ask("nvmlInit")
        count = _ask("nvmlDeviceGetCount") or 0
        for index in range(count):
            handle = _ask("nvmlDeviceGetHandleByIndex", index)
            if handle is None:
                continue
            if name == str(index):
                return cls(index, handle)
            uuid = _ask("nvmlDeviceGetUUID", handle) or ""
            if uuid.startswith(name):
                return cls(index, handle)
        return None

    def read(self) -> SensorReading:
        card = self._handle
        reasons = _ask("nvmlDeviceGetCurrentClocksEventReasons", card)
        if reasons is None:  # its name before driver 535
            reasons = _ask("nvmlDeviceGetCurrentClocksThrottleReasons", card) or 0
        utilization = _ask("nvmlDeviceGetUtilizationRates", card)
        busy_pct = getattr(utilization, "gpu", None)
        if busy_pct == 0:  # some cards give the power cap as the reason for their idle clocks
            reasons &= ~_SOFTWARE_POWER_CAP
        milliwatts = _ask("nvmlDeviceGetPowerUsage", card)
        memory = _ask("nvmlDeviceGetMemoryInfo", card)
        return SensorReading(
            watts=milliwatts / 1000 if milliwatts else None,
            celsius=_ask("nvmlDeviceGetTemperature", card, pynvml.NVML_TEMPERATURE_GPU),
            megahertz=_ask("nvmlDeviceGetClockInfo", card, pynvml.NVML_CLOCK_SM),
            busy_pct=busy_pct,
            throttling=tuple(reason for reason, bits in _THROTTLING.items() if reasons & bits),
            used_bytes=getattr(memory, "used", None),
            total_bytes=getattr(memory, "total", None),
        )

    def users(self) -> set[int]:
        processes = _ask("nvmlDeviceGetComputeRunningProcesses", self._handle) or ()
        return {process.pid for process in processes}


def _ask(query: str, *arguments: object) -> Any:
    """Calls a function of NVML. Returns None if the card, the driver or the bindings lack it."""
    try:
        return getattr(pynvml, query)(*arguments)
    except (pynvml.NVMLError, AttributeError):
        return None
