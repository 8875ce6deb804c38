"""Finds named records in text: SQL inserts, CSV rows and JSON objects, whatever stands around them."""

import csv
import functools
import json
import re
from collections.abc import Iterator
from typing import Any

Record = dict[str, Any]
_INSERT = re.compile(r"INSERT INTO \w+ \(([\w, ]+)\) VALUES \('(.*)'\);")
# A header has one of these: as the tools write it, or as a spreadsheet may have changed it.
_CSV_COLUMNS = {"avg_ts", "AVG_TS", "Avg_Ts", "op_params", "OP_PARAMS", "Op_Params", "real_time"}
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
    """Yields the record of each INSERT statement.

    The tools do not escape quotes, so an SQL engine could not read these reliably.
    """
    keys_in = functools.lru_cache(8)(_column_names)
    for insert in _INSERT.finditer(text):
        names, values = insert.groups()
        keys = keys_in(names)
        fields = values.split("', '")
        # Some old versions wrote a value too many, soon after the commit; the results come last.
        surplus = len(fields) - len(keys)
        if surplus > 0:
            del fields[1 : 1 + surplus]
        yield dict(zip(keys, fields, strict=False))


def _column_names(names: str) -> list[str]:
    return names.split(", ")


def from_csv(text: str) -> Iterator[Record]:
    """Yields the record of each row under a known header.

    A spreadsheet may have changed the delimiter, dropped the quotes and formatted the numbers.
    """
    headers = []
    for column in _CSV_COLUMNS:
        found = _first_csv_header(text, column)
        if found:
            headers.append(found)
    if not headers:
        return
    start, delimiter = min(headers)
    decimal = "," if _DECIMAL_COMMA.search(text, start, start + _MAX_OBJECT) else "."
    unformatted = functools.lru_cache(4096)(functools.partial(_unformatted, decimal=decimal))
    # The reader gets one line at a time through `pending`, so that an open quote cannot run into the next.
    pending: list[str] = []
    rows = csv.reader(iter(pending.pop, None), delimiter=delimiter, strict=True, skipinitialspace=True)
    header: list[str] = []
    for line in _LINE.finditer(text, start):
        pending.append(line[0].strip(" "))
        try:
            fields = list(map(unformatted, next(rows)))
        except (csv.Error, IndexError):  # IndexError: the reader asked for a second line
            continue
        if not _CSV_COLUMNS.isdisjoint(fields):
            header = list(map(str.lower, fields))
        elif len(fields) == len(header) and any(fields):
            yield dict(zip(header, fields, strict=True))


def _first_csv_header(text: str, column: str) -> tuple[int, str] | None:
    """Returns where the first header with this column begins, and its delimiter."""
    for found in re.finditer(rf'{column} *"? *([,;\t])', text):
        reach = max(found.start() - _MAX_OBJECT, 0)
        start = max(text.rfind("\n", reach, found.start()) + 1, reach)
        before = text[start : found.start()]
        is_sql = "(" in before  # SQL lists the same names in brackets
        delimiter = found[1]
        if not is_sql and before.rstrip(' "').endswith(delimiter):
            return start, delimiter
    return None


def _unformatted(field: str, decimal: str) -> str:
    """Undoes a number's formatting: `1.285,5` and `1,285.5` become `1285.5`, and `512.0` becomes `512`."""
    field = field.strip()
    if field.isdigit() or not field[:1].isdigit():
        return field
    number = _NUMBERS[decimal].fullmatch(field)
    if number is None:
        return field
    whole = re.sub(r"\D", "", number[1])
    fraction = number[2]
    return whole if fraction in (None, "0") else f"{whole}.{fraction}"


def from_json(text: str) -> Iterator[Record]:
    """Yields each JSON object on its own, because the array around them is never closed after a crash."""
    for opening in _OBJECT_START.finditer(text):
        start = opening.start()
        closing = text.find("}", start, start + _MAX_OBJECT)
        if closing < 0:
            continue
        is_nested = text.find("{", start + 1, closing) >= 0
        end = start + _MAX_OBJECT if is_nested else closing + 1
        piece = text[start:end]
        record = _decoded(piece)
        if not record:
            repaired = _NOT_FINITE.sub("null", _LINE_PREFIX.sub("\n", piece))
            record = _decoded(repaired)
        if record:
            yield record


def _decoded(piece: str) -> Record | None:
    try:
        record: Record = _DECODER.raw_decode(piece)[0]
    except (ValueError, RecursionError):
        return None
    return record
