"""Unpacks clang's offload bundles: plain, compressed, and several in a row."""

import re
import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import zstandard

from .elf import Content, Damaged, Unsupported

PLAIN = b"__CLANG_OFFLOAD_BUNDLE__"
COMPRESSED = b"CCOB"
MAX_UNPACKED_BYTES = 2**30  # of one bundle, which holds one source file
_MAX_ENTRIES = 256
_LONGEST_TARGET = 200
_NOT_PADDING = re.compile(rb"[^\0]")
# After the magic, the version and the method: the whole size and the unpacked size, then a hash.
_COMPRESSED_HEADERS = {2: struct.Struct("<8xII8x"), 3: struct.Struct("<8xQQ8x")}
_VERSION_1_HEADER = struct.Struct("<8xI8x")  # lacks the whole size
_ZLIB, _ZSTD = 0, 1


class Entry(NamedTuple):
    target: str  # such as hipv4-amdgcn-amd-amdhsa--gfx1151
    start: int
    end: int


def bundles_in(content: Content, start: int, end: int) -> Iterator[tuple[Content, list[Entry]]]:
    """Yields each bundle between two offsets, as the bytes that it lies in and its device entries."""
    while found := _NOT_PADDING.search(content, start, end):
        start = found.start()
        if content[start : start + len(COMPRESSED)] == COMPRESSED:
            unpacked, start = _unpack(content, start, end)
            entries, _ = _entries(unpacked, 0, len(unpacked))
            yield unpacked, entries
        else:
            entries, start = _entries(content, start, end)
            yield content, entries


def _entries(content: Content, start: int, end: int) -> tuple[list[Entry], int]:
    """Returns a plain bundle's device entries, and where the bundle ends."""
    if content[start : start + len(PLAIN)] != PLAIN:
        raise Unsupported(f"an unknown kind of GPU bundle, which starts with {content[start : start + 8]!r}")
    (count,) = struct.unpack_from("<Q", content, start + len(PLAIN))
    if count > _MAX_ENTRIES:
        raise Damaged(f"a GPU bundle has {count:,} entries; the limit is {_MAX_ENTRIES}")
    entries = []
    position = start + len(PLAIN) + 8
    data_end = start
    for _ in range(count):
        offset, size, id_length = struct.unpack_from("<QQQ", content, position)
        position += 24
        target = content[position : position + min(id_length, _LONGEST_TARGET)].decode(errors="replace")
        position += id_length
        if size:
            entry_end = start + offset + size
            data_end = max(data_end, entry_end)
            if not target.startswith("host-"):
                entries.append(Entry(target, start + offset, entry_end))
        if max(data_end, position) > end:
            raise Damaged("a GPU bundle is cut off")
    return entries, max(data_end, position)


def _unpack(content: Content, start: int, end: int) -> tuple[bytes, int]:
    """Returns the plain bundle inside a compressed one, and where the compressed one ends."""
    version, method = struct.unpack_from("<HH", content, start + len(COMPRESSED))
    if version not in (1, *_COMPRESSED_HEADERS) or method not in (_ZLIB, _ZSTD):
        raise Unsupported(f"a compressed GPU bundle of version {version}, method {method}")
    if version == 1:
        header = _VERSION_1_HEADER
        (unpacked_size,) = header.unpack_from(content, start)
        bundle_end = _next_bundle_start(content, start, end)
    else:
        header = _COMPRESSED_HEADERS[version]
        whole_size, unpacked_size = header.unpack_from(content, start)
        bundle_end = start + whole_size
    if unpacked_size > MAX_UNPACKED_BYTES:
        raise Unsupported(f"a GPU bundle that unpacks to more than {MAX_UNPACKED_BYTES >> 20} MiB")
    packed_start = start + header.size
    if version != 1 and not packed_start < bundle_end <= end:
        raise Damaged("a compressed GPU bundle is cut off")
    packed = content[packed_start:bundle_end]
    if method == _ZLIB:
        unpacked = zlib.decompressobj().decompress(packed, unpacked_size + 1)
    else:
        unpacked = zstandard.ZstdDecompressor().stream_reader(packed).read(unpacked_size)
    if len(unpacked) != unpacked_size:
        raise Damaged("a compressed GPU bundle does not unpack to its declared size")
    return unpacked, bundle_end


def _next_bundle_start(content: Content, start: int, end: int) -> int:
    """Returns where the next bundle with the same magic, version and method starts, or else `end`."""
    following = content.find(content[start : start + 8], start + 8, end)
    return end if following < 0 else following
