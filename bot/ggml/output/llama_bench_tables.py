"""The markdown tables of llama-bench, as it prints them or as they are pasted from a web page."""

import functools
import re
from collections.abc import Iterable
from typing import NamedTuple

from ...formats.captions import caption_of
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
_FOOTER = re.compile(r"build: (\w+) \((\d{1,9})\)")
_DECORATION = " \t*`"
Texts = tuple[str, ...]


class _Case(NamedTuple):
    test: str
    settings: Settings


_PendingRow = tuple[_Case, float, Settings]  # its case, its rate and its table's settings


def read_tables(text: str, log: Log) -> None:
    """Adds the rows of every table to the log.

    Each table is read by its own header. Tables under different captions or devices stay apart.
    """
    if "t/s" not in text:
        return
    header: Texts = ()
    header_end = 0
    table_settings: Settings = (("table", ""),)
    pending: list[_PendingRow] = []  # until the footer names their build
    for match in _LINE.finditer(text):
        line = match[0].strip(" \t>")
        if "t/s" in line and _HEADER.search(line):
            header = _columns(line)
            above = text[header_end : match.start()]
            table_settings = _table_settings(table_settings, above)
            header_end = match.end()
            continue
        footer = _FOOTER.search(line) if "build: " in line else None
        if footer:
            _flush(pending, log, footer[1])
            log.build_numbers[footer[1]] = int(footer[2])
        elif header and ("pp" in line or "tg" in line):
            read_row = _read_row if "|" in line else _read_pasted_row
            case, rate_text = read_row(line, header)
            figure = _RATE.match(rate_text) if case else None
            rate = measurement(figure[1]) if figure else None
            if case and rate:
                pending.append((case, rate, table_settings))
            elif case or _FIGURES.search(line):
                log.leave_out(_why_left_out(case, header))
    if pending:
        log.warn_of_a_cut(
            "has no 'build:' line after its last table: the run was cut off, or this is part of it"
        )
        _flush(pending, log, "")
    if header and not log.warnings:
        log.why_empty = "its llama-bench table has no rows"


def _why_left_out(case: _Case | None, header: Texts) -> str:
    if "t/s" not in header:
        return "has a table with no column named just 't/s' (give one with both arms alone)"
    if case:
        return f"is cut off or damaged in the row of {case.test}"
    return "has rows that do not fit their table's header"


def _flush(pending: list[_PendingRow], log: Log, build: str) -> None:
    """Moves the pending rows to the log, with their build if it is known."""
    build_setting = (("build", build),) if build else ()
    for case, rate, table_settings in pending:
        add_rate(log, case.test, rate, case.settings + table_settings + build_setting)
    pending.clear()


def _table_settings(previous: Settings, above: str) -> Settings:
    """Returns a table's caption and devices from the text above it, or else those of the previous table."""
    settings = dict(previous)
    settings["table"] = caption_of(above) or settings["table"]
    settings.update(devices_in(above))
    return tuple(settings.items())


def _columns(line: str) -> Texts:
    names = _fields(line) if "|" in line else line.split()
    return tuple(name.strip(_DECORATION) for name in names)


def _fields(line: str) -> list[str]:
    fields = line.split("|")
    if line.endswith("|"):
        return fields[1:-1]  # whatever stands before the first pipe is no field
    return fields[1:] if line.startswith("|") else fields


def _read_row(line: str, header: Texts) -> tuple[_Case | None, str]:
    """Returns the case of a row with pipes, and the text of its rate."""
    ending = "|" if line.endswith("|") else ""
    # The fast path: a row exactly as llama-bench prints it.
    if ending and header[-1] == "t/s" and line.count("|") == len(header) + 1:
        others, _, rate = line[:-1].rpartition("|")
        return _printed_case(header, others), rate + ending
    fields = _fields(line)
    rate = ""
    if "t/s" in header[: len(fields)]:
        column = header.index("t/s")
        rate = fields[column]
        fields[column] = ""
    return _case(header, fields), rate + ending


@functools.lru_cache(4096)  # a long log repeats its cases
def _printed_case(header: Texts, others: str) -> _Case | None:
    return _case(header, others.split("|")[1:])


def _read_pasted_row(line: str, header: Texts) -> tuple[_Case | None, str]:
    """Returns the case of a row without pipes, and the text of its rate."""
    pasted = _PASTED_ROW.fullmatch(line) if "iB" in line else None
    if pasted is None:
        return None, ""
    other_columns = header[3:-2]  # after model, size and params; before test and t/s
    fields = dict(zip(other_columns, pasted["others"].split(), strict=False))
    fields |= {key: pasted[key] for key in ("model", "size", "test")}
    return _case(tuple(fields), fields.values()), pasted["rate"]


def _case(header: Texts, texts: Iterable[str]) -> _Case | None:
    """Returns the test and settings in a row's fields, or None if they name no test."""
    fields = {key: text.strip(_DECORATION) for key, text in zip(header, texts, strict=False)}
    test = fields.get("test", "")
    if not _TEST.fullmatch(test):
        return None
    settings = tuple((key, fields[key]) for key in setting_keys(tuple(fields)))
    return _Case(test.replace("pp ", "pp").replace("tg ", "tg"), settings)
