"""The devices that ggml names as it starts."""

import re

_DEVICE = re.compile(r"Device \d+: ([^,\n]{1,100}), (gfx\w+|compute capability [\d.]+)")
_VULKAN_DEVICE = re.compile(r"ggml_vulkan: \d+ = ([^|\n]{1,100}) \|")
_DESCRIPTION = re.compile(r"Device description: (.{1,100})")


def devices_in(text: str) -> dict[str, str]:
    devices = _DEVICE.findall(text)
    names = _DESCRIPTION.findall(text) or [name for name, _ in devices] or _VULKAN_DEVICE.findall(text)
    found = {"device": names, "architecture": [arch for _, arch in devices]}
    return {key: ", ".join(dict.fromkeys(map(str.strip, values))) for key, values in found.items() if values}
