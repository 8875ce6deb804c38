"""Finds named records in text: SQL inserts, CSV rows and JSON objects, whatever stands around them."""

import csv
import functools
import json
import re
from collections.abc import Iterator
from typing import Any

Record = dict[str, Any]
_INSERT = re.compile(r"INSERT INTO \w+ \(([\w, ]+)\) VALUES \('(.*)'\);")
_CSV_COLUMNS = {case(name) for name in ("avg_ts", "op_params") for case in (str.lower, str.upper, str.title)}
# A whole field in which the comma cannot be a thousands separator.
_DECIMAL_COMMA = re.compile(r'[;\t"](?:0,\d+|\d[\d. ]{0,20},(?:\d\d?|\d{4,20}))(?=[;\t"\n])')
_NUMBERS = {
    ".": re.compile(r"([1-9]\d{0,2}(?:[, ]\d{3})+|\d+)(?:\.(\d+))?"),
    ",": re.compile(r"([1-9]\d{0,2}(?:[. ]\d{3})+|\d+)(?:,(\d+))?"),
}
_LINE = re.compile(r"[^\n]+")
_OBJECT_START = re.compile(r'\{\s*+(?:(?<=\s)[^"{}\n]{1,80}+)?"(?!context|benchmarks)\w{1,40}"\s*:')
_LINE_PREFIX = re.compile(r'\n[^"{}\n]*(?=["}])')  # a workflow's time, or a quotation mark of markdown
_NOT_FINITE = re.compile(r'(?<=": )-?(nan|inf)\b')  # as printf writes them
_DECODER = json.JSONDecoder(strict=False)
_MAX_OBJECT = 2**16  # characters; bounds the work that a broken one costs


def from_sql(text: str) -> Iterator[Record]:
    """The tools do not escape quotes, so no SQL engine could be trusted with it."""
    keys_in = functools.lru_cache(8)(lambda names: names.split(", "))
    for names, values in map(re.Match.groups, _INSERT.finditer(text)):
        keys, fields = keys_in(names), values.split("', '")
        # Some old versions wrote a value too many, soon after the commit; the results come last.
        del fields[1 : max(len(fields) - len(keys) + 1, 1)]
        yield dict(zip(keys, fields, strict=False))


def from_csv(text: str) -> Iterator[Record]:
    """A spreadsheet may have changed the delimiter, dropped the quotes and formatted the numbers."""
    headers = filter(None, (next(_csv_headers(text, name), None) for name in _CSV_COLUMNS))
    if not (first := min(headers, default=None)):
        return
    start, delimiter = first
    decimal = "," if _DECIMAL_COMMA.search(text, start, start + _MAX_OBJECT) else "."
    plain = functools.lru_cache(4096)(functools.partial(_unformatted, decimal=decimal))
    # One line at a time, so that an open quote cannot swallow the next.
    pending: list[str] = []
    rows = csv.reader(iter(pending.pop, None), delimiter=delimiter, strict=True, skipinitialspace=True)
    header: list[str] = []
    for line in _LINE.finditer(text, start):
        pending.append(line[0].strip(" "))
        try:
            fields = list(map(plain, next(rows)))
        except (csv.Error, IndexError):
            continue
        if not _CSV_COLUMNS.isdisjoint(fields):
            header = list(map(str.lower, fields))
        elif len(fields) == len(header) and any(fields):
            yield dict(zip(header, fields, strict=True))


def _csv_headers(text: str, column: str) -> Iterator[tuple[int, str]]:
    """Where each begins, and its delimiter. SQL lists the same names in brackets."""
    for found in re.finditer(rf'{column} *"? *([,;\t])', text):
        reach = max(found.start() - _MAX_OBJECT, 0)
        start = max(text.rfind("\n", reach, found.start()) + 1, reach)
        before = text[start : found.start()]
        if "(" not in before and before.rstrip(' "').endswith(found[1]):
            yield start, found[1]


def _unformatted(field: str, decimal: str) -> str:
    """`1.285,5` and `1,285.5` become `1285.5`, and `512.0` becomes `512`."""
    field = field.strip()
    number = _NUMBERS[decimal].fullmatch(field) if field[:1].isdigit() and not field.isdigit() else None
    if number is None:
        return field
    whole = re.sub(r"\D", "", number[1])
    return whole if number[2] in (None, "0") else f"{whole}.{number[2]}"


def from_json(text: str) -> Iterator[Record]:
    """Object by object, because the array around them is never closed after a crash."""
    for start in _OBJECT_START.finditer(text):
        end = text.find("}", start.start(), start.start() + _MAX_OBJECT)
        if end >= 0 and text.find("{", start.start() + 1, end) < 0:
            piece = text[start.start() : end + 1]
        else:
            piece = text[start.start() : start.start() + _MAX_OBJECT] if end >= 0 else ""
        if record := _decoded(piece) or _decoded(_NOT_FINITE.sub("null", _LINE_PREFIX.sub("\n", piece))):
            yield record


def _decoded(piece: str) -> Record | None:
    try:
        record: Record = _DECODER.raw_decode(piece)[0]
    except (ValueError, RecursionError):
        return None
    return record
