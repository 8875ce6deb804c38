"""Digests an AMD kernel with all that it calls and reads, wherever the linker put those."""

import bisect
import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .elf import SOURCE_SUFFIX, Elf

# An address is taken by s_getpc_b64, then s_add_u32 and s_addc_u32 with a literal each.
_GET_PC, _GET_PC_MASK = (0xBE801C00, 0xBE801F00, 0xBE804700), 0xFF80FFFF  # gfx8 and 9, gfx10, gfx11 and 12
_ADD, _ADD_WITH_CARRY, _ADD_MASK = 0x8000FF00, 0x8200FF00, 0xFF80FF00
_MOST_WORDS_BETWEEN = 3  # gfx12 puts a sign extension and waits there
_MOVE_LITERAL, _MOVE_MASK = 0x7E0002FF, 0xFE01FFFF  # v_mov_b32
_PADDING = (0, 0xBF800000, 0xBF9F0000)  # s_nop, s_code_end
_TEXT = re.compile(rb"[\t\n -~]{8,}\0")
_LONGEST_TEXT = 4096
_SOURCE_PATH = re.compile(rb"(?:.*[/\\])?([^/\\]+" + SOURCE_SUFFIX.pattern + rb")")
# These print a file and a line, and stop the program.
_REPORTS_A_LINE = re.compile(r"no_device_code|__assert_fail")
_LARGEST_LINE = 100_000
_WORDS_AROUND_A_REPORT = 24


class _Reference(NamedTuple):
    place: int
    literals: tuple[int, int]  # their addresses
    target: int


@dataclass(frozen=True, slots=True)
class _Piece:
    """A function or a variable."""

    digest: bytes
    targets: list[int]


class Fingerprints:
    def __init__(self, elf: Elf) -> None:
        self._elf = elf
        self._references = sorted(self._find_references())
        self._places = [reference.place for reference in self._references]
        targets = {each.target for each in self._references}
        targets |= {each.target for each in elf.relocations.values() if each.target}
        self._boundaries = sorted({*elf.symbol_starts, *targets})
        self._pieces: dict[int, _Piece] = {}

    def of(self, address: int) -> tuple[bytes, list[int]]:
        """The digest, and the addresses that it covers. Names play no part, so a rename is no change."""
        digest, order, numbers = hashlib.blake2b(digest_size=16), [address], {address: 0}
        for each in order:
            if each not in self._pieces:
                self._pieces[each] = self._piece(each)
            piece = self._pieces[each]
            for target in piece.targets:
                if target not in numbers:
                    numbers[target] = len(order)
                    order.append(target)
            digest.update(piece.digest + repr([numbers[target] for target in piece.targets]).encode())
        return digest.digest(), order

    def _find_references(self) -> Iterator[_Reference]:
        for section in self._elf.sections:
            if not section.executable:
                continue
            data = self._elf.data(section)
            words = np.frombuffer(data, "<u4", len(data) // 4)
            for index in np.flatnonzero(np.isin(words & _GET_PC_MASK, _GET_PC)).tolist():
                following = words[index : index + 2 * _MOST_WORDS_BETWEEN + 5].tolist()
                low = _literal_of(_ADD, following, 1)
                if low and (high := _literal_of(_ADD_WITH_CARRY, following, low + 1)):
                    place = section.address + 4 * index
                    distance = following[low] - (following[low] >> 31 << 32)
                    yield _Reference(place, (place + 4 * low, place + 4 * high), place + 4 + distance)

    def _piece(self, address: int) -> _Piece:
        symbol, section = self._elf.symbol_at(address), self._elf.section_at(address)
        if section is None:
            return _Piece(b"nowhere", [])
        if self._reports_a_line(address):
            return _Piece(b"report", [])
        if symbol:
            start, size = symbol.address, symbol.size
        else:  # it has no size, so it runs up to the next thing that is known
            index = bisect.bisect_right(self._boundaries, address)
            end = min([*self._boundaries[index : index + 1], section.address + section.size])
            start, size = address, 8 if section.name == ".got" else end - address
        if section.executable:
            content, targets = self._code(start, size, padded=symbol is None)
        else:
            content, targets = self._variable(start, size, named=symbol is not None)
        return _Piece(hashlib.sha256(b"%d %b" % (address - start, content)).digest(), targets)

    def _code(self, start: int, size: int, padded: bool) -> tuple[bytes, list[int]]:
        data = self._elf.read(start, size)
        words = np.frombuffer(data, "<u4", len(data) // 4).copy()
        first, last = (bisect.bisect_left(self._places, end) for end in (start, start + len(data)))
        targets = []
        for place, literals, target in self._references[first:last]:
            if start < target < start + size:  # a long jump, which moves with the function
                continue
            targets.append(target)
            for literal in literals:
                words[(literal - start) // 4 : (literal - start) // 4 + 1] = 0
            if self._reports_a_line(target):
                _blank_line_numbers(words, (place - start) // 4)
        if padded:
            words = words[: np.flatnonzero(~np.isin(words, _PADDING)).max(initial=0) + 1]
        return words.tobytes(), targets

    def _variable(self, start: int, size: int, named: bool) -> tuple[bytes, list[int]]:
        relocations = self._elf.relocations_in(start, size)
        content = self._elf.read(start, size)
        text = _TEXT.match(content if named else self._elf.read(start, _LONGEST_TEXT))
        if text and (path := _SOURCE_PATH.fullmatch(text[0])) and (not named or text.end() == size):
            return path[1], []  # without the folder that it was built in
        if not named:
            content = text[0] if text else content.rstrip(b"\0")
        pointers = [(offset, each.name if each.target is None else "") for offset, each in relocations]
        described = repr((size if named else 0, pointers)).encode()
        return described + content, [each.target for _, each in relocations if each.target is not None]

    def _reports_a_line(self, address: int) -> bool:
        symbol = self._elf.symbol_at(address)
        if symbol is None and (pointer := self._elf.relocations.get(address)) and pointer.target:
            symbol = self._elf.symbol_at(pointer.target)
        return bool(symbol and symbol.is_function and _REPORTS_A_LINE.search(symbol.name))


def _literal_of(opcode: int, words: list[int], first: int) -> int | None:
    candidates = range(first, min(first + _MOST_WORDS_BETWEEN + 1, len(words) - 1))
    return next((index + 1 for index in candidates if words[index] & _ADD_MASK == opcode), None)


def _blank_line_numbers(words: np.ndarray, call: int) -> None:
    """An edited comment moves the line that is passed to the report."""
    near = words[max(call - _WORDS_AROUND_A_REPORT, 0) : call + _WORDS_AROUND_A_REPORT]
    near[1:][(near[:-1] & _MOVE_MASK == _MOVE_LITERAL) & (near[1:] < _LARGEST_LINE)] = 0
