"""Counts a disassembly's instructions by kind."""

import functools
import re
from collections import Counter

# The first that matches applies. Those that tell most about a change come first.
_KINDS = {
    "ds_bpermute": r"ds_b?permute",
    "DPP": r"v_\w+_dpp",
    "lane swap": r"ds_swizzle|v_permlane",
    "scratch access": r"scratch_",
    "matrix": r"v_(mfma|smfmac|wmma|swmmac)",
    "dot product": r"v_(dual_)?dot",
    "load": r"(global|flat|t?buffer)_load",
    "store": r"(global|flat|t?buffer)_(store|atomic)",
    "LDS access": r"ds_",
    "barrier": r"s_barrier",
    "branch": r"s_(c?branch|swappc|setpc|call)",
    "vector": r"v_",
    "wait": r"s_(wait|delay|nop|clause)",
    "scalar": r"s_",
}
_LINE = re.compile(r"^[0-9a-f]+ <(.+)>:$|^\t(\w+)", re.MULTILINE)


def count_by_function(disassembly: str) -> dict[str, Counter[str]]:
    counts: dict[str, Counter[str]] = {}
    current: Counter[str] = Counter()
    for function, mnemonic in _LINE.findall(disassembly):
        if function:
            current = Counter()
            counts[function] = current
        else:
            current[_kind(mnemonic)] += 1
    return counts


def shift(base: Counter[str], head: Counter[str]) -> dict[str, tuple[int, int]]:
    """Returns base's and head's count of each kind of instruction whose count differs."""
    return {kind: (base[kind], head[kind]) for kind in _KINDS if base[kind] != head[kind]}


@functools.cache
def _kind(mnemonic: str) -> str:
    for kind, pattern in _KINDS.items():
        if re.match(pattern, mnemonic):
            return kind
    return ""
