"""Command-line options of llama.cpp's programs."""

import string
from collections.abc import Collection, Mapping, Sequence

from ..devices import CPU, ggml_device

_LONGEST_SHORT_OPTION = 5  # -ncmoe
_SHORT_LONG_OPTIONS = ("mmap", "poll", "numa", "prio", "delay")
_PLACING_OPTIONS = {"-dev", "--device", "-sm", "--split-mode", "-ts", "--tensor-split", "-mg", "--main-gpu"}


def as_options(params: Mapping[str, str]) -> list[str]:
    """Turns a cell's parameters into options: `fa` stands for -fa, and `flash-attn` for --flash-attn."""
    words = []
    for key, value in params.items():
        is_short = len(key) <= _LONGEST_SHORT_OPTION and key not in _SHORT_LONG_OPTIONS
        words += [f"-{key}" if is_short else f"--{key.replace('_', '-')}", value]
    return words


def device_options(variables: Mapping[str, str], given: Collection[str]) -> list[str]:
    """Keeps a tool to the card that is locked and watched; left alone, it spreads over all of them.

    `given` are the user's own options. One that places the model is left to do so.
    """
    device = ggml_device(variables)
    if not device or not _PLACING_OPTIONS.isdisjoint(given):
        return []
    return ["-dev", "none" if device == CPU else device]


def without_dev(options: Sequence[str]) -> list[str]:
    """What `device_options` gave, for a llama-bench from before September 2025, which has no -dev."""
    if not options:
        return []
    if options[1] == "none":
        return ["-ngl", "0"]
    return ["-sm", "none", "-mg", options[1].lstrip(string.ascii_letters) or "0"]
