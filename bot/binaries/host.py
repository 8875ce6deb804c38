"""Finds the host functions whose code differs, and not only its place in the file."""

import hashlib
import re
import struct
from collections import defaultdict

import numpy as np

from ..record.code_changes import FunctionChange, HostBinary
from .elf import SOURCE_SUFFIX, Elf, Symbol

_X86 = "EM_X86_64"
_IMMEDIATE_SIZES = (0, 1, 4, 2)  # what can follow a displacement within its instruction
_LOAD_ADDRESS = re.compile(rb"[\x48\x4c]\x8d[\x05\x0d\x15\x1d\x25\x2d\x35\x3d](....)", re.DOTALL)  # lea
_JUMP_THROUGH_TABLE = re.compile(rb"\xff\x25(....)", re.DOTALL)
_MOVE_IMMEDIATE = range(0xB8, 0xC0)
_LARGEST_LINE = 100_000
_BYTES_AROUND_A_LINE = 48
_CALL_OR_JUMP = re.compile(rb"[\xe8\xe9](?=(....))", re.DOTALL)
_COMPILER_NUMBERING = re.compile(r"\.\d+")
_COMMIT_HASH = re.compile(rb"(?<![\w .:=-])[0-9a-f]{7,40}(?:-dirty)?\0")
# nvcc puts a hash of the source's path, or its own process number, into local names.
_NVCC_TAG = re.compile(r"(_GLOBAL__N__|_INTERNAL_|tmpxft_|_cu_)[0-9a-f]{8}")


def compare_host(name: str, base: Elf, head: Elf) -> HostBinary:
    """Functions keep their mangled names. Those of a stripped or non-x86 binary may go unlisted."""
    result = HostBinary(name, "unchanged", len(base.content), len(head.content))
    same_text = _text_digest(base) == _text_digest(head)
    readable = base.machine == head.machine == _X86
    same_imports = _imports(base) == _imports(head)
    if readable and not (same_text and same_imports and base.linked):
        result.functions = _differing_functions(base, head, same_imports)
        result.differing_functions = len(result.functions)
    if result.functions or (not same_text and (base.stripped or head.stripped or not readable)):
        result.change = "changed"
    elif not same_imports or _data_digest(base) != _data_digest(head):
        result.change = "data"
    return result


def _text_digest(elf: Elf) -> list[bytes]:
    return [hashlib.sha256(elf.data(section)).digest() for section in elf.sections if section.executable]


def _data_digest(elf: Elf) -> bytes:
    """Digests the constants, without source paths, the commit's hash, and the padding that those move."""
    digest = hashlib.sha256()
    knows_its_commit = any("commit" in name.lower() for name in elf.symbol_names)  # such as ggml_commit
    for section in elf.sections:
        if section.name.startswith((".rodata", ".data")) and not section.name.startswith(".data.rel"):
            data, position, hashes = elf.data(section), 0, 0
            if knows_its_commit:
                data, hashes = _COMMIT_HASH.subn(b"", data)
            for suffix in SOURCE_SUFFIX.finditer(data):
                start = max(data.rfind(0, position, suffix.start()), position)
                digest.update(data[position:start].replace(b"\0", b""))
                position = suffix.end()
            rest = data[position:]
            digest.update(rest.replace(b"\0", b"") if position or hashes else rest)
    return digest.digest()


def _imports(elf: Elf) -> set[str]:
    return {each.name for each in elf.relocations.values() if each.target is None}


def _differing_functions(base: Elf, head: Elf, same_imports: bool) -> list[FunctionChange]:
    """The largest change in size comes first."""
    sides = _functions(base), _functions(head)
    matcher = _Matcher(base, head, same_imports)
    changes, seen = [], set()
    for name in sides[0] | sides[1]:
        before, after = sides[0].get(name, []), sides[1].get(name, [])
        addresses = tuple(tuple(each.address for each in side) for side in (before, after))
        if addresses in seen:  # another name of the same function
            continue
        seen.add(addresses)
        if len(before) != len(after) or not all(map(matcher.same, before, after)):
            sizes = (sum(each.size for each in side) or None for side in (before, after))
            changes.append(FunctionChange(name, *sizes))
    return sorted(changes, key=lambda each: -abs((each.head_bytes or 0) - (each.base_bytes or 0)))


