"""One file of a build: its host code and its code objects."""

import contextlib
import mmap
from collections.abc import Iterator
from pathlib import Path

from . import bundles
from .code_objects import AMDGPU
from .elf import MAGIC, Content, Damaged, Elf, Unsupported

GPU_SECTION = ".hip_fatbin"
OTHER_FILES = {
    b"MZ": "a Windows binary",
    b"\xcf\xfa\xed\xfe": "a macOS binary",
    b"!<arch>\n": "a static library; give its objects, or what is linked from it",
    b"BC\xc0\xde": "LLVM bitcode",
}
_OTHER_SECTIONS = {
    ".nv_fatbin": "CUDA device code",
    "__nv_relfatbin": "CUDA device code",
    ".rocm_kpack_ref": "GPU code that is kept in separate kpack files",
    ".llvm.offloading": "GPU code that is not yet linked",
    bundles.PLAIN.decode(): "GPU code that is not yet linked",
}
_SPIRV = b"\x03\x02\x23\x07\x00"
_MAX_CODE_BYTES = 2**34  # unpacked, in one file


class Binary:
    """A host ELF file, a bare code object or an offload bundle. Only the first has a `host`."""

    def __init__(self, content: Content) -> None:
        self.content = content
        self._bundled = content[:64].startswith((bundles.PLAIN, bundles.COMPRESSED))
        self.host: Elf | None = None
        if content[: len(MAGIC)] == MAGIC:
            elf = Elf(content)
            if elf.machine != AMDGPU:
                self.host = elf
        elif not self._bundled:
            for magic, form in OTHER_FILES.items():
                if content[: len(magic)] == magic:
                    raise Unsupported(form)
            raise Damaged("not an ELF file, a code object or an offload bundle")

    def code_objects(self) -> Iterator[bytes]:
        """Yields the bytes of each GPU code object in the file."""
        if not self.host and not self._bundled:
            yield self.content[:]
            return
        total = 0
        for content, entries in self._bundles():
            for entry in entries:
                total += entry.end - entry.start
                if total > _MAX_CODE_BYTES:
                    raise Unsupported(f"more than {_MAX_CODE_BYTES >> 30} GiB of GPU code")
                code_object = content[entry.start : entry.end]
                self._release_pages()
                yield code_object

    def bundle_targets(self) -> list[str]:
        """Returns the targets of a host binary's first bundle. Its other sources are compiled alike."""
        if self.host is None:
            return []
        for _, entries in self._bundles():
            return [entry.target for entry in entries]
        return []

    def _bundles(self) -> Iterator[tuple[Content, list[bundles.Entry]]]:
        if self.host is None:
            yield from bundles.bundles_in(self.content, 0, len(self.content))
            return
        for section in self.host.sections:
            if section.name == GPU_SECTION and section.kind != "SHT_NOBITS":
                yield from bundles.bundles_in(self.content, section.offset, section.offset + section.size)

    def _release_pages(self) -> None:
        """Gives back the pages read so far. They count as our memory, and a library can hold gigabytes."""
        if isinstance(self.content, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            self.content.madvise(mmap.MADV_DONTNEED)

    def other_gpu_code(self) -> Iterator[str]:
        """Yields a description of each form of device code in the file that cannot be read."""
        if self.host is None:
            return
        for section in self.host.sections:
            for prefix, form in _OTHER_SECTIONS.items():
                if section.name.startswith(prefix):
                    yield form
            if section.name == GPU_SECTION and section.kind == "SHT_NOBITS":
                yield "GPU code that was stripped"
            end = section.offset + section.size
            if section.name in (".rodata", ".data") and self.content.find(_SPIRV, section.offset, end) >= 0:
                yield "SPIR-V shaders"


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Binary]:
    """Maps a file into memory as a `Binary`."""
    with path.open("rb") as file:
        if not file.read(1):
            raise Damaged("the file is empty")
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            yield Binary(content)
