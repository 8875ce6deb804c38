"""What a caption or a column's name says of its arm."""

import re
from collections.abc import Sequence

from ..record import ARMS, Arm

_OF_A_CHANGE = r"(?=[-_ ](?:pr|patch|fix|change|merge|commit)\b|\W*$)"  # unlike "pre-fill"
_ARM_WORDS: dict[Arm, str] = {
    "base": "old|older|before|base|baseline|original|orig|stock|unpatched|previous"
    f"|pre{_OF_A_CHANGE}|off|without|w/o|disabled",
    "head": "new|newer|after|head|pr|patch|patched|this|mine|ours|branch|optimi[sz]ed"
    f"|post{_OF_A_CHANGE}|on|with|w/|enabled",
}
_DEFAULT_BRANCH = "master|main|mainline|upstream|develop"
_SWITCHES = {"off", "without", "w/o", "disabled", "on", "with", "w/", "enabled"}
_WEAK = {"this", "branch", "pr", "patch", "head"}  # as in "before this PR"
_STRONG = {"before", "after"}  # as in "the old card, after"
_ANY_ARM_WORD = re.compile(
    rf"(?<![a-z0-9])({'|'.join([*_ARM_WORDS.values(), _DEFAULT_BRANCH])})((?<=/)|(?![a-z]))", re.IGNORECASE
)
_THE_CHANGE = r"(the |this |my )?(pr|patch|fix|change|this)\b"
_LACKS_THE_CHANGE = re.compile(rf"\b((without|w/o) {_THE_CHANGE}|no (pr|patch)\b)", re.IGNORECASE)
_HAS_THE_CHANGE = re.compile(
    rf"\b({_DEFAULT_BRANCH}|base|baseline) ?(\+|with {_THE_CHANGE})"
    rf"|\b(rebased|based|merged|on top)( \w+){{0,2}} ({_DEFAULT_BRANCH})\b",
    re.IGNORECASE,
)
_ASIDE = re.compile(r"\(.*\)")
_BRANCH_NAME = re.compile(r"(?<![\w-])(?!p(re|ost)-)\w+(-\w+)+", re.IGNORECASE)  # such as remove-old-mmq
_RELEASE = re.compile(r"\b(b\d{3,}|v\d+\.\d+|(?=[a-f]*\d)[0-9a-f]{6,40}\b|\d{4}\b)")


def arm_named_by(label: str, switches: bool = False) -> Arm | None:
    """With `switches`, "off" is base and "on" is head. Those are common words, so ask them last."""
    if _LACKS_THE_CHANGE.search(label):
        return "base"
    if _HAS_THE_CHANGE.search(label):
        return "head"
    return _by_words(_ASIDE.sub("", label), switches=False) or _by_words(label, switches)


def _by_words(label: str, switches: bool) -> Arm | None:
    words = {word.lower() for word, _ in _ANY_ARM_WORD.findall(label)}
    words = words & _STRONG or words - _WEAK - _SWITCHES or (words if switches else words - _SWITCHES)
    arms = {"head" if re.fullmatch(_ARM_WORDS["head"], word) else "base" for word in words}
    return None if len(arms) != 1 else "head" if "head" in arms else "base"


def arms_named_by(labels: Sequence[str], switches: bool = False) -> list[Arm | None]:
    """A word within a branch's name counts only if another label names the other arm."""
    plain = [arm_named_by(_BRANCH_NAME.sub("", label), switches) for label in labels]
    loose = [arm or arm_named_by(label, switches) for arm, label in zip(plain, labels, strict=True)]
    return loose if set(ARMS) <= set(loose) and not set(ARMS) <= set(plain) else plain


def is_a_release_against_master(first: str, second: str) -> bool:
    """Master is usually base, but it is head when an older build is held against it."""
    words = [word.lower() for word, _ in _ANY_ARM_WORD.findall(second)]
    is_master = bool(words) and all(re.fullmatch(_DEFAULT_BRANCH, word) for word in words)
    return is_master and (not first or bool(_RELEASE.search(first)))


def without_arm_words(label: str, switches: bool = True) -> str:
    bare = _ANY_ARM_WORD.sub(
        lambda word: "" if switches or word[0].lower() not in _SWITCHES else word[0], label
    )
    return " ".join(re.sub(r"\(\s*\)|\[\s*\]", "", bare).strip(" _-,:").split())
