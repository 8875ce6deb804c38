"""Reads one card's clocks, temperature and power: amdgpu through sysfs, NVIDIA through NVML."""

import contextlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Reading:
    """Any figure may be missing."""

    watts: float | None = None
    joules: float | None = None  # a running total, where the card keeps one
    celsius: float | None = None
    megahertz: float | None = None
    throttling: tuple[str, ...] = ()


class Sensor(Protocol):
    name: str

    def read(self) -> Reading: ...

    def users(self) -> set[int]:
        """The processes that hold memory on the card."""


def find_sensor(card: str, arch: str, root: Path = Path("/")) -> Sensor | None:
    """`card` is an index in the runtime's own order, or a UUID."""
    if arch == "cpu":
        return None
    return (None if arch == "cuda" else AmdSensor.find(card, root)) or (
        None if arch.startswith("gfx") else NvidiaSensor.find(card)
    )


def _number(path: Path, scale: float = 1) -> float | None:
    try:
        return int(path.read_text()) * scale
    except (OSError, ValueError):
        return None


class AmdSensor:
    name = "amdgpu"
    _AT_POWER_LIMIT = 0.98

    def __init__(self, hwmon: Path, processes: Path, gpu_id: str) -> None:
        self._hwmon, self._processes, self._gpu_id = hwmon, processes, gpu_id

    @classmethod
    def find(cls, card: str, root: Path) -> "AmdSensor | None":
        """HIP numbers the cards in the order of the compute driver's nodes, which DRM does not."""
        kfd = root / "sys/class/kfd/kfd"
        cards = []
        for node in sorted(kfd.glob("topology/nodes/*"), key=lambda node: int(node.name)):
            with contextlib.suppress(OSError):  # a card that this container was not given
                properties = dict(re.findall(r"(\w+) (\d+)", (node / "properties").read_text()))
                cards += [(node, properties)] if int(properties.get("gfx_target_version", 0)) else []
        for index, (node, properties) in enumerate(cards):
            if card in (str(index), f"GPU-{int(properties.get('unique_id', 0)):016x}"):
                device = root / f"sys/class/drm/renderD{properties.get('drm_render_minor')}/device"
                hwmon = next(device.glob("hwmon/hwmon*"), None)
                return cls(hwmon, kfd / "proc", f"{_number(node / 'gpu_id') or 0:.0f}") if hwmon else None
        return None

    def read(self) -> Reading:
        hwmon = self._hwmon
        watts = _number(hwmon / "power1_input", 1e-6) or _number(hwmon / "power1_average", 1e-6)
        cap, celsius = _number(hwmon / "power1_cap", 1e-6), _number(hwmon / "temp1_input", 1e-3)
        critical = _number(hwmon / "temp1_crit", 1e-3)
        limits = {
            "power limit": watts and cap and watts >= cap * self._AT_POWER_LIMIT,
            "temperature": celsius and critical and celsius >= critical,
        }
        reasons = tuple(reason for reason, reached in limits.items() if reached)
        return Reading(watts, None, celsius, _number(hwmon / "freq1_input", 1e-6), reasons)

    def users(self) -> set[int]:
        return {
            int(path.parent.name) for path in self._processes.glob(f"*/vram_{self._gpu_id}") if _number(path)
        }


class NvidiaSensor:
    name = "NVML"
    _THROTTLING = (("power limit", 0x04 | 0x80), ("temperature", 0x20 | 0x40), ("hardware slowdown", 0x08))

    def __init__(self, handle: object) -> None:
        self._handle = handle

    @classmethod
    def find(cls, card: str) -> "NvidiaSensor | None":
        import pynvml

        try:
            pynvml.nvmlInit()
            if card.isdecimal():
                return cls(pynvml.nvmlDeviceGetHandleByIndex(int(card)))
            return cls(pynvml.nvmlDeviceGetHandleByUUID(card))
        except pynvml.NVMLError:
            return None

    def _ask(self, query: Callable[..., T], *arguments: int) -> T | None:
        import pynvml

        try:
            return query(self._handle, *arguments)
        except pynvml.NVMLError:
            return None

    def read(self) -> Reading:
        import pynvml

        milliwatts = self._ask(pynvml.nvmlDeviceGetPowerUsage)
        millijoules = self._ask(pynvml.nvmlDeviceGetTotalEnergyConsumption)
        reasons = self._ask(pynvml.nvmlDeviceGetCurrentClocksThrottleReasons) or 0
        return Reading(
            milliwatts and milliwatts / 1000,
            millijoules and millijoules / 1000,
            self._ask(pynvml.nvmlDeviceGetTemperature, pynvml.NVML_TEMPERATURE_GPU),
            self._ask(pynvml.nvmlDeviceGetClockInfo, pynvml.NVML_CLOCK_SM),
            tuple(reason for reason, bits in self._THROTTLING if reasons & bits),
        )

    def users(self) -> set[int]:
        import pynvml

        return {process.pid for process in self._ask(pynvml.nvmlDeviceGetComputeRunningProcesses) or ()}
