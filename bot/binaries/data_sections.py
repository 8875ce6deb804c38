"""Tells whether two binaries hold the same data, but for source paths and the commit's hash."""

import hashlib
import re
from typing import NamedTuple

from .constants import has_changed_pointers, has_changed_variables
from .elf import NVCC_TAG, SOURCE_SUFFIX, Elf

_COMMIT_HASH = re.compile(rb"(?<![\w .:=-])[0-9a-f]{7,40}(?:-dirty)?\0")
_NVCC_TAG = re.compile(NVCC_TAG.pattern.encode())


class _Digests(NamedTuple):
    exact: bytes
    without_zeros: bytes
    removed: list[int]  # the bytes taken out of each section


def has_the_same_data(base: Elf, head: Elf) -> bool:
    before, after = _digests(base), _digests(head)
    if before.removed == after.removed:
        return before.exact == after.exact and not has_changed_pointers(base, head)
    # A path of another length moves the padding. Without zeros, 1 and 256 look alike, so variables are read.
    return before.without_zeros == after.without_zeros and not has_changed_variables(base, head)


def _digests(elf: Elf) -> _Digests:
    exact, without_zeros, removed = hashlib.sha256(), hashlib.sha256(), []
    knows_its_commit = any("commit" in name.lower() for name in elf.symbol_names)  # such as ggml_commit
    for section in elf.sections:
        if not section.name.startswith((".rodata", ".data")) or section.name.startswith(".data.rel"):
            continue
        whole = _NVCC_TAG.sub(rb"\1", elf.data(section))  # kernels are registered by name
        data = _without_paths(_COMMIT_HASH.sub(b"", whole) if knows_its_commit else whole)
        exact.update(data)
        without_zeros.update(data.replace(b"\0", b"") if len(data) < len(whole) else data)
        removed.append(len(whole) - len(data))
    return _Digests(exact.digest(), without_zeros.digest(), removed)


def _without_paths(data: bytes) -> bytes:
    parts, position = [], 0
    for suffix in SOURCE_SUFFIX.finditer(data):
        path_start = max(data.rfind(0, position, suffix.start()), position)
        parts.append(data[position:path_start])
        position = suffix.end()
    return b"".join([*parts, data[position:]])
