"""Digests an AMD kernel with all that it calls and reads, wherever the linker put those."""

import bisect
import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .elf import SOURCE_SUFFIX, Elf, Section

# An address is taken by s_getpc_b64, then s_add_u32 and s_addc_u32 with a literal each.
_GET_PC = (0xBE801C00, 0xBE801F00, 0xBE804700)  # gfx8 and 9, gfx10, gfx11 and 12
_GET_PC_MASK = 0xFF80FFFF
_ADD = 0x8000FF00
_ADD_WITH_CARRY = 0x8200FF00
_ADD_MASK = 0xFF80FF00
_MOST_WORDS_BETWEEN = 3  # gfx12 puts a sign extension and waits there
_MOVE_LITERAL = 0x7E0002FF  # v_mov_b32
_MOVE_MASK = 0xFE01FFFF
_PADDING = (0, 0xBF800000, 0xBF9F0000)  # s_nop, s_code_end
_TEXT = re.compile(rb"[\t\n -~]{8,}\0")
_LONGEST_TEXT = 4096
_SOURCE_PATH = re.compile(rb"(?:.*[/\\])?([^/\\]+" + SOURCE_SUFFIX.pattern + rb")")
# These print a file and a line, and stop the program.
_REPORTS_A_LINE = re.compile(r"no_device_code|__assert_fail")
_LARGEST_LINE = 100_000
_WORDS_AROUND_A_REPORT = 24


class _Reference(NamedTuple):
    """A place in the code that takes the address of `target`."""

    place: int
    literals: tuple[int, int]  # their addresses
    target: int


@dataclass(frozen=True, slots=True)
class _Piece:
    """The digest of one function or variable, and the addresses that it refers to."""

    digest: bytes
    targets: list[int]


