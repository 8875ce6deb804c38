"""Unpacks nvcc's fat binaries, which hold a cubin or PTX text for each architecture."""

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

import lz4.block
import zstandard

from .bundles import MAX_UNPACKED_BYTES
from .elf import Content, Damaged, Unsupported

MAGIC = b"\x50\xed\x55\xba"
_HEADER = struct.Struct("<6xHQ")  # its own size, and that of the entries
# The kind, the header's size, the padded and the packed size, the architecture, flags and the unpacked size.
_ENTRY = struct.Struct("<H2xIQI8xI8xQ8xQ")
_CUBIN = 2
_LZ4, _ZSTD = 0x2000, 0x8000
_NOT_PADDING = re.compile(rb"[^\0]")


class Entry(NamedTuple):
    is_cubin: bool  # otherwise it is compiled only when it is loaded
    arch: int  # 90 for sm_90
    start: int
    end: int
    flags: int
    unpacked_size: int


def entries_in(content: Content, start: int, end: int) -> Iterator[Entry]:
    """Yields the entries of all the fat binaries between two offsets."""
    while found := _NOT_PADDING.search(content, start, end):
        start = found.start()
        if content[start : start + len(MAGIC)] != MAGIC:
            raise Unsupported("CUDA device code of an unknown form")
        header_size, size = _HEADER.unpack_from(content, start)
        if header_size < _HEADER.size or start + header_size + size > end:
            raise Damaged("a CUDA fat binary is cut off")
        yield from _entries(content, start + header_size, start + header_size + size)
        start += header_size + size


def _entries(content: Content, start: int, end: int) -> Iterator[Entry]:
    while start < end:
        kind, header_size, size, packed_size, arch, flags, unpacked_size = _ENTRY.unpack_from(content, start)
        data_start = start + header_size
        start = data_start + size
        if header_size < _ENTRY.size or start > end or packed_size > size:
            raise Damaged("an entry of a CUDA fat binary is cut off")
        yield Entry(
            kind == _CUBIN, arch, data_start, data_start + (packed_size or size), flags, unpacked_size
        )


def unpack(content: Content, entry: Entry) -> bytes:
    data = content[entry.start : entry.end]
    if not entry.flags & (_LZ4 | _ZSTD):
        return data
    if entry.unpacked_size > MAX_UNPACKED_BYTES:
        raise Unsupported(f"a cubin that unpacks to more than {MAX_UNPACKED_BYTES >> 20} MiB")
    if entry.flags & _ZSTD:
        return zstandard.ZstdDecompressor().stream_reader(data).read(entry.unpacked_size)
    return bytes(lz4.block.decompress(data, uncompressed_size=entry.unpacked_size))
