"""Tells the two arms apart in one text that holds a run of each."""

from collections.abc import Sequence

from ..errors import InputError
from ..formats.figures import Choice
from ..record import ARMS, Arm, Pair
from .arm_names import arm_named_by, arms_named_by, is_a_release_against_master, without_arm_words
from .files import read_text
from .sections import Section, sections_of
from .side_by_side import Arms

_LONGEST_LABEL = 4  # words
_TOO_MANY_RUNS = "has more than two runs of the same rows; choose two captions with -b and -c"
Marks = list[Arm | None]  # for each section


def split_paste(text: str, named: Pair[str | None], choice: Choice) -> tuple[Arms, bool] | None:
    """Also says whether the captions name the arms. Gives none unless there are two runs."""
    sections = sections_of(text, choice)
    arms = _by_user(sections, named) or _by_captions(sections, switches=False)
    is_named = arms is not None
    arms = arms or _by_captions(sections, switches=True) or _by_repetition(sections)
    if arms is None:
        return None
    own = Pair(*([each for each, its in zip(sections, arms, strict=True) if its == arm] for arm in ARMS))
    if _has_a_third_run(own):
        raise InputError(_TOO_MANY_RUNS)
    labels = Pair(_label(own.base, "the first"), _label(own.head, "the second"))
    if any(len({each.caption for each in own[arm]}) < len(own[arm]) for arm in ARMS):
        _caption_by_headings(sections)
    texts = ("".join(each.above + each.body for each in own[arm]) for arm in ARMS)
    logs = [read_text(text, choice, arm == "head") for arm, text in zip(ARMS, texts, strict=True)]
    return Arms(Pair(*logs), labels), is_named


def _has_a_third_run(own: Pair[list[Section]]) -> bool:
    """Whether one arm has, under two captions, the rows that the other has once."""
    for one, other in ((own.base, own.head), (own.head, own.base)):
        for section in other:
            captions = {each.caption for each in one if each.cases == section.cases}
            if len(captions) > 1 and sum(each.cases == section.cases for each in other) == 1:
                return True
    return False


def _caption_by_headings(sections: Sequence[Section]) -> None:
    """One caption may stand under a heading for each card. The headings then tell its tables apart."""
    heading = ""
    for section in sections:
        heading = next(filter(without_arm_words, reversed(section.captions[:-1])), heading)
        if heading:
            section.above += f"{heading} {without_arm_words(section.caption, switches=False)}\n"


def _label(sections: Sequence[Section], otherwise: str) -> str:
    captions = sections[0].captions[::-1]
    named = [caption for caption in captions if arm_named_by(caption, switches=True)]
    return next(iter([*named, *captions]), otherwise)[:60]


def _by_user(sections: Sequence[Section], named: Pair[str | None]) -> Marks | None:
    if not (named.base and named.head):
        return None

    def mark(section: Section) -> Arm | None:
        """A caption that holds both words, as "master + fix" does, is head's."""
        captions = [caption.lower() for caption in section.captions]
        exact = [arm for arm in ARMS if str(named[arm]).lower() in captions]
        partial = [arm for arm in ARMS[::-1] if str(named[arm]).lower() in "\n".join(captions)]
        return next(iter(exact or partial), None)

    arms = [mark(section) for section in sections]
    if not set(ARMS) <= set(arms):
        known = ", ".join(section.caption[:40] for section in sections[:20] if section.captions)
        raise InputError(
            f"has no commits, columns or captions like those of -b and -c; its captions: {known or 'none'}"
        )
    return arms


def _by_captions(sections: Sequence[Section], switches: bool) -> Marks | None:
    def telling_caption(section: Section) -> str:
        return next((each for each in section.captions[:-4:-1] if arm_named_by(each, switches)), "")

    marks = arms_named_by([telling_caption(section) for section in sections], switches)
    captions = list(dict.fromkeys(section.caption for section in sections))
    if len(set(marks) - {None}) == 1 and (len(sections) == 2 or len(captions) == 2):
        return _with_the_other_arm(sections, marks)
    arms: Marks = []
    for mark in marks:  # a caption holds for the sections under it, until another names an arm
        arms.append(mark or (arms[-1] if arms else None))
    return arms if set(arms) == set(ARMS) else None


def _with_the_other_arm(sections: Sequence[Section], marks: Marks) -> Marks | None:
    """Only one of two captions names an arm, so the other is the other arm."""
    first, second = sections[0].caption, sections[1].caption
    # One sentence about "this PR" may be no more than an introduction.
    is_an_introduction = marks[0] == "head" and len(first.split()) > _LONGEST_LABEL
    if (
        None not in marks
        or is_an_introduction
        or (not marks[0] and is_a_release_against_master(first, second))
    ):
        return None
    other: Arm = "head" if "base" in marks else "base"
    return [mark or other for mark in marks]


def _by_repetition(sections: Sequence[Section]) -> Marks | None:
    """A case is base's the first time, and head's the second."""
    seen: Pair[set[object]] = Pair(set(), set())
    arms: Marks = []
    for section in sections:
        cases = section.cases
        if cases & seen.base and cases & seen.head:
            raise InputError(_TOO_MANY_RUNS)
        arm: Arm = "head" if cases & seen.base or not cases else "base"
        seen[arm].update(cases)
        arms.append(arm)
    if "head" in arms:
        return arms
    cells = [{row.cell for row in section.log.rows.values()} for section in sections]
    models = [{row.settings.get("size") for row in section.log.rows.values()} for section in sections]
    is_one_test_twice = len(sections) == 2 and cells[0] & cells[1] and models[0] & models[1]
    return ["base", "head"] if is_one_test_twice else None
