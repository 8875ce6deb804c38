"""The markdown tables of llama-bench, as it prints them or as they are pasted from a web page."""

import functools
import re
from collections.abc import Iterable
from typing import NamedTuple

from ...formats.log import Log, measurement
from .banner import devices_in
from .llama_bench import Settings, add_rate, setting_keys

_TEST = re.compile(r"(?:pp ?\d+(?:\+tg ?\d+)?|tg ?\d+(?:@pp\d+)?)(?: @ d\d+)?")
_HEADER = re.compile(r"\bmodel\b.*\btest\b.*t/s")
_LINE = re.compile(r".{6,2000}")
# A rendered table that was pasted has no pipes, and only its first columns hold spaces.
_PASTED_ROW = re.compile(
    rf"(?P<model>.{{1,200}}?)\s+(?P<size>[\d.]+ [GM]iB)\s+[\d.]+ [BM]\s+(?P<others>.{{0,300}}?)\s*"
    rf"(?P<test>{_TEST.pattern})\s+(?P<rate>.*)"
)
# The deviation must follow: a figure without it may have lost digits. The sign between is often mangled.
_RATE = re.compile(r"[*`\s]*(\d+(?:[.,]\d+)?)[*`\s]*(?:[^\d.,]+\d|\|)")
_FIGURES = re.compile(r"\b(pp|tg) ?\d.*\d ± \d")
_FOOTER = re.compile(r"build: (\w+) \(\d+\)")
_DECORATION = " \t*`"
Texts = tuple[str, ...]


class _Case(NamedTuple):
    test: str
    settings: Settings


def read_tables(text: str, log: Log) -> None:
    """Each table is read by its own header. Tables under different captions or devices stay apart."""
    header: Texts = ()
    captions: dict[str, str] = {}
    place: Settings = (("table", "1"),)
    header_end = 0
    pending: list[tuple[_Case, float, Settings]] = []  # until the footer names their build
    for match in _LINE.finditer(text if "t/s" in text else ""):
        line = match[0].strip(" \t>")
        if "t/s" in line and _HEADER.search(line):
            header = _columns(line)
            above = text[header_end : match.start()]
            place = tuple((dict(place) | _table_number(above, captions) | devices_in(above)).items())
            header_end = match.end()
        elif "build: " in line and (footer := _FOOTER.search(line)):
            _flush(pending, log, footer[1])
        elif header and ("pp" in line or "tg" in line):
            case, rate = _read_row(line, header) if "|" in line else _read_pasted_row(line, header)
            if case and (figure := _RATE.match(rate)) and (value := measurement(figure[1])):
                pending.append((case, value, place))
            elif case or _FIGURES.search(line):
                log.warn(_why_left_out(case, header))
    if pending:
        log.warn("has no 'build:' line after its last table: the run was cut off, or this is part of it")
        _flush(pending, log, "")
    if header and not log.warnings:
        log.why_empty = "its llama-bench table has no rows"


def _why_left_out(case: _Case | None, header: Texts) -> str:
    if "t/s" not in header:
        return "has a table with no column named just 't/s', which is left out; give each run its own file"
    if case:
        return f"is cut off or damaged in the row of {case.test}, which is left out"
    return "has rows that do not fit their table's header, which are left out"


def _flush(pending: list[tuple[_Case, float, Settings]], log: Log, build: str) -> None:
    named = (("build", build),) if build else ()
    for (test, settings), rate, place in pending:
        add_rate(log, test, rate, settings + place + named)
    pending.clear()


def _table_number(above: str, captions: dict[str, str]) -> dict[str, str]:
    caption = above[-300:].strip().rpartition("\n")[2]
    if not caption or _FOOTER.search(caption) or caption.startswith("|"):
        return {}
    return {"table": captions.setdefault(caption, str(len(captions) + 1))}


def _columns(line: str) -> Texts:
    return tuple(each.strip(_DECORATION) for each in (_fields(line) if "|" in line else line.split()))


def _fields(line: str) -> list[str]:
    fields = line.split("|")
    if line.endswith("|"):
        return fields[1:-1]  # whatever stands before the first pipe is no field
    return fields[1:] if line.startswith("|") else fields


def _read_row(line: str, header: Texts) -> tuple[_Case | None, str]:
    """The case, and the text of its rate."""
    ending = "|" if line.endswith("|") else ""
    if ending and header[-1] == "t/s" and line.count("|") == len(header) + 1:  # as printed, and quick
        others, _, rate = line[:-1].rpartition("|")
        return _printed_case(header, others), rate + ending
    fields, rate = _fields(line), ""
    if "t/s" in header[: len(fields)]:
        column = header.index("t/s")
        rate, fields[column] = fields[column], ""
    return _case(header, fields), rate + ending


@functools.lru_cache(4096)  # a long log repeats its cases
def _printed_case(header: Texts, others: str) -> _Case | None:
    return _case(header, others.split("|")[1:])


def _read_pasted_row(line: str, header: Texts) -> tuple[_Case | None, str]:
    if not (pasted := _PASTED_ROW.fullmatch(line) if "iB" in line else None):
        return None, ""
    fields = dict(zip(header[3:-2], pasted["others"].split(), strict=False))
    fields |= {key: pasted[key] for key in ("model", "size", "test")}
    return _case(tuple(fields), fields.values()), pasted["rate"]


def _case(header: Texts, texts: Iterable[str]) -> _Case | None:
    fields = {key: text.strip(_DECORATION) for key, text in zip(header, texts, strict=False)}
    if not _TEST.fullmatch(test := fields.get("test", "")):
        return None
    settings = tuple((key, fields[key]) for key in setting_keys(tuple(fields)))
    return _Case(test.replace("pp ", "pp").replace("tg ", "tg"), settings)
