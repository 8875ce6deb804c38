"""The kernels of one CUDA cubin."""

import hashlib
import struct
from collections import defaultdict
from collections.abc import Iterator

from ..record.code_changes import Resources
from . import sass
from .code_objects import Kernel
from .elf import SOURCE_SUFFIX, Elf, SectionSymbol, Unsupported

CUDA = "EM_CUDA"
_NEW_HEADER_FROM = 8  # the ABI version that moved the architecture within the header's flags
_KERNEL_MARK = 0x10  # in a symbol's `other`

# Attributes in the .nv.info sections.
_MOST_THREADS, _IMPORTS, _EXACT_THREADS = 0x05, 0x0F, 0x10
_STACK_BYTES, _REGISTERS, _ANNOTATIONS = 0x12, 0x2F, 0x55
_HAS_A_SIZE = 4  # the format of an attribute that is followed by its value
_SPILL_OR_REFILL = 1
_UNKNOWN_STACK = 0xFFFFFFFF  # as with recursion

_RESERVES_SHARED_FROM, _RESERVED_SHARED_BYTES = 90, 1024
_REGISTERS_A_LANE, _REGISTER_STEP = 512, 8  # in each quarter of a multiprocessor
_MOST_WARPS = {75: 8, 86: 12, 87: 12, 88: 12, 89: 12, 110: 12, 120: 12, 121: 12}  # the others hold 16

Attributes = dict[int, list[bytes]]


def read_cubin(elf: Elf, index: int) -> Iterator[Kernel]:
    """Yields the kernels of a cubin. `index` is the cubin's place in its binary."""
    if not elf.linked:
        raise Unsupported("CUDA device code that is not yet linked")
    cubin = _Cubin(elf)
    for number, symbol in enumerate(cubin.symbols):
        if symbol.other & _KERNEL_MARK and symbol.section and elf.sections[symbol.section].executable:
            yield cubin.kernel(number, index)


class _Cubin:
    def __init__(self, elf: Elf) -> None:
        self.symbols = elf.section_symbols()
        self._elf = elf
        self._sections = {section.name: section for section in elf.sections}
        (flags,) = struct.unpack_from("<I", elf.content, 48)
        self._arch = (flags >> 8 if elf.content[8] >= _NEW_HEADER_FROM else flags) & 0xFF
        shared = self._attributes(".nv.info")
        self._registers = dict(struct.unpack("<II", value) for value in shared[_REGISTERS])
        self._stack_bytes = dict(struct.unpack("<II", value) for value in shared[_STACK_BYTES])
        self._addresses = dict(self._address_slots())
        self._constants = hashlib.sha256(self._data(".nv.constant3")).digest()
        self._apart = self._functions_apart()

    def kernel(self, number: int, index: int) -> Kernel:
        symbol = self.symbols[number]
        section = self._elf.sections[symbol.section]
        name = section.name.removeprefix(".text.")  # with the tags that the symbol's name has lost
        code = self._elf.data(section)
        attributes = self._attributes(f".nv.info.{name}")
        resources = self._resources(number, name, code, attributes)
        settings = (
            attributes[_MOST_THREADS],
            attributes[_EXACT_THREADS],
            resources.vgprs,
            resources.lds_bytes,
        )
        digest = hashlib.blake2b(self._digest(code, prints=bool(attributes[_IMPORTS])), digest_size=16)
        digest.update(self._data(f".nv.constant2.{name}") + self._apart + repr(settings).encode())
        return Kernel(symbol.name, f"sm_{self._arch}", resources, digest.digest(), index, functions=())

    def _digest(self, code: bytes, prints: bool) -> bytes:
        if self._arch < sass.FIRST_ARCH:
            return hashlib.sha256(code + self._constants + b"".join(self._addresses.values())).digest()
        return sass.fingerprint(code, self._addresses, self._constants, prints)

    def _functions_apart(self) -> bytes:
        """Digests the functions that have a section of their own, as with -rdc. Any kernel may call them."""
        with_kernels = {symbol.section for symbol in self.symbols if symbol.other & _KERNEL_MARK}
        digests = [
            self._digest(self._elf.data(section), prints=False)
            for number, section in enumerate(self._elf.sections)
            if section.name.startswith(".text.") and number not in with_kernels
        ]
        return hashlib.sha256(b"".join(sorted(digests))).digest()

    def _resources(self, number: int, name: str, code: bytes, attributes: Attributes) -> Resources:
        registers = self._registers.get(number, 0)
        stack_bytes = self._stack_bytes.get(number, 0)
        shared = self._sections.get(f".nv.shared.{name}")
        shared_bytes = shared.size if shared else 0
        if self._arch >= _RESERVES_SHARED_FROM:
            shared_bytes = max(shared_bytes - _RESERVED_SHARED_BYTES, 0)
        allotted = -(-max(registers, 1) // _REGISTER_STEP) * _REGISTER_STEP
        return Resources(
            vgprs=registers,
            sgprs=0,
            vgpr_spills=sass.registers_stored(code, _spill_offsets(attributes)),
            sgpr_spills=0,
            scratch_bytes=0 if stack_bytes == _UNKNOWN_STACK else stack_bytes,
            lds_bytes=shared_bytes,
            code_bytes=len(code),
            occupancy=min(_REGISTERS_A_LANE // allotted, _MOST_WARPS.get(self._arch, 16)),
        )

    def _address_slots(self) -> Iterator[tuple[int, bytes]]:
        """Yields each slot of the bank of addresses, with a digest of what it points to."""
        for prefix, layout in ((".rela", "<Q4xI8x"), (".rel", "<Q4xI")):
            for slot, number in struct.iter_unpack(layout, self._data(f"{prefix}.nv.constant4")):
                yield slot, hashlib.sha256(self._identity(self.symbols[number])).digest()

    def _identity(self, symbol: SectionSymbol) -> bytes:
        section = self._elf.sections[symbol.section]
        if section.name != ".nv.global.init":
            return symbol.name.encode()
        content = self._elf.data(section)[symbol.offset : symbol.offset + symbol.size]
        is_source_path = SOURCE_SUFFIX.search(content) and content.count(0) == 1
        return content.rpartition(b"/")[2] if is_source_path else content

    def _data(self, name: str) -> bytes:
        return self._elf.data(self._sections[name]) if name in self._sections else b""

    def _attributes(self, name: str) -> Attributes:
        data = self._data(name)
        found: Attributes = defaultdict(list)
        position = 0
        while position + 4 <= len(data):
            form, attribute, size = struct.unpack_from("<BBH", data, position)
            position += 4
            if form == _HAS_A_SIZE:
                found[attribute].append(data[position : position + size])
                position += size
        return found


def _spill_offsets(attributes: Attributes) -> Iterator[int]:
    for value in attributes[_ANNOTATIONS]:
        for kind, offset in struct.iter_unpack("<II", value[: len(value) // 8 * 8]):
            if kind != _SPILL_OR_REFILL:  # other kinds have other sizes
                break
            yield offset
