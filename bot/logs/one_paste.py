"""Tells the two arms apart in one text that holds a run of each."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..errors import InputError
from ..formats import symptoms
from ..formats.captions import arm_named_by, captions_in, names_only_a_default_branch
from ..formats.figures import Choice
from ..formats.log import Log
from ..record import ARMS, Arm, Pair
from . import recognise
from .files import read_text
from .side_by_side import Arms

_MOST_SECTIONS = 1000
_LONGEST_LABEL = 4  # words
_CASE = re.compile(r"\w\(.*\): |tokens per second\)")
_HEADER = re.compile(r"\bmodel\b.*\btest\b.*t/s|Benchmark +Time|\bavg_ts\b.*,|(rocblas|hipblaslt)-|\"Name\",")
_RULE = re.compile(r"[>|: ]*-+[: ]*\|")
_ROW = re.compile(r"\|.*\||\d ± \d|,.*\d|\d +(ns|us|ms|s)\b")
_ENDING = re.compile(r"build: |passed|Backend \S+: |^\W*(OK|FAIL)$|^\W*$")


@dataclass
class _Section:
    """A table, or a stretch of cases, with the text above it."""

    text: str
    captions: list[str]
    log: Log

    @property
    def cases(self) -> set[object]:
        return {
            (row.cell, *(item for item in row.settings.items() if item[0] not in ("build", "table")))
            for row in self.log.rows.values()
        }


def split_paste(text: str, named: Pair[str | None], choice: Choice) -> tuple[Arms, bool] | None:
    """Also says whether the captions name the arms. Gives none unless there are two runs."""
    sections: list[_Section] = []
    for above, body in _sections(text):
        log = recognise.read(above + body, choice)
        if log.rows or (sections and symptoms.crash(body)):
            sections.append(_Section(above + body, captions_in(above), log))
    arms = _by_user(sections, named) or _by_captions(sections, switches=False)
    is_named = arms is not None
    arms = arms or _by_captions(sections, switches=True) or _by_repetition(sections)
    if arms is None:
        return None
    own = Pair(*([each for each, its in zip(sections, arms, strict=True) if its == arm] for arm in ARMS))
    logs = [read_text("".join(each.text for each in own[arm]), choice, arm == "head") for arm in ARMS]
    labels = Pair(_label(own.base, "the first"), _label(own.head, "the second"))
    return Arms(Pair(*logs), labels), is_named


def _label(sections: Sequence[_Section], otherwise: str) -> str:
    captions = sections[0].captions[::-1]
    named = [caption for caption in captions if arm_named_by(caption, switches=True)]
    return next(iter([*named, *captions]), otherwise)[:60]


def _sections(text: str) -> Iterator[tuple[str, str]]:
    """Gives what stands above each, and its rows with the lines that close it."""
    lines = text.splitlines(keepends=True)
    starts: list[tuple[int, int]] = []  # of the text above, and of the rows
    end = 0
    for place, line in enumerate(lines):
        is_a_header = _HEADER.search(line) or _RULE.match("".join(lines[place + 1 : place + 2]))
        if is_a_header or (_CASE.search(line) and (place > end or not starts)):
            starts.append((end, place))
        if is_a_header or _CASE.search(line) or (starts and _ROW.search(line) and place == end):
            end = place + 1
        elif starts and place == end and (_ENDING.search(line) or symptoms.crash(line) or _RULE.match(line)):
            end += 1
    if len(starts) > _MOST_SECTIONS:
        return
    for (above, first), (last, _) in zip(starts, [*starts[1:], (len(lines), 0)], strict=False):
        yield "".join(lines[above:first]), "".join(lines[first:last])


def _spread(marks: Sequence[Arm | None]) -> list[Arm | None] | None:
    """A caption holds for the sections under it, until another names an arm."""
    arms: list[Arm | None] = []
    for mark in marks:
        arms.append(mark or (arms[-1] if arms else None))
    if len(marks) == 2 and marks.count(None) == 1:
        arms = ["base", "head"] if marks[0] == "base" or marks[1] == "head" else ["head", "base"]
    return arms if set(arms) == set(ARMS) else None


def _by_user(sections: Sequence[_Section], named: Pair[str | None]) -> list[Arm | None] | None:
    if not (named.base and named.head):
        return None

    def mark(section: _Section) -> Arm | None:
        captions = "\n".join(section.captions).lower()
        return next((arm for arm in ARMS if str(named[arm]).lower() in captions), None)

    arms = [mark(section) for section in sections]
    if not set(ARMS) <= set(arms):
        known = ", ".join(section.captions[-1][:40] for section in sections[:20] if section.captions)
        raise InputError(
            f"has no commits, columns or captions like those of -b and -c; its captions: {known or 'none'}"
        )
    return arms


def _by_captions(sections: Sequence[_Section], switches: bool) -> list[Arm | None] | None:
    def mark(section: _Section) -> Arm | None:
        return next(filter(None, (arm_named_by(each, switches) for each in section.captions[:-4:-1])), None)

    marks = [mark(section) for section in sections]
    # One sentence about "this PR" may be no more than an introduction.
    is_prose = (
        any(len(each.split()) > _LONGEST_LABEL for each in sections[0].captions[-1:]) if sections else False
    )
    if marks == ["head", None] and is_prose:
        return None
    # "b5000, then master" names no base.
    if len(marks) == 2 and marks[0] is None and any(map(names_only_a_default_branch, sections[1].captions)):
        return None
    return _spread(marks)


def _by_repetition(sections: Sequence[_Section]) -> list[Arm | None] | None:
    """A case is base's the first time, and head's the second."""
    seen: Pair[set[object]] = Pair(set(), set())
    arms: list[Arm | None] = []
    for section in sections:
        cases = section.cases
        if cases & seen.base and cases & seen.head:
            raise InputError("has more than two runs of the same rows; choose two captions with -b and -c")
        arm: Arm = "head" if cases & seen.base or not cases else "base"
        seen[arm].update(cases)
        arms.append(arm)
    if "head" in arms:
        return arms
    cells = [{row.cell for row in section.log.rows.values()} for section in sections]
    models = [{row.settings.get("size") for row in section.log.rows.values()} for section in sections]
    is_one_test_twice = len(sections) == 2 and cells[0] & cells[1] and models[0] & models[1]
    return ["base", "head"] if is_one_test_twice else None