def _functions(elf: Elf) -> dict[str, list[Symbol]]:
    found = defaultdict(list)
    for symbol in elf.symbols:
        # The stubs that launch and register kernels come and go with them, and tell nothing more.
        if (
            symbol.is_function
            and "__device_stub__" not in symbol.name
            and not symbol.name.startswith("__hip_")
        ):
            found[_lasting_name(symbol)].append(symbol)
    return found


def _lasting_name(symbol: Symbol) -> str:
    """The same from build to build, and still a mangled name."""
    return _NVCC_TAG.sub(r"\g<1>00000000", _COMPILER_NUMBERING.sub("", symbol.name))


class _Matcher:
    """Two functions are the same if each differing byte is part of an address of the same thing."""

    def __init__(self, base: Elf, head: Elf, same_imports: bool) -> None:
        self._base, self._head = base, head
        # Equal bytes can call another function, if that one took the old one's slot in the table.
        self._compare_calls = not (base.linked and same_imports)

    def same(self, before: Symbol, after: Symbol) -> bool:
        if before.size != after.size:
            return False
        if self._compare_calls and _called(self._base, before) != _called(self._head, after):
            return False
        old, new = self._base.read(before.address, before.size), self._head.read(after.address, after.size)
        if old == new or len(old) != len(new):
            return old == new
        explained = 0
        for offset in np.flatnonzero(np.frombuffer(old, "u1") != np.frombuffer(new, "u1")).tolist():
            if offset >= explained:
                fields = range(min(offset, len(old) - 4), max(offset - 4, explained - 1, 0), -1)
                field = next((at for at in fields if self._explains(before, after, old, new, at)), None)
                if field is None:
                    return False
                explained = field + 4
        return True

    def _explains(self, before: Symbol, after: Symbol, old: bytes, new: bytes, at: int) -> bool:
        (was,), (now,) = struct.unpack_from("<i", old, at), struct.unpack_from("<i", new, at)
        opcode = old[at - 1]
        jumps = opcode in (0xE8, 0xE9) or (opcode & 0xF0 == 0x80 and old[at - 2] == 0x0F)
        for extra in (0,) if jumps else _IMMEDIATE_SIZES if opcode & 0xC7 == 0x05 else ():
            end = at + 4 + extra
            target = _identity(self._base, before.address + end + was)
            if target and target == _identity(self._head, after.address + end + now):
                return True
        if opcode in _MOVE_IMMEDIATE and 0 < was < _LARGEST_LINE and 0 < now < _LARGEST_LINE:
            return self._near_a_source_path(before, old, at)
        return False

    def _near_a_source_path(self, function: Symbol, code: bytes, at: int) -> bool:
        """Then the number is an assertion's line, which any edit above it moves."""
        start, end = max(at - _BYTES_AROUND_A_LINE, 0), at + _BYTES_AROUND_A_LINE
        for load in _LOAD_ADDRESS.finditer(code, start, end):
            address = function.address + load.end() + _signed(load[1])
            if unlinked := self._base.relocations.get(function.address + load.start(1)):
                address = (unlinked.target or 0) + 4
            text = self._base.read(address, 1024)
            if SOURCE_SUFFIX.search(text[: text.find(0) + 1]):
                return True
        return False


def _called(elf: Elf, function: Symbol) -> list[tuple[int, str]]:
    """What it calls by name, and where."""
    if not elf.linked:
        relocations = elf.relocations_in(function.address, function.size)
        return [(offset, each.name) for offset, each in relocations if not each.name.startswith(".L")]
    called = []
    for call in _CALL_OR_JUMP.finditer(elf.read(function.address, function.size)):
        target = function.address + call.end() + 4 + _signed(call[1])
        if (section := elf.section_at(target)) and section.name.startswith(".plt"):
            called.append((call.start(), str(_identity(elf, target))))
    return called


def _identity(elf: Elf, address: int) -> tuple[str, int] | None:
    if symbol := elf.symbol_at(address):
        return _lasting_name(symbol), address - symbol.address
    if (section := elf.section_at(address)) is None:
        return None
    if section.name.startswith(".plt") and (jump := _JUMP_THROUGH_TABLE.search(elf.read(address, 16))):
        address += jump.end() + _signed(jump[1])
    relocation = elf.relocations.get(address) if section.name.startswith((".plt", ".got")) else None
    return relocation.name if relocation and relocation.name else section.name, 0


def _signed(field: bytes) -> int:
    return int.from_bytes(field, "little", signed=True)
