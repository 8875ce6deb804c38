"""Tells whether two binaries hold the same data, but for source paths and the commit's hash."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from .constants import has_changed_pointers, has_changed_variables, with_fixed_jump_tables
from .elf import NVCC_TAG, SOURCE_SUFFIX, Elf, Section

_COMMIT_HASH = re.compile(rb"(?<![\w .:=-])[0-9a-f]{7,40}(?:-dirty)?\0")
_NOT_TEXT = re.compile(rb"[\x00-\x08\xc0\xc1\xf5-\xff]")  # in UTF-8
_NVCC_TAG = re.compile(NVCC_TAG.pattern.encode())


class _Data(NamedTuple):
    """One section's."""

    content: bytes  # without the paths and the hash
    cuts: list[tuple[int, int]]  # where those were

    @property
    def without_padding(self) -> bytes:
        return self.content.replace(b"\0", b"") if self.cuts else self.content


def has_the_same_data(base: Elf, head: Elf) -> bool:
    before, after = _data_of(base, Elf.data), _data_of(head, Elf.data)
    if [each.cuts for each in before] == [each.cuts for each in after]:
        return before == after and not has_changed_pointers(base, head)
    # Another path moves the padding, and all that follows. Objects from ccache can bring any folder's paths.
    old, new = (
        [each.without_padding for each in _data_of(elf, with_fixed_jump_tables)] for elf in (base, head)
    )
    # Without zeros, 1 and 256 look alike, so variables are read.
    return old == new and not has_changed_variables(base, head)


def _data_of(elf: Elf, read: Callable[[Elf, Section], bytes]) -> list[_Data]:
    knows_its_commit = any("commit" in name.lower() for name in elf.symbol_names)  # such as ggml_commit
    found = []
    for section in elf.sections:
        if not section.name.startswith((".rodata", ".data")) or section.name.startswith(".data.rel"):
            continue
        whole = _NVCC_TAG.sub(rb"\1", read(elf, section))  # kernels are registered by name
        hashes = [match.span() for match in _COMMIT_HASH.finditer(whole)] if knows_its_commit else []
        cuts = sorted([*hashes, *_paths_in(whole)])
        starts, ends = [0, *(end for _, end in cuts)], [*(start for start, _ in cuts), len(whole)]
        found.append(_Data(b"".join(whole[start:end] for start, end in zip(starts, ends, strict=True)), cuts))
    return found


def _paths_in(data: bytes) -> Iterator[tuple[int, int]]:
    position = 0
    for suffix in SOURCE_SUFFIX.finditer(data):
        since_a_zero = data[max(data.rfind(0, position, suffix.start()), position) : suffix.start()]
        path = _NOT_TEXT.split(since_a_zero)[-1]  # a table may lie just before it
        yield suffix.start() - len(path), suffix.end()
        position = suffix.end()
