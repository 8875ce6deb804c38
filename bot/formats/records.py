"""Finds named records in text: SQL inserts, CSV rows and JSON objects, whatever stands around them."""

import csv
import json
import re
from collections.abc import Iterator
from typing import Any

Record = dict[str, Any]
_INSERT = re.compile(r"INSERT INTO \w+ \(([\w, ]+)\) VALUES \('(.*)'\);")
_CSV_HEADER = re.compile(r"([,;\t])\"?(?:avg_ts|op_params)\"?\1")
_LINE = re.compile(r"[^\n]+")
_OBJECT_START = re.compile(r'\{\s*"(?:build_commit|name|date)"\s*:')
_MAX_OBJECT = 2**16  # characters; bounds the work that a broken one costs


def from_sql(text: str) -> Iterator[Record]:
    """The tools do not escape quotes, so no SQL engine could be trusted with it."""
    for names, values in map(re.Match.groups, _INSERT.finditer(text)):
        keys, fields = names.split(", "), values.split("', '")
        # Some old versions wrote a value too many, soon after the commit; the results come last.
        yield dict(zip(keys, [fields[0], *fields[1:][1 - len(keys) :]], strict=False))


def from_csv(text: str) -> Iterator[Record]:
    """A spreadsheet may have changed the delimiter and dropped the quotes."""
    found = _CSV_HEADER.search(text) if "avg_ts" in text or "op_params" in text else None
    if found is None:
        return
    header: list[str] = []
    for line in _LINE.finditer(text, text.rfind("\n", 0, found.start()) + 1):
        try:
            fields = next(csv.reader([line[0].strip(" ")], delimiter=found[1], strict=True), [])
        except csv.Error:
            continue
        if "avg_ts" in fields or "op_params" in fields:
            header = fields
        elif len(fields) == len(header) > 0:
            yield dict(zip(header, fields, strict=True))


def from_json(text: str) -> Iterator[Record]:
    """Object by object, because the array around them is never closed after a crash."""
    decoder = json.JSONDecoder(strict=False)
    for start in _OBJECT_START.finditer(text):
        end = text.find("}", start.start(), start.start() + _MAX_OBJECT)
        if end >= 0 and text.find("{", start.start() + 1, end) < 0:
            piece = text[start.start() : end + 1]
        else:
            piece = text[start.start() : start.start() + _MAX_OBJECT] if end >= 0 else ""
        try:
            yield decoder.raw_decode(piece)[0]
        except (ValueError, RecursionError):
            continue
