"""Finds the host functions whose code differs. A function that only moved in the file is the same."""

import hashlib
import re
import struct
from collections import defaultdict
from collections.abc import Sequence, Set
from functools import cache, partial

import numpy as np

from ..record.code_changes import FunctionChange, HostBinary
from .constants import Literals, are_alike
from .data_sections import has_the_same_data
from .elf import SOURCE_SUFFIX, Elf, Symbol
from .straight_code import is_straight

_X86 = "EM_X86_64"
_IMMEDIATE_SIZES = (0, 1, 4, 2)  # what can follow a displacement within its instruction
_LOAD_ADDRESS = re.compile(rb"[\x48\x4c]\x8d[\x05\x0d\x15\x1d\x25\x2d\x35\x3d](....)", re.DOTALL)  # lea
_JUMP_THROUGH_TABLE = re.compile(rb"\xff\x25(....)", re.DOTALL)
_MOVE_IMMEDIATE = range(0xB8, 0xC0)
_LARGEST_LINE = 100_000
_BYTES_AROUND_A_LINE = 48
_CALL_OR_JUMP = re.compile(rb"[\xe8\xe9](?=(....))", re.DOTALL)
_COMPILER_NUMBERING = re.compile(r"\.\d+")
# What launches and registers kernels comes and goes with them, and tells nothing more.
_STUB = re.compile(r"__device_stub_|^__hip_|__cudaRegisterAll|__nv_cudaEntityRegisterCallback")


def compare_host(name: str, base: Elf, head: Elf, kernels: Set[str]) -> HostBinary:
    """Returns how the host code of two copies of a binary differs.

    Functions keep their mangled names. Those of a stripped or non-x86 binary may go unlisted.
    `kernels` are the symbols of its GPU kernels, which nvcc gives to their stubs too.
    """
    result = HostBinary(name, "unchanged", len(base.content), len(head.content))
    same_text = _text_digest(base) == _text_digest(head)
    both_x86 = base.machine == _X86 and head.machine == _X86
    same_imports = _imports(base) == _imports(head)
    same_data = has_the_same_data(base, head)
    surely_same_code = same_text and same_imports and base.linked
    if both_x86 and not surely_same_code:
        differing = _differing_functions(base, head, same_imports, same_data)
        result.functions = [
            function for function in differing if function.name.partition(".")[0] not in kernels
        ]
        result.differing_functions = len(result.functions)
    may_miss_functions = base.stripped or head.stripped or not both_x86
    if result.functions or (may_miss_functions and not same_text):
        result.change = "changed"
    elif not (same_imports and same_data):
        result.change = "data"
    return result


def _text_digest(elf: Elf) -> list[bytes]:
    return [hashlib.sha256(elf.data(section)).digest() for section in elf.sections if section.executable]


def _imports(elf: Elf) -> set[str]:
    return {relocation.name for relocation in elf.relocations.values() if relocation.target is None}


def _differing_functions(base: Elf, head: Elf, same_imports: bool, same_data: bool) -> list[FunctionChange]:
    """Returns the functions that were changed, added or removed, the largest change in size first."""
    base_functions = functions_by_name(base)
    head_functions = functions_by_name(head)
    matcher = _Matcher(base, head, same_imports)
    changes, unchanged = [], []
    seen = set()
    for name in base_functions | head_functions:
        before = base_functions.get(name, [])
        after = head_functions.get(name, [])
        addresses = (_addresses(before), _addresses(after))
        if addresses in seen:  # another name of the same function
            continue
        seen.add(addresses)
        if len(before) != len(after) or not all(map(matcher.same, before, after)):
            changes.append(FunctionChange(name, _total_size(before), _total_size(after)))
        else:
            unchanged += [(name, *pair) for pair in zip(before, after, strict=True)]
    if base.linked and (changes or same_data):  # or else the binary is known to differ in its data alone
        changes += _with_other_literals(base, head, unchanged)
    return sorted(changes, key=_size_change, reverse=True)


def _with_other_literals(
    base: Elf, head: Elf, functions: Sequence[tuple[str, Symbol, Symbol]]
) -> list[FunctionChange]:
    old, new = Literals(base), Literals(head)
    sizes = {
        name: before.size for name, before, after in functions if not are_alike(old.of(before), new.of(after))
    }
    return [FunctionChange(name, size, size) for name, size in sizes.items()]


def _addresses(symbols: list[Symbol]) -> tuple[int, ...]:
    return tuple(symbol.address for symbol in symbols)


def _total_size(symbols: list[Symbol]) -> int | None:
    if not symbols:
        return None
    return sum(symbol.size for symbol in symbols)


def _size_change(change: FunctionChange) -> int:
    return abs((change.head_bytes or 0) - (change.base_bytes or 0))


def functions_by_name(elf: Elf) -> dict[str, list[Symbol]]:
    """Returns the functions by name. Local functions can share a name."""
    found = defaultdict(list)
    for symbol in elf.symbols:
        if symbol.is_function and not _STUB.search(symbol.name):
            found[_lasting_name(symbol)].append(symbol)
    return found


def _lasting_name(symbol: Symbol) -> str:
    """Returns the name without the parts that vary from build to build. It can still be demangled."""
    return _COMPILER_NUMBERING.sub("", symbol.name)


