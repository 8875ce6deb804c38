"""The names that compilers give to cards and to families of cards."""

import re
from collections.abc import Sequence

_TARGET = re.compile(r"gfx\d{1,2}(?:\d[0-9a-f]|(?:-\d)?-generic)")
# From LLVM's "User Guide for AMDGPU Backend": the cards on which each generic target's code runs.
_GENERIC_TARGETS = {
    "gfx9-generic": r"gfx90[02469c]",
    "gfx9-4-generic": r"gfx9(4[012]|50)",
    "gfx10-1-generic": r"gfx101\d",
    "gfx10-3-generic": r"gfx103\d",
    "gfx11-generic": r"gfx11[05]\d",
    "gfx12-generic": r"gfx120\d",
}


def is_amd_target(name: str) -> bool:
    """Whether the name is like `gfx1151`, `gfx90a` or `gfx11-generic`."""
    return bool(_TARGET.fullmatch(name))


def amd_targets_in(text: str) -> list[str]:
    """The targets in a list such as `gfx906;gfx90a:xnack-`, without their features."""
    return _TARGET.findall(text)


def runs_on(target: str, card: str) -> bool:
    """Whether code that was compiled for the target runs on the card."""
    if target in _GENERIC_TARGETS:
        return target == card or bool(re.fullmatch(_GENERIC_TARGETS[target], card))
    if target.endswith("-generic"):  # newer than the table, so only its generation is known
        return card.startswith(target.partition("-")[0])
    return target == card


def chosen_by(card: str, built: Sequence[str]) -> list[str]:
    """Of the architectures in a build, those whose code the card runs; all of them if that is not known."""
    if card.startswith("sm_"):
        older = [name for name in built if 0 < _cuda_number(name) <= _cuda_number(card)]
        chosen = [max(older, key=_cuda_number)] if older else []
    else:
        chosen = [name for name in built if name.partition(":")[0] == card]
        chosen = chosen or [name for name in built if runs_on(name.partition(":")[0], card)]
    return chosen or list(built)


def _cuda_number(name: str) -> int:
    number = re.match(r"sm_(\d+)", name)
    return int(number[1]) if number else 0
