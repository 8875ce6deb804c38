"""Finds AMD cards and reads their sensors, through the amdgpu driver's sysfs files."""

import contextlib
import re
import struct
from dataclasses import dataclass
from pathlib import Path

from .reading import HARDWARE_SLOWDOWN, POWER_LIMIT, TEMPERATURE, SensorReading

_KFD = "sys/class/kfd/kfd"
_AT_POWER_LIMIT = 0.98
# An APU such as gfx1151 shows no limits in hwmon. Its gpu_metrics 3.0 counts the time spent at each,
# and ends with the time constant, in microseconds, of the filter that its firmware puts on every figure.
_METRICS_3_0 = struct.Struct("<2x2B224x7I")
_FILTER_3_0 = struct.Struct("<2x2B252xI")
_USUAL_FILTER_SECONDS = 1.0
_LONGEST_FILTER_SECONDS = 10.0
_FILTERED_APU = re.compile(r"gfx115\d")
_APU = re.compile(r"gfx(90[29c]|1013|103[3567]|1103|115\d)")
# The reason for throttling that each counter of _METRICS_3_0 stands for; empty for one that is ignored.
_RESIDENCIES = (HARDWARE_SLOWDOWN, POWER_LIMIT, POWER_LIMIT, POWER_LIMIT, "", TEMPERATURE, TEMPERATURE)


@dataclass(frozen=True, slots=True)
class Card:
    index: int
    arch: str
    uuid: str  # as ROCR_VISIBLE_DEVICES writes it
    gpu_id: int | None
    folder: Path
    processes: Path


def cards(root: Path) -> list[Card]:
    """The AMD cards in HIP's order, which is that of the compute driver's nodes and not DRM's."""
    found: list[Card] = []
    nodes = root.glob(f"{_KFD}/topology/nodes/[0-9]*")
    for node in sorted(nodes, key=lambda node: int(node.name)):
        properties = _properties(node)
        version = properties.get("gfx_target_version")
        renderer = f"renderD{properties.get('drm_render_minor')}"
        if _is_withheld(renderer, root) or not version:
            continue
        card = Card(
            index=len(found),
            arch=_arch_name(version),
            uuid=f"GPU-{properties.get('unique_id', 0):016x}",
            gpu_id=_integer(node / "gpu_id"),
            folder=root / "sys/class/drm" / renderer / "device",
            processes=root / _KFD / "proc",
        )
        found.append(card)
    return found


def _properties(node: Path) -> dict[str, int]:
    pairs = re.findall(r"(\w+) (\d+)", _text(node / "properties"))
    return {key: int(value) for key, value in pairs}


def _is_withheld(renderer: str, root: Path) -> bool:
    """Whether our container was not given this card. The runtime skips such a card."""
    render_nodes = root / "dev/dri"
    return render_nodes.is_dir() and not (render_nodes / renderer).exists()


def _arch_name(version: int) -> str:
    """The name for the driver's `gfx_target_version`: gfx90a for 90010."""
    major = version // 10000
    minor = version // 100 % 100
    stepping = version % 100
    return f"gfx{major}{minor:x}{stepping:x}"


def find_card(name: str, root: Path) -> Card | None:
    """The card that has this index or UUID, if there is one."""
    for card in cards(root):
        if name.lower() in (str(card.index), card.uuid.lower()):
            return card
    return None


