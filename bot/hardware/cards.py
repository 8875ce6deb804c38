"""Works out which card a runner's processes use, given the variables that hide or disguise cards."""

import re
from collections.abc import Mapping

from . import amdgpu, host
from .sensors import find_sensor


def physical_device(device: str, env: Mapping[str, str]) -> str:
    """The index of the card behind a name such as ROCm1. The CPU counts as card 0: it feeds that one."""
    card = str(int(match[0])) if (match := re.search(r"[0-9]{1,4}$", device)) else "0"
    # HIP reads CUDA's variable only in place of its own, and chooses among the cards that ROCr shows.
    filters = [
        env.get("HIP_VISIBLE_DEVICES") or env.get("CUDA_VISIBLE_DEVICES"),
        env.get("ROCR_VISIBLE_DEVICES"),
    ]
    for listed in [env.get("CUDA_VISIBLE_DEVICES")] if device.upper().startswith("CUDA") else filters:
        visible = re.findall(r"[\w-]{1,64}", listed or "", re.ASCII)
        if card.isdecimal() and int(card) < len(visible):
            card = visible[int(card)]
    named = None if card.isdecimal() else find_sensor(card, "")  # by its UUID
    return str(named.index) if named else card


def architectures_in_use(device: str, env: Mapping[str, str]) -> list[str]:
    """This machine's architectures as HIP reports them, with that of the chosen AMD card first."""
    found = host.architectures()
    card = amdgpu.find_card(physical_device(device, env), host.ROOT)
    if card is None:
        return found
    disguise = re.fullmatch(r"(\d{1,2})\.(\d{1,2})\.(\d{1,2})", env.get("HSA_OVERRIDE_GFX_VERSION", ""))
    if disguise:
        major, minor, step = map(int, disguise.groups())
        return [f"gfx{major}{minor:x}{step:x}", *found]
    return list(dict.fromkeys([card.arch, *found]))
