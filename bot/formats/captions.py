"""The words that people put above a table or a run, and what they say of its arm."""

import re

from ..record import Arm

_NOT_A_CAPTION = re.compile(
    r"(```|~~~)\w*|[-=_*| :]+|\|.*|</?\w+>|build: .*|OK|FAIL|\[.*"
    r"|(ggml|llama|load|register|common|print|main|warning|Device|Testing \d|Backend)[\w ]*[:_ /].*"
    r"|\d+/\d+ (tests|backends) passed|Skipping.*",
    re.IGNORECASE,
)
_A_MODEL = re.compile(r"llama[ -]?\d|llama-bench", re.IGNORECASE)
_DECORATION = re.compile(r"^\S+T[\d:.]+Z |</?\w+>|[#*`>]")
_ARM_WORDS: dict[Arm, str] = {
    "base": "old|older|before|base|baseline|original|orig|stock|unpatched|previous|off|without|disabled",
    "head": "new|newer|after|head|pr|patch|patched|this|mine|ours|branch|optimi[sz]ed|on|with|enabled",
}
_DEFAULT_BRANCH = "master|main|mainline|upstream|develop"
_SWITCHES = {"off", "without", "disabled", "on", "with", "enabled"}
_WEAK = {"with", "on", "this", "branch", "pr", "patch", "head"}  # as in "before this PR" and "on master"
_ANY_ARM_WORD = re.compile(
    rf"(?<![a-z0-9])({'|'.join([*_ARM_WORDS.values(), _DEFAULT_BRANCH])})(?![a-z])", re.IGNORECASE
)
_REACH = 4000  # characters


def captions_in(above: str) -> list[str]:
    """Gives the lines of a text that are not a tool's own, without their markup."""
    lines = (_DECORATION.sub("", line).strip(" \t:") for line in above[-_REACH:].splitlines())
    return [
        line[:200] for line in lines if line and (_A_MODEL.match(line) or not _NOT_A_CAPTION.fullmatch(line))
    ]


def caption_of(above: str) -> str:
    return next(reversed(captions_in(above)), "")


def arm_named_by(label: str, switches: bool = False) -> Arm | None:
    """With `switches`, "off" is base and "on" is head. Those are common words, so ask them last."""
    words = {word.lower() for word in _ANY_ARM_WORD.findall(label)}
    telling = words - _WEAK - _SWITCHES
    if telling:
        words = telling
    elif "without" in words and words & {"pr", "patch", "this"}:
        return "base"
    else:
        words = words if switches else words - _SWITCHES
    arms = {"head" if re.fullmatch(_ARM_WORDS["head"], word) else "base" for word in words}
    return None if len(arms) != 1 else "head" if "head" in arms else "base"


def names_only_a_default_branch(label: str) -> bool:
    """Master is usually base, but it is head when an old release is held against it."""
    words = _ANY_ARM_WORD.findall(label)
    return bool(words) and all(re.fullmatch(_DEFAULT_BRANCH, word.lower()) for word in words)


def without_arm_words(label: str, switches: bool = True) -> str:
    bare = _ANY_ARM_WORD.sub(
        lambda word: "" if switches or word[0].lower() not in _SWITCHES else word[0], label
    )
    return " ".join(re.sub(r"\(\s*\)|\[\s*\]", "", bare).strip(" _-,:").split())
