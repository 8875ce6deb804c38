"""Command-line options of llama.cpp's programs."""

from collections.abc import Mapping

from ...hardware import host
from ..adapter import Bench

_LONGEST_SHORT_OPTION = 5  # -ncmoe


def as_options(params: Mapping[str, str]) -> list[str]:
    """`fa` stands for -fa, and `flash-attn` for --flash-attn."""

    def flag(key: str) -> str:
        short = len(key) <= _LONGEST_SHORT_OPTION and key not in ("mmap", "poll", "numa", "prio", "delay")
        return f"-{key}" if short else f"--{key.replace('_', '-')}"

    return [word for key, value in params.items() for word in (flag(key), value)]


def device_options(bench: Bench) -> list[str]:
    """None unless the runner names its device: older builds lack the option."""
    if not (named := bench.env["KERNELDELTA_DEVICE"]):
        return []
    device = host.ggml_device(bench.env["KERNELDELTA_ARCH"], named)
    return ["-dev", "none" if device == "CPU" else device] if device else []
