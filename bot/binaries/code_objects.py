"""The kernels of one AMD code object."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgpack

from ..record.code_changes import Resources
from .elf import MAGIC, Damaged, Elf, Unsupported, stable_name
from .fingerprints import Fingerprints
from .occupancy import occupancy

AMDGPU = "EM_AMDGPU"
_METADATA_NOTE = 32
_OTHER_FORMS = {b"BC\xc0\xde": "GPU code as LLVM bitcode", b"\x03\x02\x23\x07": "GPU code as SPIR-V"}
_LAUNCH_BOUNDS = (".max_flat_workgroup_size", ".reqd_workgroup_size")
_FIGURES = (
    *(".vgpr_count", ".sgpr_count", ".vgpr_spill_count", ".sgpr_spill_count"),
    *(".private_segment_fixed_size", ".group_segment_fixed_size"),
)


@dataclass(frozen=True, slots=True)
class Kernel:
    symbol: str
    arch: str
    resources: Resources
    fingerprint: bytes
    code_object: int  # its place in the binary
    functions: tuple[str, ...]  # itself and its callees, as the symbol table names them


def read_kernels(content: bytes, index: int) -> Iterator[Kernel]:
    if not content.startswith(MAGIC):
        raise Unsupported(_OTHER_FORMS.get(content[:4], f"unknown GPU code that starts with {content[:4]!r}"))
    elf = Elf(content)
    if elf.machine != AMDGPU or not elf.linked:
        raise Unsupported("an unlinked code object" if elf.linked is False else f"GPU code for {elf.machine}")
    fingerprints = Fingerprints(elf)
    symbols = {symbol.name: symbol for symbol in elf.symbols}
    documents = list(_metadata(elf))
    if not documents or not all("amdhsa.target" in document for document in documents):
        raise Unsupported("a code object without the metadata of version 4 or later")
    for document in documents:
        arch = str(document["amdhsa.target"]).partition("--")[2][:100]
        for entry in document.get("amdhsa.kernels", ()):
            descriptor = symbols[stable_name(entry[".symbol"])]
            settings = elf.read(descriptor.address, 64)
            (distance,) = struct.unpack_from("<q", settings, 16)
            if (function := elf.symbol_at(descriptor.address + distance)) is None:
                raise Damaged("a kernel descriptor points to no function")
            digest, reached = fingerprints.of(function.address)
            callees = (each.name for each in map(elf.symbol_at, reached) if each and each.is_function)
            figures = [int(entry.get(key, 0)) for key in _FIGURES]
            vgprs, sgprs, vgpr_spills, sgpr_spills, scratch, lds = figures
            waves = occupancy(arch, vgprs, entry[".wavefront_size"])
            resources = Resources(vgprs, sgprs, vgpr_spills, sgpr_spills, scratch, lds, function.size, waves)
            bounds = repr([entry.get(key) for key in _LAUNCH_BOUNDS]).encode()
            fingerprint = digest + settings[:16] + settings[24:] + bounds
            yield Kernel(stable_name(entry[".name"]), arch, resources, fingerprint, index, tuple(callees))


def _metadata(elf: Elf) -> Iterator[dict[str, Any]]:
    for section in elf.sections:
        notes, position = elf.data(section) if section.kind == "SHT_NOTE" else b"", 0
        while position + 12 <= len(notes):
            name_size, size, kind = struct.unpack_from("<III", notes, position)
            start = position + 12 + name_size + -name_size % 4
            if kind == _METADATA_NOTE and notes.startswith(b"AMDGPU\0", position + 12):
                yield msgpack.unpackb(notes[start : start + size])
            position = start + size + -size % 4
