"""The names by which ggml knows a runner's device."""

from collections.abc import Mapping

from ..hardware import host

CPU = "CPU"
_PREFIXES = {"HIP": "ROCm", "CUDA": "CUDA", "VULKAN": "Vulkan"}


def ggml_device(variables: Mapping[str, str]) -> str:
    """The device that a runner's variables name, such as ROCm0; empty if they name no backend."""
    return _name_of(variables["KERNELDELTA_DEVICE"], variables["KERNELDELTA_ARCH"])


def ggml_devices(variables: Mapping[str, str]) -> list[str]:
    """All the devices of a runner, which may have several."""
    devices = variables["KERNELDELTA_DEVICES"].split(",")
    return [_name_of(device, variables["KERNELDELTA_ARCH"]) for device in devices]


def _name_of(device: str, arch: str) -> str:
    if device.upper() == CPU:
        return CPU
    if device and not device.isdecimal():
        return device
    backend = host.backend_for(arch)
    if backend in _PREFIXES:
        return f"{_PREFIXES[backend]}{device or 0}"
    return CPU if arch == host.CPU_ARCH else ""