class _Matcher:
    """Compares the x86 code of two functions.

    They are the same if each differing byte is part of an address of the same thing, or of a line number.
    """

    def __init__(self, base: Elf, head: Elf, same_imports: bool) -> None:
        self._base = base
        self._head = head
        # Most calls go to a few functions.
        self._in_base, self._in_head = cache(partial(_identity, base)), cache(partial(_identity, head))
        # Equal bytes can call another function, if that one took the old one's slot in the table.
        self._compare_calls = not (base.linked and same_imports)

    def same(self, before: Symbol, after: Symbol) -> bool:
        if before.size != after.size:
            return False
        if self._compare_calls and _called(self._base, before) != _called(self._head, after):
            return False
        old = self._base.read(before.address, before.size)
        new = self._head.read(after.address, after.size)
        if old == new:
            return True
        if len(old) != len(new):
            return False
        explained_until = 0
        for offset in np.flatnonzero(np.frombuffer(old, "u1") != np.frombuffer(new, "u1")).tolist():
            if offset < explained_until:
                continue
            # Try each four-byte field that holds this byte, has an opcode before it and overlaps no other.
            latest = min(offset, len(old) - 4)
            earliest = max(offset - 3, explained_until, 1)
            for field_start in range(latest, earliest - 1, -1):
                if self._explains(before, after, old, new, field_start):
                    explained_until = field_start + 4
                    break
            else:
                return False
        return True

    def _explains(self, before: Symbol, after: Symbol, old: bytes, new: bytes, at: int) -> bool:
        """Whether the four bytes at an offset address the same thing on both sides, or are a line number."""
        (old_value,) = struct.unpack_from("<i", old, at)
        (new_value,) = struct.unpack_from("<i", new, at)
        for immediate_size in _immediate_sizes(old, at):
            instruction_end = at + 4 + immediate_size
            target = self._in_base(before.address + instruction_end + old_value)
            if target and target == self._in_head(after.address + instruction_end + new_value):
                return True
        if old[at - 1] in _MOVE_IMMEDIATE and 0 < old_value < _LARGEST_LINE and 0 < new_value < _LARGEST_LINE:
            return self._near_a_source_path(before, old, at)
        return False

    def _near_a_source_path(self, function: Symbol, code: bytes, at: int) -> bool:
        """Whether the number at an offset goes to the same call as the path of a source file.

        A number there is an assertion's line, which any edit above it moves.
        """
        start = max(at - _BYTES_AROUND_A_LINE, 0)
        end = at + _BYTES_AROUND_A_LINE
        for load in _LOAD_ADDRESS.finditer(code, start, end):
            between = code[at + 4 : load.start()] if load.start() > at else code[load.end() : at + 4]
            if not is_straight(between):
                continue
            address = function.address + load.end() + _signed(load[1])
            relocation = self._base.relocations.get(function.address + load.start(1))
            if relocation:  # in an object file, the displacement is not yet filled in
                address = (relocation.target or 0) + 4
            text = self._base.read(address, 1024)
            if SOURCE_SUFFIX.search(text[: text.find(0) + 1]):
                return True
        return False


def _immediate_sizes(code: bytes, at: int) -> tuple[int, ...]:
    """Returns how many bytes of its instruction can follow a displacement; empty if none can start here."""
    previous = code[at - 1]
    is_call_or_jump = previous in (0xE8, 0xE9)
    is_conditional_jump = previous & 0xF0 == 0x80 and code[at - 2] == 0x0F
    if is_call_or_jump or is_conditional_jump:
        return (0,)
    if previous & 0xC7 == 0x05:  # the ModRM byte of a RIP-relative operand
        return _IMMEDIATE_SIZES
    return ()


def _called(elf: Elf, function: Symbol) -> list[tuple[int, str]]:
    """Returns the offset and the callee of each call that a function makes by name."""
    called = []
    if not elf.linked:
        for offset, relocation in elf.relocations_in(function.address, function.size):
            if not relocation.name.startswith(".L"):
                called.append((offset, relocation.name))
        return called
    for call in _CALL_OR_JUMP.finditer(elf.read(function.address, function.size)):
        target = function.address + call.end() + 4 + _signed(call[1])
        section = elf.section_at(target)
        if section and section.name.startswith(".plt"):
            called.append((call.start(), str(_identity(elf, target))))
    return called


def _identity(elf: Elf, address: int) -> tuple[str, int] | None:
    """Names what is at an address: a symbol and the offset into it, an import, or else only the section."""
    symbol = elf.symbol_at(address)
    if symbol:
        return _lasting_name(symbol), address - symbol.address
    section = elf.section_at(address)
    if section is None:
        return None
    if section.name.startswith(".plt"):
        jump = _JUMP_THROUGH_TABLE.search(elf.read(address, 16))
        if jump:
            address += jump.end() + _signed(jump[1])
    if section.name.startswith((".plt", ".got")):
        relocation = elf.relocations.get(address)
        if relocation and relocation.name:
            return relocation.name, 0
    return section.name, 0


def _signed(field: bytes) -> int:
    return int.from_bytes(field, "little", signed=True)
