"""Reads the kernels of either vendor's device code."""

import hashlib

from .code_objects import AMDGPU, Kernel, read_code_object
from .cubins import CUDA, read_cubin
from .elf import MAGIC, Elf, Unsupported

READERS = {AMDGPU: read_code_object, CUDA: read_cubin}  # by the ELF header's machine
_OTHER_FORMS = {b"BC\xc0\xde": "GPU code as LLVM bitcode", b"\x03\x02\x23\x07": "GPU code as SPIR-V"}


class KernelReader:
    """Reads equal code once, since most of a library is the same in both arms."""

    def __init__(self) -> None:
        self._known: dict[tuple[bytes, int], list[Kernel]] = {}

    def copy(self) -> "KernelReader":
        reader = KernelReader()
        reader._known = self._known.copy()
        return reader

    def read(self, content: bytes, index: int) -> list[Kernel]:
        """`index` is the code's place in its binary."""
        key = hashlib.sha256(content).digest(), index
        if key not in self._known:
            self._known[key] = _read(content, index)
        return self._known[key]


def _read(content: bytes, index: int) -> list[Kernel]:
    if not content.startswith(MAGIC):
        raise Unsupported(_OTHER_FORMS.get(content[:4], f"unknown GPU code that starts with {content[:4]!r}"))
    elf = Elf(content)
    if elf.machine not in READERS:
        raise Unsupported(f"GPU code for {elf.machine}")
    return list(READERS[elf.machine](elf, index))