class Fingerprints:
    def __init__(self, elf: Elf) -> None:
        self._elf = elf
        self._references = sorted(self._find_references())
        self._places = [reference.place for reference in self._references]
        targets = {reference.target for reference in self._references}
        targets |= {relocation.target for relocation in elf.relocations.values() if relocation.target}
        self._boundaries = sorted(targets.union(elf.symbol_starts))
        self._pieces: dict[int, _Piece] = {}

    def of(self, address: int) -> tuple[bytes, list[int]]:
        """Returns the digest of a function with all that it reaches, and the addresses that it covers.

        Pieces are numbered in the order in which they are reached, so a rename or a move is no change.
        """
        digest = hashlib.blake2b(digest_size=16)
        reached = [address]
        numbers = {address: 0}
        for piece_address in reached:  # the list grows as the loop runs
            if piece_address not in self._pieces:
                self._pieces[piece_address] = self._piece(piece_address)
            piece = self._pieces[piece_address]
            for target in piece.targets:
                if target not in numbers:
                    numbers[target] = len(reached)
                    reached.append(target)
            target_numbers = [numbers[target] for target in piece.targets]
            digest.update(piece.digest + repr(target_numbers).encode())
        return digest.digest(), reached

    def _find_references(self) -> Iterator[_Reference]:
        for section in self._elf.sections:
            if not section.executable:
                continue
            data = self._elf.data(section)
            words = np.frombuffer(data, "<u4", len(data) // 4)
            for index in np.flatnonzero(np.isin(words & _GET_PC_MASK, _GET_PC)).tolist():
                following = words[index : index + 2 * _MOST_WORDS_BETWEEN + 5].tolist()
                low = _literal_index(_ADD, following, 1)
                if low is None:
                    continue
                high = _literal_index(_ADD_WITH_CARRY, following, low + 1)
                if high is None:
                    continue
                place = section.address + 4 * index
                literals = (place + 4 * low, place + 4 * high)
                yield _Reference(place, literals, place + 4 + _signed(following[low]))

    def _piece(self, address: int) -> _Piece:
        symbol = self._elf.symbol_at(address)
        section = self._elf.section_at(address)
        if section is None:
            return _Piece(b"nowhere", [])
        if self._reports_a_line(address):
            return _Piece(b"report", [])
        if symbol:
            start = symbol.address
            size = symbol.size
        else:
            start = address
            size = self._size_without_symbol(address, section)
        if section.executable:
            content, targets = self._code(start, size, padded=symbol is None)
        else:
            content, targets = self._variable(start, size, named=symbol is not None)
        digest = hashlib.sha256(b"%d %b" % (address - start, content)).digest()
        return _Piece(digest, targets)

    def _size_without_symbol(self, address: int, section: Section) -> int:
        """Returns the distance to the next known address, or to the end of the section."""
        if section.name == ".got":
            return 8  # one pointer
        end = section.address + section.size
        index = bisect.bisect_right(self._boundaries, address)
        if index < len(self._boundaries):
            end = min(end, self._boundaries[index])
        return end - address

    def _code(self, start: int, size: int, padded: bool) -> tuple[bytes, list[int]]:
        """Returns a function's code with addresses and line numbers zeroed, and what it refers to."""
        data = self._elf.read(start, size)
        words = np.frombuffer(data, "<u4", len(data) // 4).copy()
        first = bisect.bisect_left(self._places, start)
        last = bisect.bisect_left(self._places, start + len(data))
        targets = []
        for place, literals, target in self._references[first:last]:
            if start < target < start + size:  # a long jump, which moves with the function
                continue
            targets.append(target)
            for literal in literals:
                index = (literal - start) // 4
                words[index : index + 1] = 0  # a slice, because the literal can lie past the end
            if self._reports_a_line(target):
                _blank_line_numbers(words, (place - start) // 4)
        if padded:
            last_instruction = np.flatnonzero(~np.isin(words, _PADDING)).max(initial=0)
            words = words[: last_instruction + 1]
        return words.tobytes(), targets

    def _variable(self, start: int, size: int, named: bool) -> tuple[bytes, list[int]]:
        """Returns the bytes that identify a variable, and the addresses that it points to."""
        content = self._elf.read(start, size)
        text = _TEXT.match(content if named else self._elf.read(start, _LONGEST_TEXT))
        if text and (not named or text.end() == size):
            source_path = _SOURCE_PATH.fullmatch(text[0])
            if source_path:
                return source_path[1], []  # without the folder that it was built in
        if not named:
            content = text[0] if text else content.rstrip(b"\0")
        pointers = []
        targets = []
        for offset, relocation in self._elf.relocations_in(start, size):
            if relocation.target is None:
                pointers.append((offset, relocation.name))
            else:
                pointers.append((offset, ""))
                targets.append(relocation.target)
        known_size = size if named else 0
        layout = repr((known_size, pointers)).encode()
        return layout + content, targets

    def _reports_a_line(self, address: int) -> bool:
        """Whether the address holds a function that reports a source line, or a pointer to one."""
        symbol = self._elf.symbol_at(address)
        if symbol is None:
            pointer = self._elf.relocations.get(address)
            if pointer and pointer.target:
                symbol = self._elf.symbol_at(pointer.target)
        if symbol is None or not symbol.is_function:
            return False
        return _REPORTS_A_LINE.search(symbol.name) is not None


def _literal_index(opcode: int, words: list[int], first: int) -> int | None:
    """Returns the index of the literal of the next such instruction, if one is at or soon after `first`."""
    stop = min(first + _MOST_WORDS_BETWEEN + 1, len(words) - 1)
    for index in range(first, stop):
        if words[index] & _ADD_MASK == opcode:
            return index + 1
    return None


def _signed(word: int) -> int:
    return word - 2**32 if word >= 2**31 else word


def _blank_line_numbers(words: np.ndarray, call: int) -> None:
    """Zeroes the small literals near a call that reports a line. Even an edited comment moves that line."""
    near = words[max(call - _WORDS_AROUND_A_REPORT, 0) : call + _WORDS_AROUND_A_REPORT]
    instructions = near[:-1]
    literals = near[1:]
    is_line_number = (instructions & _MOVE_MASK == _MOVE_LITERAL) & (literals < _LARGEST_LINE)
    literals[is_line_number] = 0
