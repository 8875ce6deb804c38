"""The devices that ggml names as it starts."""

import re

_DEVICE = re.compile(r"Device \d+: ([^,\n]{1,100}), (gfx\w+|compute capability [\d.]+)")
_VULKAN_DEVICE = re.compile(r"ggml_vulkan: \d+ = ([^|\n]{1,100}) \|")
_DESCRIPTION = re.compile(r"Device description: (.{1,100})")


def devices_in(text: str) -> dict[str, str]:
    """Returns the settings `device` and `architecture`, each only if the text names it."""
    devices = _DEVICE.findall(text)
    names = _DESCRIPTION.findall(text)
    if not names:
        names = [name for name, _ in devices]
    if not names:
        names = _VULKAN_DEVICE.findall(text)
    settings = {}
    if names:
        settings["device"] = _join_distinct(names)
    if devices:
        settings["architecture"] = _join_distinct([arch for _, arch in devices])
    return settings


def _join_distinct(values: list[str]) -> str:
    return ", ".join(dict.fromkeys(value.strip() for value in values))
