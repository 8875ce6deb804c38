"""The markdown tables of llama-bench, as it prints them or as they are pasted from a web page."""

import functools
import re
from typing import NamedTuple

from .llama_bench import Settings, add_rate, setting_keys
from .log import Log, measurement

_TEST = re.compile(r"(?:pp ?\d+(?:\+tg ?\d+)?|tg ?\d+)(?: @ d\d+)?")
_HEADER = re.compile(r"\bmodel\b.*\btest\b.*t/s")
_LINE = re.compile(r".{6,}")
# A rendered table that was pasted has no pipes, and only its first columns hold spaces.
_PASTED_ROW = re.compile(
    rf"(?P<model>.{{1,200}}?)\s+(?P<size>[\d.]+ [GM]iB)\s+[\d.]+ [BM]\s+(?P<others>.{{0,300}}?)\s*"
    rf"(?P<test>{_TEST.pattern})\s+(?P<rate>.*)"
)
# The deviation must follow: a figure without it may have lost digits. The sign between is often mangled.
_RATE = re.compile(r"[*`\s]*(\d+(?:[.,]\d+)?)[*`\s]*(?:[^\d.,]+\d|\|)")
_FOOTER = re.compile(r"build: (\w+) \(\d+\)")
_MAX_LINE = 2000
_DECORATION = " \t*`"
Texts = tuple[str, ...]


class _Case(NamedTuple):
    test: str
    settings: Settings


def read_tables(text: str, log: Log) -> None:
    """Each table is read by its own header. Tables under different captions stay apart."""
    header: Texts = ()
    captions: dict[str, str] = {}
    section = "1"
    pending: list[tuple[_Case, float, str]] = []  # until the footer names their build
    for match in _LINE.finditer(text if "t/s" in text else ""):
        line = match[0][:_MAX_LINE].strip(" \t>")
        if "t/s" in line and _HEADER.search(line):
            header = tuple(
                each.strip(_DECORATION) for each in (_fields(line) if "|" in line else line.split())
            )
            if caption := _caption(text, match.start()):
                section = captions.setdefault(caption, str(len(captions) + 1))
        elif "build: " in line and (footer := _FOOTER.search(line)):
            _flush(pending, log, footer[1])
        elif header and ("pp" in line or "tg" in line):
            case, rate = _read_row(line, header) if "|" in line else _read_pasted_row(line, header)
            if case and (figure := _RATE.match(rate)) and (value := measurement(figure[1])):
                pending.append((case, value, section))
            elif case:
                log.warn(f"is cut off or damaged in the row of {case.test}, which is left out")
    if pending:
        log.warn("has no 'build:' line after its last table: the run was cut off, or this is part of it")
        _flush(pending, log, "")
    if header:
        log.why_empty = "its llama-bench table has no rows"


def _flush(pending: list[tuple[_Case, float, str]], log: Log, build: str) -> None:
    named = (("build", build),) if build else ()
    for case, rate, section in pending:
        add_rate(log, case.test, rate, (*case.settings, ("table", section), *named))
    pending.clear()


def _caption(text: str, header_start: int) -> str:
    above = text[max(header_start - 300, 0) : header_start].strip().rpartition("\n")[2]
    return "" if _FOOTER.search(above) or above.startswith("|") else above


def _fields(line: str) -> list[str]:
    fields = line.split("|")
    if line.endswith("|"):
        return fields[1:-1]  # whatever stands before the first pipe is no field
    return fields[1:] if line.startswith("|") else fields


def _read_row(line: str, header: Texts) -> tuple[_Case | None, str]:
    """The case, and the text of its rate."""
    fields, rate = _fields(line), ""
    if "t/s" in header[: len(fields)]:
        column = header.index("t/s")
        rate, fields[column] = fields[column], ""
    ending = "|" if line.endswith("|") else ""
    return _case(header, tuple(fields)), rate + ending


def _read_pasted_row(line: str, header: Texts) -> tuple[_Case | None, str]:
    if not (pasted := _PASTED_ROW.fullmatch(line) if "iB" in line else None):
        return None, ""
    fields = dict(zip(header[3:-2], pasted["others"].split(), strict=False))
    fields |= {key: pasted[key] for key in ("model", "size", "test")}
    return _case(tuple(fields), tuple(fields.values())), pasted["rate"]


@functools.lru_cache(4096)  # a long log repeats its cases
def _case(header: Texts, texts: Texts) -> _Case | None:
    fields = {key: text.strip(_DECORATION) for key, text in zip(header, texts, strict=False)}
    if not _TEST.fullmatch(test := fields.get("test", "")):
        return None
    settings = tuple((key, fields[key]) for key in setting_keys(tuple(fields)))
    return _Case(test.replace("pp ", "pp").replace("tg ", "tg"), settings)
