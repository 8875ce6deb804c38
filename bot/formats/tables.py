"""Finds tables in text: in markdown, as CSV, or in aligned columns, whatever stands around them."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from .captions import caption_of

_LONGEST_LINE = 20_000
_MOST_COLUMNS = 300
_RULE = re.compile(r"[-=+|:,;\t ]+")  # or a spreadsheet's empty row
_LINE_PREFIX = re.compile(r"^(\S+T[\d:.]+Z |(> ?)+)")  # a workflow's time, or a quotation
_NUMERIC = re.compile(r"[-+]?\d[\d., ]*(e[-+]?\d+)?( ?[a-zµμ/%]{1,8})?( ?[±(+].*)?", re.IGNORECASE)
_RELATIVE = re.compile(r"(?<=\d) \((>?[\d.]+|inf)\)")  # pytest-benchmark's, after each figure
_DECIMAL_COMMA = re.compile(r"0,\d+|\d[\d. ]*,(\d\d?|\d{4,})")  # which cannot set off thousands
_HEADING = re.compile(r"(#{1,6}) +(.+)")
_Splitter = Callable[[str], list[str]]


@dataclass
class Table:
    header: list[str]
    rows: list[list[str]] = field(default_factory=list)
    caption: str = ""
    headings: dict[int, str] = field(default_factory=dict)  # of markdown, that it stands under, by level
    is_of_pandas: bool = False
    has_damaged_rows: bool = False
    above: list[str] = field(default_factory=list)  # the last lines before it
    lines: range = range(0)  # its own, in the text


def _by_pipes(line: str) -> list[str]:
    fields = re.split(r"(?<!\\)\|", line.removeprefix("|").removesuffix("|"))
    return [text.strip(" \t*`").replace("\\", "") for text in fields]


def _by_delimiter(delimiter: str) -> _Splitter:
    def split(line: str) -> list[str]:
        try:
            fields = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=True))
        except csv.Error:
            return []
        return [text.strip() for text in fields]

    return split


def _with_decimal_point(text: str) -> str:
    is_a_number = re.fullmatch(r"([1-9]\d{0,2}([. ]\d{3})+|\d+)(,\d+)?", text)
    return re.sub("[. ]", "", text).replace(",", ".") if is_a_number else text


def _by_gaps(line: str) -> list[str]:
    return re.split(r" {2,}", _RELATIVE.sub("  ", line).strip())


_SPLITTERS: dict[str, _Splitter] = {
    "|": _by_pipes,
    "\t": _by_delimiter("\t"),
    ";": _by_delimiter(";"),
    ",": _by_delimiter(","),
    "  ": _by_gaps,
}


def _has_a_number(fields: list[str]) -> bool:
    return any(_NUMERIC.fullmatch(text) for text in fields)


@dataclass
class _OpenTable:
    table: Table
    separator: str
    has_outer_pipes: bool

    def fields(self, line: str) -> list[str]:
        fields = _SPLITTERS[self.separator](line)
        if self.table.is_of_pandas:
            fields = fields if len(fields) == len(self.table.header) + 1 else line.split()
            return fields[1:] if fields[0].isdigit() else []
        return [] if self.has_outer_pipes and not line.endswith("|") else fields

    def finished(self) -> Table:
        """Where one figure has a decimal comma, points set off thousands."""
        rows = self.table.rows
        if any(_DECIMAL_COMMA.fullmatch(text) for row in rows for text in row):
            self.table.rows = [[_with_decimal_point(text) for text in row] for row in rows]
        return self.table

    def take(self, line: str, follows_a_row: bool) -> bool:
        """Says whether the line is one of its rows, whole or not."""
        fields, header = self.fields(line), self.table.header
        if len(fields) == len(header):
            is_a_header = not _has_a_number(fields) and any(text and text in header for text in fields)
            if is_a_header or not (follows_a_row or _has_a_number(fields)):
                return False
            self.table.rows.append(fields)
            return True
        loose = _SPLITTERS[self.separator](line) or line.split(self.separator)
        self.table.has_damaged_rows |= follows_a_row and len(loose) > 1 and _has_a_number(loose)
        return False


def _begin(line: str, next_line: str) -> _OpenTable | None:
    """A header has no number, and its first row has as many fields and some number."""
    for separator, split in _SPLITTERS.items():
        header = split(re.sub(r"^\[\d+\]:", "", line)) if separator in line else []
        names = [name for name in header if not (separator == "|" and name.isdecimal())]  # a build's number
        if not 2 <= len(header) <= _MOST_COLUMNS or "-" in header or _has_a_number(names):
            continue
        is_of_pandas = (
            separator == "  " and next_line.startswith("0 ") and len(split(next_line)) != len(header)
        )
        table = Table(header, is_of_pandas=is_of_pandas)
        opened = _OpenTable(table, separator, has_outer_pipes=line.startswith("|") and line.endswith("|"))
        first = opened.fields(next_line)
        if len(first) == len(header) and (separator == "|" or _has_a_number(first)):
            return opened
    return None


def tables_in(text: str) -> Iterator[Table]:
    lines = [
        _LINE_PREFIX.sub("", line).strip(" ") if len(line) < _LONGEST_LINE else ""
        for line in text.splitlines()
    ]
    contents = [(place, line) for place, line in enumerate(lines) if line and not _is_a_rule(line)]
    opened: _OpenTable | None = None
    last_row = -1
    above: list[str] = []
    headings: dict[int, str] = {}
    for index, (place, line) in enumerate(contents):
        is_ruled = "|" in line and re.match(r"[|: ]*-+[: ]*\|", "".join(lines[place + 1 : place + 2]))
        follows_a_row = opened is not None and (place == last_row + 1 or not opened.table.rows)
        if opened and not is_ruled and opened.take(line, follows_a_row):
            last_row, above = place, []
            opened.table.lines = range(opened.table.lines.start, place + 1)
        elif index + 1 < len(contents) and (begun := _begin(line, contents[index + 1][1])):
            if opened:
                yield opened.finished()
            begun.table.above, begun.table.lines = above[-40:], range(place, place + 1)
            begun.table.caption = caption_of("\n".join(begun.table.above)) or (
                opened.table.caption if opened else ""
            )
            begun.table.headings = headings
            opened, above = begun, []
        else:
            above.append(line)
            if heading := _HEADING.fullmatch(line):
                level = len(heading[1])
                headings = {each: title for each, title in headings.items() if each < level} | {
                    level: heading[2]
                }
    if opened:
        yield opened.finished()


def _is_a_rule(line: str) -> bool:
    return bool(_RULE.fullmatch(line))
