"""One file of a build: its host code and its code objects."""

import contextlib
import mmap
from collections.abc import Iterator
from pathlib import Path

from . import bundles, fatbins
from .device_code import READERS
from .elf import MAGIC, Content, Damaged, Elf, Unsupported

_HIP_SECTION, _CUDA_SECTION = ".hip_fatbin", ".nv_fatbin"
GPU_SECTIONS = (_HIP_SECTION, _CUDA_SECTION)
OTHER_FILES = {
    b"MZ": "a Windows binary",
    b"\xcf\xfa\xed\xfe": "a macOS binary",
    b"!<arch>\n": "a static library; give its objects, or what is linked from it",
    b"BC\xc0\xde": "LLVM bitcode",
}
_OTHER_SECTIONS = {
    ".rocm_kpack_ref": "GPU code that is kept in separate kpack files",
    ".llvm.offloading": "GPU code that is not yet linked",
    bundles.PLAIN.decode(): "GPU code that is not yet linked",
}
_SPIRV = b"\x03\x02\x23\x07\x00"
_MAX_CODE_BYTES = 2**34  # unpacked, in one file


class Binary:
    """A host ELF file, a bare code object or cubin, or a bundle of those. Only the first has a `host`."""

    def __init__(self, content: Content) -> None:
        self.content = content
        self._bundled = content[:64].startswith((bundles.PLAIN, bundles.COMPRESSED))
        self._fat = content[: len(fatbins.MAGIC)] == fatbins.MAGIC
        self.host: Elf | None = None
        if content[: len(MAGIC)] == MAGIC:
            elf = Elf(content)
            if elf.machine not in READERS:
                self.host = elf
        elif not self._bundled and not self._fat:
            for magic, form in OTHER_FILES.items():
                if content[: len(magic)] == magic:
                    raise Unsupported(form)
            raise Damaged("not an ELF file, a code object or an offload bundle")

    def code_objects(self) -> Iterator[bytes]:
        """Yields the bytes of each GPU code object or cubin in the file."""
        total = 0
        for code_object in self._code_objects():
            total += len(code_object)
            if total > _MAX_CODE_BYTES:
                raise Unsupported(f"more than {_MAX_CODE_BYTES >> 30} GiB of GPU code")
            self._release_pages()
            yield code_object

    def _code_objects(self) -> Iterator[bytes]:
        if not (self.host or self._bundled or self._fat):
            yield self.content[:]
        for content, entries in self._bundles():
            yield from (content[entry.start : entry.end] for entry in entries)
        yield from (fatbins.unpack(self.content, entry) for entry in self._fat_entries() if entry.is_cubin)

    def bundle_targets(self) -> list[str]:
        """Returns the targets of a host binary's first bundle. Its other sources are compiled alike."""
        if self.host is None:
            return []
        for _, entries in self._bundles():
            return [entry.target for entry in entries]
        return []

    def _bundles(self) -> Iterator[tuple[Content, list[bundles.Entry]]]:
        for start, end in self._spans(_HIP_SECTION, is_whole_file=self._bundled):
            yield from bundles.bundles_in(self.content, start, end)

    def _fat_entries(self) -> Iterator[fatbins.Entry]:
        for start, end in self._spans(_CUDA_SECTION, is_whole_file=self._fat):
            yield from fatbins.entries_in(self.content, start, end)

    def _spans(self, section_name: str, is_whole_file: bool) -> Iterator[tuple[int, int]]:
        if is_whole_file:
            yield 0, len(self.content)
        for section in self.host.sections if self.host else ():
            if section.name == section_name and section.kind != "SHT_NOBITS":
                yield section.offset, section.offset + section.size

    def _release_pages(self) -> None:
        """Gives back the pages read so far. They count as our memory, and a library can hold gigabytes."""
        if isinstance(self.content, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            self.content.madvise(mmap.MADV_DONTNEED)

    def other_gpu_code(self) -> Iterator[str]:
        """Yields a description of each form of device code in the file that cannot be read."""
        entries = list(self._fat_entries())
        for arch in sorted(
            {entry.arch for entry in entries} - {entry.arch for entry in entries if entry.is_cubin}
        ):
            yield f"CUDA device code for compute_{arch}, which is compiled only when it is loaded"
        if self.host is None:
            return
        for section in self.host.sections:
            for prefix, form in _OTHER_SECTIONS.items():
                if section.name.startswith(prefix):
                    yield form
            if section.name in GPU_SECTIONS and section.kind == "SHT_NOBITS":
                yield "GPU code that was stripped"
            if section.name == "__nv_relfatbin" and not entries:
                yield "CUDA device code that is not yet linked"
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
