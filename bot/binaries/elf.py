"""The sections, symbols and relocations of a 64-bit little-endian ELF file."""

import bisect
import io
import mmap
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from elftools.elf.elffile import ELFFile
from elftools.elf.enums import ENUM_SH_TYPE_BASE

MAGIC = b"\x7fELF"
Content = bytes | mmap.mmap

# pyelftools takes seconds for the tables of a large library, so numpy reads those.
_SECTION = np.dtype("<u4, <u4, <u8, <u8, <u8, <u8, <u4, <u4, <u8, <u8")  # as `_section` unpacks it
_SECTION_KINDS = {number: name for name, number in ENUM_SH_TYPE_BASE.items() if isinstance(number, int)}
_SYMBOL = np.dtype("<u4, u1, u1, <u2, <u8, <u8")  # name, info, other, section, value, size
_RELOCATION = np.dtype("<u8, <u4, <u4, <i8")  # place, type, symbol, addend
_SymbolEntry = tuple[str, int, int | None, int]  # name, type, address (none if undefined), size
_NO_SYMBOL: _SymbolEntry = ("", 0, 0, 0)
_OBJECT, _FUNCTION = 1, 2
_ALLOCATED, _EXECUTABLE = 2, 4
_LONGEST_NAME = 2**16
_PER_BUILD_SUFFIX = re.compile(
    r"\.(intern|static|llvm|__uniq)\.[0-9a-f]+|^(__hip_(?:cuid|fatbin|gpubin_handle))_\w+"
)
# nvcc puts a hash of the source's path, or its own process number, into local names.
NVCC_TAG = re.compile(r"(_GLOBAL__N__|_INTERNAL_|tmpxft_|_cu_)[0-9a-f]{8}")
SOURCE_SUFFIX = re.compile(rb"\.(?:c|cc|cpp|cxx|cu|cuh|h|hpp|hip|inc)\0")  # ends a __FILE__


class Unsupported(Exception):
    """A form of binary that is not read. The message names the form."""


class Damaged(Exception):
    """A binary that contradicts itself."""


@dataclass(frozen=True, slots=True)
class Section:
    name: str
    kind: str
    address: int
    offset: int
    size: int
    loaded: bool
    executable: bool
    link: int
    info: int


class Symbol(NamedTuple):
    address: int
    size: int
    name: str
    is_function: bool


class SectionSymbol(NamedTuple):
    name: str
    section: int  # 0 if the file does not define it
    offset: int
    size: int
    other: int


class Relocation(NamedTuple):
    name: str
    target: int | None  # none if another file defines it


