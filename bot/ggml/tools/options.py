"""Command-line options of llama.cpp's programs."""

import string
from collections.abc import Collection, Mapping, Sequence

from ..devices import CPU, ggml_device, ggml_devices

_LONGEST_SHORT_OPTION = 5  # -ncmoe
_SHORT_LONG_OPTIONS = ("mmap", "poll", "numa", "prio", "delay")
_DEVICE_OPTIONS = {"-dev", "--device"}
_SPLIT_OPTIONS = {"-sm", "--split-mode", "-ts", "--tensor-split", "-mg", "--main-gpu"}


def as_options(params: Mapping[str, str]) -> list[str]:
    """Turns a cell's parameters into options: `fa` stands for -fa, and `flash-attn` for --flash-attn."""
    words = []
    for key, value in params.items():
        is_short = len(key) <= _LONGEST_SHORT_OPTION and key not in _SHORT_LONG_OPTIONS
        words += [f"-{key}" if is_short else f"--{key.replace('_', '-')}", value]
    return words


def device_options(variables: Mapping[str, str], given: Collection[str], separator: str = ",") -> list[str]:
    """Keeps a tool to the cards that are locked and watched; left alone, it spreads over all that it sees.

    `given` are the user's own options. With one that splits the model, it gets all of a runner's several
    cards, and is otherwise left to place the model. `separator` is how the tool wants cards listed.
    """
    if not _DEVICE_OPTIONS.isdisjoint(given):
        return []
    if not _SPLIT_OPTIONS.isdisjoint(given):
        devices = ggml_devices(variables)
        return ["-dev", separator.join(devices)] if len(devices) > 1 and all(devices) else []
    device = ggml_device(variables)
    return ["-dev", "none" if device == CPU else device] if device else []


def predates_dev(stdout: str, stderr: str) -> bool:
    """Whether llama-bench has refused -dev, and printed a usage text without it."""
    return "invalid parameter for argument: -dev" in stderr and "--device" not in stdout


def without_dev(options: Sequence[str], given: Collection[str]) -> list[str]:
    """What `device_options` gave, for a llama-bench from before September 2025, which has no -dev."""
    if not options:
        return []
    if options[1] == "none":
        return ["-ngl", "0"]
    indexes = [name.lstrip(string.ascii_letters) or "0" for name in options[1].split("/")]
    if len(indexes) == 1:
        return ["-sm", "none", "-mg", indexes[0]]
    # Equal shares for our cards, and none for the others. A user's own shares count every card.
    shares = ["1" if str(index) in indexes else "0" for index in range(max(map(int, indexes)) + 1)]
    placed = [] if "-ts" in given or "--tensor-split" in given else ["-ts", "/".join(shares)]
    return placed if "-mg" in given or "--main-gpu" in given else [*placed, "-mg", indexes[0]]
