"""Finds changed constants. A function whose own bytes are the same can still read another value."""

import bisect
from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from .elf import Elf, Section, Symbol

_LARGEST_LITERAL = 64  # bytes, of the widest vector
_LEA = 0x8D
# Bytes that can begin a load, by how far they lie before its operand: mov, SSE, VEX and EVEX.
_LOADS = ((2, 0x8B), (3, 0x0F), (4, 0x0F), (4, 0xC5), (5, 0xC4), (6, 0x62))
_POINTER_BYTES = 8
# Text that the compiler has named, such as a function's name or a source's path.
_COMPILERS_TEXT = ("__func__", "__FUNCTION__", "__PRETTY_FUNCTION__", ".L.str")


class Literals:
    """The nameless numbers that the functions of a linked x86 binary load from its read-only data."""

    def __init__(self, elf: Elf) -> None:
        self._elf = elf
        self._places: list[int] = []  # of the operands, in order
        self._targets: list[int] = []
        starts = set(elf.symbol_starts)
        for place, target, is_an_address in _read_only_operands(elf):
            starts.add(target)
            if not is_an_address and not elf.symbol_at(target):
                self._places.append(place)
                self._targets.append(target)
        self._starts = sorted(starts)

    def of(self, function: Symbol) -> dict[int, bytes]:
        """Gives them by their operand's offset. Each is taken to end where something else begins."""
        first = bisect.bisect_left(self._places, function.address)
        last = bisect.bisect_left(self._places, function.address + function.size)
        found = {}
        for place, target in zip(self._places[first:last], self._targets[first:last], strict=True):
            following = bisect.bisect_right(self._starts, target)
            end = min([*self._starts[following : following + 1], target + _LARGEST_LITERAL])
            found[place - function.address] = self._elf.read(target, end - target)
        return found


def are_alike(before: dict[int, bytes], after: dict[int, bytes]) -> bool:
    """Padding may follow a literal in one binary alone, so the shorter reading counts."""
    pairs = ((before[offset], after[offset]) for offset in before.keys() & after.keys())
    return all(old.startswith(new) or new.startswith(old) for old, new in pairs)


def with_fixed_jump_tables(elf: Elf, section: Section) -> bytes:
    """Gives the section's bytes, with each jump table's entries counted from the start of the code.

    A compiler counts them from the table itself, so they change whenever the data before it grows.
    """
    data = bytearray(elf.data(section))
    code = next((each for each in elf.sections if each.name == ".text"), None)
    if section.name != ".rodata" or code is None or not elf.linked:
        return bytes(data)
    starts = sorted({target for _, target, is_an_address in _read_only_operands(elf) if is_an_address})
    for table, following in pairwise([*starts, section.address + section.size]):
        for at in range(table - section.address, following - section.address - 3, 4):
            target = table + int.from_bytes(data[at : at + 4], "little", signed=True) - code.address
            if table % 4 or not 0 <= target < code.size:
                break
            data[at : at + 4] = target.to_bytes(4, "little")
    return bytes(data)


def _read_only_operands(elf: Elf) -> list[tuple[int, int, bool]]:
    """Gives each RIP-relative operand in .rodata: its place, its target, and whether `lea` takes it."""
    rodata = next((section for section in elf.sections if section.name == ".rodata"), None)
    found: list[tuple[int, int, bool]] = []
    for section in elf.sections:
        if rodata is None or not section.executable or section.size < 16:
            continue
        code = np.frombuffer(elf.data(section), "u1")
        offsets = np.flatnonzero(code[5:-4] & 0xC7 == 0x05) + 6  # after such a ModRM byte
        displacements = code[offsets[:, None] + np.arange(4)].view("<i4").ravel()
        targets = section.address + offsets + 4 + displacements
        is_an_address = code[offsets - 2] == _LEA
        targets += ~is_an_address & (targets % 4 == 3)  # an immediate byte follows the operand
        starts_of_loads = [code[offsets - before] == byte for before, byte in _LOADS]
        is_a_load = np.logical_or.reduce(starts_of_loads) & (targets % 4 == 0)
        is_read_only = (targets >= rodata.address) & (targets < rodata.address + rodata.size)
        inside = is_read_only & (is_a_load | is_an_address)
        columns = (section.address + offsets, targets, is_an_address)
        found += zip(*(column[inside].tolist() for column in columns), strict=True)
    return sorted(found)


def has_changed_variables(base: Elf, head: Elf) -> bool:
    """Whether a table or a variable starts with another value than before. Any code may read it."""
    has_other_values = _differ(_variables(base, _value_of), _variables(head, _value_of))
    return has_other_values or has_changed_pointers(base, head)


def has_changed_pointers(base: Elf, head: Elf) -> bool:
    """Whether a table names another function than before. No function's own code shows that."""
    return _differ(_variables(base, _functions_named_by), _variables(head, _functions_named_by))


def _differ(before: dict[str, set[bytes]], after: dict[str, set[bytes]]) -> bool:
    return any(
        before[name] - after[name] and after[name] - before[name] for name in before.keys() & after.keys()
    )


def _variables(elf: Elf, read: Callable[[Elf, Symbol], bytes]) -> dict[str, set[bytes]]:
    """Gives the values by name. Local variables can share one, and a compiler numbers them."""
    found = defaultdict(set)
    for symbol in (symbol for symbol in elf.symbols if not symbol.is_function):
        section = elf.section_at(symbol.address)
        is_data = section is not None and section.name.startswith((".rodata", ".data", ".bss"))
        if is_data and not any(word in symbol.name for word in _COMPILERS_TEXT):
            found[symbol.name.partition(".")[0]].add(read(elf, symbol))
    return found


def _value_of(elf: Elf, variable: Symbol) -> bytes:
    """Leaves out addresses, which move, and the zeros at its end, which .bss does not store."""
    value = bytearray(elf.read(variable.address, variable.size))
    for offset, _ in elf.relocations_in(variable.address, variable.size):
        value[offset : offset + _POINTER_BYTES] = bytes(_POINTER_BYTES)
    return bytes(value).rstrip(b"\0")


def _functions_named_by(elf: Elf, variable: Symbol) -> bytes:
    """Counts what is imported too, which may be a function."""
    names = []
    for offset, relocation in elf.relocations_in(variable.address, variable.size):
        target = None if relocation.target is None else elf.symbol_at(relocation.target)
        if relocation.target is None:
            names.append(f"{offset} {relocation.name}")
        elif target and target.is_function:
            names.append(f"{offset} {target.name.partition('.')[0]}")
    return " ".join(names).encode()
