"""Reads NVIDIA's machine code from Volta on, where an instruction has 16 bytes, without a disassembler."""

import hashlib
from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

FIRST_ARCH = 70
_INSTRUCTION_BYTES = 16
_OPCODE = 0xFFF
_CONSTANT_FORMS = (3, 5)  # of an opcode's top three bits: one operand is read from a constant bank
_LOAD_CONSTANT, _LOAD_UNIFORM_CONSTANT = 0xB82, 0x7AC
_NO_REGISTER = 0xFF
_CONSTANTS_BANK, _ADDRESSES_BANK = 3, 4
_MOVE_IMMEDIATE = (0x802, 0x882, 0x424, 0x431, 0x435)
# How many instructions before a call may set up its line number: of printf or assert, and of a wrapper.
_ARGUMENTS_BEFORE = {0x343: 24, 0x944: 4}
_LARGEST_LINE = 100_000
_STORE_LOCAL = 0x387
_REGISTERS_STORED = {5: 2, 6: 4}  # by the width's code; any other stores one

Words = NDArray[np.uint64]


def fingerprint(code: bytes, addresses: Mapping[int, bytes], constants: bytes, prints: bool) -> bytes:
    """Digests a kernel with the data that it reads, wherever that lies, and without the lines that it prints.

    `addresses` identifies what each slot of the bank of addresses points to.
    """
    words = np.frombuffer(code, "<u8", len(code) // _INSTRUCTION_BYTES * 2).copy()
    low_words = words[::2]
    digest = hashlib.blake2b(digest_size=16)
    forms = (low_words & _OPCODE) >> 9
    reads_a_bank = np.logical_or.reduce([forms == form for form in _CONSTANT_FORMS])
    banks = low_words >> 54 & 31
    if (reads_a_bank & (banks == _CONSTANTS_BANK)).any():
        digest.update(constants)
    for index in np.flatnonzero(reads_a_bank & (banks == _ADDRESSES_BANK)).tolist():
        low_words[index], target = _without_slot(int(low_words[index]), addresses)
        digest.update(target)
    if prints:
        _blank_line_numbers(low_words)
    digest.update(words.tobytes())
    return digest.digest()


def registers_stored(code: bytes, offsets: Iterable[int]) -> int:
    """Counts the registers that the instructions at these offsets write to the stack."""
    count = 0
    for offset in offsets:
        instruction = int.from_bytes(code[offset : offset + _INSTRUCTION_BYTES], "little")
        if instruction & _OPCODE == _STORE_LOCAL:
            count += _REGISTERS_STORED.get(instruction >> 73 & 7, 1)
    return count


def _without_slot(word: int, addresses: Mapping[int, bytes]) -> tuple[int, bytes]:
    """Takes the slot's number out of an instruction, and gives what the slot points to."""
    opcode = word & _OPCODE
    shift = 37 if opcode == _LOAD_UNIFORM_CONSTANT else 38
    slot = word >> shift & 0xFFF8
    is_indexed = opcode == _LOAD_CONSTANT and word >> 24 & 0xFF != _NO_REGISTER
    if is_indexed or slot not in addresses:
        return word, b""
    return word ^ (slot << shift), addresses[slot]


def _blank_line_numbers(low_words: Words) -> None:
    """Zeroes the small numbers that are passed to a call. Even an edited comment moves a line."""
    opcodes = low_words & _OPCODE
    could_be_a_line = np.isin(opcodes, _MOVE_IMMEDIATE) & (low_words >> 32 < _LARGEST_LINE)
    for call, distance in _ARGUMENTS_BEFORE.items():
        for index in np.flatnonzero(opcodes == call).tolist():
            near = slice(max(index - distance, 0), index)
            low_words[near][could_be_a_line[near]] &= 0xFFFFFFFF
