"""The kernels of one AMD code object."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgpack

from ..record.code_changes import Resources
from .elf import Damaged, Elf, Unsupported, stable_name
from .fingerprints import Fingerprints
from .occupancy import occupancy

AMDGPU = "EM_AMDGPU"
_METADATA_NOTE = 32
_LAUNCH_BOUNDS = (".max_flat_workgroup_size", ".reqd_workgroup_size")
_DESCRIPTOR_BYTES = 64
_NOTE_HEADER_BYTES = 12


@dataclass(frozen=True, slots=True)
class Kernel:
    symbol: str
    arch: str
    resources: Resources
    fingerprint: bytes
    code_object: int  # its place in the binary
    functions: tuple[str, ...]  # itself and its callees, as the symbol table names them; none in a cubin


def read_code_object(elf: Elf, index: int) -> Iterator[Kernel]:
    """Yields the kernels of a code object. `index` is the code object's place in its binary."""
    if not elf.linked:
        raise Unsupported("an unlinked code object")
    fingerprints = Fingerprints(elf)
    symbols = {symbol.name: symbol for symbol in elf.symbols}
    documents = list(_metadata(elf))
    if not documents or not all("amdhsa.target" in document for document in documents):
        raise Unsupported("a code object without the metadata of version 4 or later")
    for document in documents:
        arch = str(document["amdhsa.target"]).partition("--")[2][:100]
        for entry in document.get("amdhsa.kernels", ()):
            descriptor_address = symbols[stable_name(entry[".symbol"])].address
            descriptor = elf.read(descriptor_address, _DESCRIPTOR_BYTES)
            (distance_to_code,) = struct.unpack_from("<q", descriptor, 16)
            function = elf.symbol_at(descriptor_address + distance_to_code)
            if function is None:
                raise Damaged("a kernel descriptor points to no function")
            digest, reached = fingerprints.of(function.address)
            yield Kernel(
                symbol=stable_name(entry[".name"]),
                arch=arch,
                resources=_resources(entry, arch, function.size),
                fingerprint=digest + _launch_settings(descriptor, entry),
                code_object=index,
                functions=_function_names(elf, reached),
            )


def _resources(entry: dict[str, Any], arch: str, code_bytes: int) -> Resources:
    vgprs = int(entry.get(".vgpr_count", 0))
    return Resources(
        vgprs=vgprs,
        sgprs=int(entry.get(".sgpr_count", 0)),
        vgpr_spills=int(entry.get(".vgpr_spill_count", 0)),
        sgpr_spills=int(entry.get(".sgpr_spill_count", 0)),
        scratch_bytes=int(entry.get(".private_segment_fixed_size", 0)),
        lds_bytes=int(entry.get(".group_segment_fixed_size", 0)),
        code_bytes=code_bytes,
        occupancy=occupancy(arch, vgprs, entry[".wavefront_size"]),
    )


def _launch_settings(descriptor: bytes, entry: dict[str, Any]) -> bytes:
    """Returns a kernel's descriptor and launch bounds, without the distance to its code, which moves."""
    bounds = repr([entry.get(key) for key in _LAUNCH_BOUNDS]).encode()
    return descriptor[:16] + descriptor[24:] + bounds


def _function_names(elf: Elf, addresses: list[int]) -> tuple[str, ...]:
    symbols = (elf.symbol_at(address) for address in addresses)
    return tuple(symbol.name for symbol in symbols if symbol and symbol.is_function)


def _metadata(elf: Elf) -> Iterator[dict[str, Any]]:
    """Yields each AMDGPU metadata note, decoded."""
    for section in elf.sections:
        if section.kind != "SHT_NOTE":
            continue
        notes = elf.data(section)
        position = 0
        while position + _NOTE_HEADER_BYTES <= len(notes):
            name_size, size, kind = struct.unpack_from("<III", notes, position)
            name_start = position + _NOTE_HEADER_BYTES
            start = name_start + _padded(name_size)
            if kind == _METADATA_NOTE and notes.startswith(b"AMDGPU\0", name_start):
                yield msgpack.unpackb(notes[start : start + size])
            position = start + _padded(size)


def _padded(size: int) -> int:
    """Rounds up to a multiple of four bytes."""
    return (size + 3) // 4 * 4
