"""Finds AMD cards and reads their sensors, through the amdgpu driver's sysfs files."""

import contextlib
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .reading import HARDWARE_SLOWDOWN, POWER_LIMIT, TEMPERATURE, SensorReading

_KFD = "sys/class/kfd/kfd"
_AT_POWER_LIMIT = 0.98
# An APU such as gfx1151 shows no limits in hwmon. Its gpu_metrics 3.0 counts the time spent at each,
# and ends with the time constant, in microseconds, of the filter that its firmware puts on every figure.
_METRICS_3_0 = struct.Struct("<2x2B224x7I")
_FILTER_3_0 = struct.Struct("<2x2B252xI")
_USUAL_FILTER_SECONDS, _LONGEST_FILTER_SECONDS = 1.0, 10.0
_FILTERED_APU = re.compile(r"gfx115\d")
_APU = re.compile(r"gfx(90[29c]|1013|103[3567]|1103|115\d)")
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
    """In HIP's order, which is that of the compute driver's nodes and not DRM's."""
    found: list[Card] = []
    for node in sorted(root.glob(f"{_KFD}/topology/nodes/[0-9]*"), key=lambda node: int(node.name)):
        properties = {
            key: int(value) for key, value in re.findall(r"(\w+) (\d+)", _text(node / "properties"))
        }
        renderer = f"renderD{properties.get('drm_render_minor')}"
        # The runtime skips a card that its container was not given.
        withheld = (root / "dev/dri").is_dir() and not (root / "dev/dri" / renderer).exists()
        if (version := properties.get("gfx_target_version")) and not withheld:
            arch = f"gfx{version // 10000}{version // 100 % 100:x}{version % 100:x}"
            uuid, folder = f"GPU-{properties.get('unique_id', 0):016x}", root / "sys/class/drm" / renderer
            gpu_id = _integer(node / "gpu_id")
            found.append(Card(len(found), arch, uuid, gpu_id, folder / "device", root / _KFD / "proc"))
    return found


def find_card(name: str, root: Path) -> Card | None:
    return next((card for card in cards(root) if name.lower() in (str(card.index), card.uuid.lower())), None)


class AmdSensor:
    name = "amdgpu"

    def __init__(self, card: Card, hwmon: Path) -> None:
        self.index = card.index
        self.whole_socket = bool(_APU.fullmatch(card.arch))
        self._card, self._hwmon = card, hwmon
        self._filter_seconds = _filter_seconds(card)
        self._residencies: list[int] = []

    @classmethod
    def find(cls, name: str, root: Path) -> "AmdSensor | None":
        card = find_card(name, root)
        hwmon = card and next(card.folder.glob("hwmon/hwmon*"), None)
        return cls(card, hwmon) if card and hwmon else None

    def read(self) -> SensorReading:
        watts = self._figure("power1_input", 1e6) or self._figure("power1_average", 1e6)
        cap = self._figure("power1_cap", 1e6)
        reasons = {POWER_LIMIT} if watts and cap and watts >= cap * _AT_POWER_LIMIT else set()
        for channel in ("temp1", "temp2", "temp3"):  # edge, junction and memory
            now, critical = self._figure(f"{channel}_input"), self._figure(f"{channel}_crit")
            reasons |= {TEMPERATURE} if now and critical and now >= critical else set()
        return SensorReading(
            watts=watts,
            celsius=self._figure("temp2_input", 1e3) or self._figure("temp1_input", 1e3),
            megahertz=self._figure("freq1_input", 1e6),
            busy_pct=_integer(self._card.folder / "gpu_busy_percent"),
            throttling=tuple(sorted(reasons | set(self._limits_met_since_last_reading()))),
            filter_seconds=self._filter_seconds,
        )

    def users(self) -> set[int]:
        """On an APU a process may have queues and no VRAM."""
        gpu_id, found = self._card.gpu_id, set()
        for process in self._card.processes.glob("[0-9]*"):
            with contextlib.suppress(OSError):  # it ended meanwhile
                queues = map(_integer, process.glob("queues/*/gpuid"))
                if _integer(process / f"vram_{gpu_id}") or gpu_id in queues:
                    found.add(int(process.name))
        return found

    def _figure(self, name: str, units: float = 1) -> float | None:
        value = _integer(self._hwmon / name)
        return value / units if value and value > 0 else None

    def _limits_met_since_last_reading(self) -> Iterator[str]:
        try:
            form, revision, *counters = _METRICS_3_0.unpack_from(
                (self._card.folder / "gpu_metrics").read_bytes()
            )
        except (OSError, struct.error):
            return
        if (form, revision) == (3, 0):
            changes = zip(_RESIDENCIES, self._residencies or counters, counters, strict=True)
            self._residencies = counters
            yield from (reason for reason, before, now in changes if reason and now != before)


def _filter_seconds(card: Card) -> float:
    with contextlib.suppress(OSError, struct.error):
        form, revision, microseconds = _FILTER_3_0.unpack_from((card.folder / "gpu_metrics").read_bytes())
        if (form, revision) == (3, 0) and 0 < microseconds / 1e6 <= _LONGEST_FILTER_SECONDS:
            return float(microseconds / 1e6)
    return _USUAL_FILTER_SECONDS if _FILTERED_APU.fullmatch(card.arch) else 0


def _text(path: Path) -> str:
    """Reading fails while a card sleeps or resets, and for one that a container was not given."""
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def _integer(path: Path) -> int | None:
    match = re.fullmatch(r"-?\d{1,20}\s*", _text(path), re.ASCII)
    return int(match[0]) if match else None
