"""The words that people put above a table or a run."""

import re

_NOT_A_CAPTION = re.compile(
    r"(```|~~~)\w*|[-=_*| :]+|\|.*|</?\w+>|build: .*|OK|FAIL|\[.*"
    r"|(ggml|llama|load|register|common|print|main|warning|Device|Testing \d|Backend)[\w ]*[:_ /].*"
    r"|\d+/\d+ (tests|backends) passed|Skipping.*",
    re.IGNORECASE,
)
_A_MODEL = re.compile(r"llama[ -]?\d|llama-bench", re.IGNORECASE)
_DECORATION = re.compile(r"^\S+T[\d:.]+Z |</?\w+>|[#*`>]")
_REACH = 4000  # characters


def captions_in(above: str) -> list[str]:
    """Gives the lines of a text that are not a tool's own, without their markup."""
    lines = (_DECORATION.sub("", line).strip(" \t:") for line in above[-_REACH:].splitlines())
    return [
        line[:200] for line in lines if line and (_A_MODEL.match(line) or not _NOT_A_CAPTION.fullmatch(line))
    ]


def caption_of(above: str) -> str:
    return next(reversed(captions_in(above)), "")
