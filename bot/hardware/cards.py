"""Works out which card a runner's processes use, given the variables that hide cards or rename them."""

import re
from collections.abc import Mapping

from . import amdgpu, host
from .sensors import find_sensor


def physical_device(device: str, env: Mapping[str, str]) -> str:
    """The index of the card behind a name such as ROCm1. The CPU counts as card 0: it feeds that one."""
    digits = re.search(r"[0-9]{1,4}$", device)
    card = str(int(digits[0])) if digits else "0"
    for device_list in _visible_device_lists(device, env):
        visible = re.findall(r"[\w-]{1,64}", device_list, re.ASCII)
        if card.isdecimal() and int(card) < len(visible):
            card = visible[int(card)]
    if card.isdecimal():
        return card
    sensor = find_sensor(card, "")  # by its UUID
    return str(sensor.index) if sensor else card


def _visible_device_lists(device: str, env: Mapping[str, str]) -> list[str]:
    """The values of the variables that renumber this device, from the runtime's down to the driver's."""
    cuda = env.get("CUDA_VISIBLE_DEVICES", "")
    if device.upper().startswith("CUDA"):
        return [cuda]
    # HIP reads CUDA's variable only in place of its own, and chooses among the cards that ROCr shows.
    hip = env.get("HIP_VISIBLE_DEVICES") or cuda
    return [hip, env.get("ROCR_VISIBLE_DEVICES", "")]


def architectures_in_use(device: str, env: Mapping[str, str]) -> list[str]:
    """This machine's architectures as HIP reports them, with that of the chosen AMD card first."""
    found = host.architectures()
    card = amdgpu.find_card(physical_device(device, env), host.ROOT)
    if card is None:
        return found
    override = re.fullmatch(r"(\d{1,2})\.(\d{1,2})\.(\d{1,2})", env.get("HSA_OVERRIDE_GFX_VERSION", ""))
    if override:
        major, minor, stepping = map(int, override.groups())
        return [f"gfx{major}{minor:x}{stepping:x}", *found]
    return list(dict.fromkeys([card.arch, *found]))
