"""Cuts a paste into its tables and stretches of cases, each with its captions."""

import functools
import re
from dataclasses import dataclass

from ..formats import symptoms
from ..formats.captions import captions_in
from ..formats.figures import Choice
from ..formats.log import Log
from . import recognise
from .arm_names import without_arm_words

_MOST_SECTIONS = 1000
_CASE = re.compile(r"\w\(.*\): |tokens per second\)")
_HEADER = re.compile(r"\bmodel\b.*\btest\b.*t/s|Benchmark +Time|\bavg_ts\b.*,|(rocblas|hipblaslt)-|\"Name\",")
_RULE = re.compile(r"[>|: ]*-+[: ]*\|")
_ROW = re.compile(r"\|.*\||\d ± \d|,.*\d|\d +(ns|us|ms|s)\b")
_ENDING = re.compile(r"build: |passed|Backend \S+: |^\W*(OK|FAIL)$|^\W*$")
_POINTS_UP = re.compile(r"[\^↑⬆☝].*|\(.*\)")


@dataclass
class Section:
    above: str
    body: str  # its rows, with the lines that close them
    captions: list[str]
    log: Log

    @functools.cached_property
    def cases(self) -> set[object]:
        return {
            (row.cell, *(item for item in row.settings.items() if item[0] not in ("build", "table")))
            for row in self.log.rows.values()
        }

    @property
    def caption(self) -> str:
        return self.captions[-1] if self.captions else ""


def sections_of(text: str, choice: Choice) -> list[Section]:
    lines = text.splitlines(keepends=True)
    starts, end = _starts(lines)
    if len(starts) > _MOST_SECTIONS:
        return []
    sections: list[Section] = []
    for (top, first), (last, _) in zip(starts, [*starts[1:], (len(lines), 0)], strict=False):
        above, body = "".join(lines[top:first]), "".join(lines[first:last])
        log = recognise.read(above + body, choice)
        if log.rows or (sections and symptoms.crash(body)):
            sections.append(Section(above, body, captions_in(above), log))
    _take_captions_from_below(sections, captions_in("".join(lines[end:])))
    return sections


def _starts(lines: list[str]) -> tuple[list[tuple[int, int]], int]:
    """Gives where the text above each section starts and where its rows do, and where the last one ends."""
    starts: list[tuple[int, int]] = []
    end = 0
    for place, line in enumerate(lines):
        is_a_header = _HEADER.search(line) or _RULE.match("".join(lines[place + 1 : place + 2]))
        if is_a_header or (_CASE.search(line) and (place > end or not starts)):
            starts.append((end, place))
        if is_a_header or _CASE.search(line) or (starts and _ROW.search(line) and place == end):
            end = place + 1
        elif starts and place == end and (_ENDING.search(line) or symptoms.crash(line) or _RULE.match(line)):
            end += 1
    return starts, end


def _take_captions_from_below(sections: list[Section], after_the_last: list[str]) -> None:
    """Where the last table has a label under it, and the first has none above, every label stands below."""

    def is_a_label(caption: str) -> bool:
        return bool(caption) and (bool(_POINTS_UP.fullmatch(caption)) or not without_arm_words(caption))

    below = [*(section.captions[:1] for section in sections[1:]), after_the_last[:1]]
    if sections and not is_a_label(sections[0].caption) and all(any(map(is_a_label, each)) for each in below):
        for section, captions in zip(sections, below, strict=True):
            section.captions = captions