class Elf:
    """Reads an ELF file by address. An object file has no addresses yet, so its offsets serve as them."""

    def __init__(self, content: Content, respelled: Mapping[str, str] | None = None) -> None:
        """`respelled` gives some symbols the names that they have in another build."""
        if content[4:6] != b"\x02\x01":
            raise Unsupported("a 32-bit or big-endian ELF file")
        self.content = content
        self._respelled = respelled or {}
        file = ELFFile(io.BytesIO(content) if isinstance(content, bytes) else content)
        self.machine: str = file["e_machine"]
        self.linked = file["e_type"] != "ET_REL"
        start, count = file["e_shoff"], file.num_sections()
        if not count:
            raise Unsupported("an ELF file without section headers")
        headers = np.frombuffer(content[start : start + count * _SECTION.itemsize], _SECTION, count).tolist()
        names_at, names_size = headers[file.get_shstrndx()][4:6]
        names = content[names_at : names_at + names_size]
        self.sections = [self._section(header, names) for header in headers]
        loaded = [section for section in self.sections if section.loaded and section.size]
        self._loaded = sorted(loaded, key=lambda section: section.address)
        self._section_starts = [section.address for section in self._loaded]

    def _section(self, header: tuple[int, ...], names: bytes) -> Section:
        name_at, kind_number, flags, address, offset, size, link, info, _, _ = header
        name, kind = _name_at(name_at, names), _SECTION_KINDS.get(kind_number, "")
        stored = kind != "SHT_NOBITS"
        if stored and offset + size > len(self.content):
            raise Damaged(f"section {name} ends past the end of the file")
        return Section(
            name=name,
            kind=kind,
            address=address if self.linked else offset,
            offset=offset,
            size=size,
            loaded=bool(flags & _ALLOCATED) and name != ".tbss" and (stored or self.linked),
            executable=bool(flags & _EXECUTABLE),
            link=link,
            info=info,
        )

    def data(self, section: Section) -> bytes:
        if section.kind == "SHT_NOBITS":
            return b""
        return self.content[section.offset : section.offset + section.size]

    def section_at(self, address: int) -> Section | None:
        index = bisect.bisect_right(self._section_starts, address) - 1
        if index < 0:
            return None
        section = self._loaded[index]
        return section if address < section.address + section.size else None

    def read(self, address: int, size: int) -> bytes:
        """Returns the bytes at an address. There are fewer than `size` if their section ends first."""
        section = self.section_at(address)
        if section is None or section.kind == "SHT_NOBITS":
            return b""
        start = section.offset + address - section.address
        return self.content[start : min(start + size, section.offset + section.size)]

    @property
    def stripped(self) -> bool:
        return all(section.kind != "SHT_SYMTAB" for section in self.sections)

    @cached_property
    def symbols(self) -> list[Symbol]:
        """The functions and variables that it defines, by address."""
        kind = "SHT_DYNSYM" if self.stripped else "SHT_SYMTAB"
        table = next((section for section in self.sections if section.kind == kind), None)
        if table is None:
            return []
        found = []
        for name, symbol_type, address, size in self._symbol_entries(table):
            if address is not None and size and symbol_type in (_OBJECT, _FUNCTION):
                found.append(Symbol(address, size, name, symbol_type == _FUNCTION))
        found.sort()
        if sum(symbol.size for symbol in found if symbol.is_function) > 16 * len(self.content):
            raise Damaged("its functions are larger than the file")
        return found

    def read_tables(self) -> None:
        """Reads now what would otherwise be read on first use."""
        _ = self.symbol_names, self.relocations

    def section_symbols(self) -> list[SectionSymbol]:
        """The whole symbol table in its order, for a file whose sections have no addresses."""
        table = next(section for section in self.sections if section.kind == "SHT_SYMTAB")
        names = [name for name, *_ in self._symbol_entries(table)]
        entries = np.frombuffer(self.data(table), _SYMBOL).tolist()
        return [
            SectionSymbol(name, section if section < len(self.sections) else 0, offset, size, other)
            for name, (_, _, other, section, offset, size) in zip(names, entries, strict=True)
        ]

    @cached_property
    def symbol_names(self) -> set[str]:
        return {symbol.name for symbol in self.symbols}

    @cached_property
    def symbol_starts(self) -> list[int]:
        return [symbol.address for symbol in self.symbols]

    def symbol_at(self, address: int) -> Symbol | None:
        index = bisect.bisect_right(self.symbol_starts, address) - 1
        if index < 0:
            return None
        symbol = self.symbols[index]
        return symbol if address < symbol.address + symbol.size else None

    @cached_property
    def relocations(self) -> dict[int, Relocation]:
        """The relocations of the loaded sections, by the address that each one fills in."""
        found = {}
        tables: dict[int, list[_SymbolEntry]] = {0: [_NO_SYMBOL]}  # by section number; 0 is no section
        for section in self.sections:
            if section.kind != "SHT_RELA":
                continue
            if not section.loaded and not self.sections[section.info].loaded:
                continue
            if section.link not in tables:
                tables[section.link] = list(self._symbol_entries(self.sections[section.link]))
            table = tables[section.link]
            start = 0 if self.linked else self.sections[section.info].address
            for place, _, index, addend in np.frombuffer(self.data(section), _RELOCATION).tolist():
                name, _, address, _ = table[index] if index else _NO_SYMBOL
                target = None if address is None else address + addend
                found[start + place] = Relocation(name, target)
        return found

    @cached_property
    def _relocated(self) -> list[int]:
        return sorted(self.relocations)

    def relocations_in(self, address: int, size: int) -> list[tuple[int, Relocation]]:
        """Returns the relocations in a range, each with its offset from the start of the range."""
        first = bisect.bisect_left(self._relocated, address)
        last = bisect.bisect_left(self._relocated, address + size)
        return [(place - address, self.relocations[place]) for place in self._relocated[first:last]]

    def _symbol_entries(self, table: Section) -> Iterator[_SymbolEntry]:
        names = self.data(self.sections[table.link])
        for start, info, _, section_index, value, size in np.frombuffer(self.data(table), _SYMBOL).tolist():
            name = stable_name(_name_at(start, names))
            if not 0 < section_index < len(self.sections):
                address = None
            elif self.linked:
                address = value
            else:
                address = self.sections[section_index].address + value
            symbol_type = info & 15
            yield self._respelled.get(name, name), symbol_type, address, size


def _name_at(start: int, names: bytes) -> str:
    return names[start : names.index(0, start, start + _LONGEST_NAME)].decode(errors="replace")


def stable_name(symbol: str) -> str:
    """Returns a symbol's name without the hash that a compiler makes of the build's paths."""
    if "." in symbol or symbol.startswith("__hip"):  # saves a search in most names
        symbol = _PER_BUILD_SUFFIX.sub(r"\2", symbol)
    if "_cu_" in symbol or "tmpxft_" in symbol or "_GLOBAL__N__" in symbol or "_INTERNAL_" in symbol:
        symbol = NVCC_TAG.sub(r"\g<1>00000000", symbol)  # of the same length, so that it can be demangled
    return symbol