class AmdSensor:
    name = "amdgpu"

    def __init__(self, card: Card, hwmon: Path) -> None:
        self.index = card.index
        self.whole_socket = bool(_APU.fullmatch(card.arch))
        self._card = card
        self._hwmon = hwmon
        self._filter_seconds = _filter_seconds(card)
        self._residencies: list[int] = []

    @classmethod
    def find(cls, name: str, root: Path) -> "AmdSensor | None":
        card = find_card(name, root)
        if card is None:
            return None
        hwmon = next(card.folder.glob("hwmon/hwmon*"), None)
        if hwmon is None:
            return None
        return cls(card, hwmon)

    def read(self) -> SensorReading:
        watts = self._figure("power1_input", 1e6) or self._figure("power1_average", 1e6)
        reasons = self._limits_met_now(watts) | self._limits_met_since_last_reading()
        return SensorReading(
            watts=watts,
            celsius=self._figure("temp2_input", 1e3) or self._figure("temp1_input", 1e3),
            megahertz=self._figure("freq1_input", 1e6),
            busy_pct=_integer(self._card.folder / "gpu_busy_percent"),
            throttling=tuple(sorted(reasons)),
            filter_seconds=self._filter_seconds,
            used_bytes=self._used_bytes(),
            total_bytes=_integer(self._card.folder / "mem_info_vram_total"),
        )

    def users(self) -> set[int]:
        """The ids of the processes that compute on the card."""
        pids = set()
        for process in self._card.processes.glob("[0-9]*"):
            with contextlib.suppress(OSError):  # it ended meanwhile
                if self._is_used_by(process):
                    pids.add(int(process.name))
        return pids

    def _is_used_by(self, process: Path) -> bool:
        """Whether the process has VRAM or a queue on the card. On an APU it may have only queues."""
        gpu_id = self._card.gpu_id
        if _integer(process / f"vram_{gpu_id}"):
            return True
        return any(_integer(path) == gpu_id for path in process.glob("queues/*/gpuid"))

    def _used_bytes(self) -> int | None:
        """VRAM, and the host memory that is mapped for the card (GTT), where an APU keeps most of a model."""
        vram = _integer(self._card.folder / "mem_info_vram_used")
        if vram is None:
            return None
        return vram + (_integer(self._card.folder / "mem_info_gtt_used") or 0)

    def _figure(self, name: str, divisor: float = 1) -> float | None:
        """The value of a hwmon file over `divisor`; None unless it is positive."""
        value = _integer(self._hwmon / name)
        if value is None or value <= 0:
            return None
        return value / divisor

    def _limits_met_now(self, watts: float | None) -> set[str]:
        """The reasons for throttling that hwmon's limits show."""
        reasons = set()
        cap = self._figure("power1_cap", 1e6)
        if watts and cap and watts >= cap * _AT_POWER_LIMIT:
            reasons.add(POWER_LIMIT)
        for channel in ("temp1", "temp2", "temp3"):  # edge, junction and memory
            temperature = self._figure(f"{channel}_input")
            critical = self._figure(f"{channel}_crit")
            if temperature and critical and temperature >= critical:
                reasons.add(TEMPERATURE)
        return reasons

    def _limits_met_since_last_reading(self) -> set[str]:
        """The reasons for throttling whose counters in gpu_metrics 3.0 have moved."""
        try:
            metrics = (self._card.folder / "gpu_metrics").read_bytes()
            major, minor, *counters = _METRICS_3_0.unpack_from(metrics)
        except (OSError, struct.error):
            return set()
        if (major, minor) != (3, 0):
            return set()
        previous = self._residencies or counters
        self._residencies = counters
        reasons = set()
        for reason, before, now in zip(_RESIDENCIES, previous, counters, strict=True):
            if reason and now != before:
                reasons.add(reason)
        return reasons


def _filter_seconds(card: Card) -> float:
    """The time constant of the filter that the firmware puts on the card's figures; 0 if it has none."""
    with contextlib.suppress(OSError, struct.error):
        metrics = (card.folder / "gpu_metrics").read_bytes()
        major, minor, microseconds = _FILTER_3_0.unpack_from(metrics)
        seconds = float(microseconds / 1e6)
        if (major, minor) == (3, 0) and 0 < seconds <= _LONGEST_FILTER_SECONDS:
            return seconds
    return _USUAL_FILTER_SECONDS if _FILTERED_APU.fullmatch(card.arch) else 0


def _text(path: Path) -> str:
    """The file's text; empty if it cannot be read.

    Reading fails while a card sleeps or resets, and for one that a container was not given.
    """
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def _integer(path: Path) -> int | None:
    match = re.fullmatch(r"-?\d{1,20}\s*", _text(path), re.ASCII)
    return int(match[0]) if match else None
