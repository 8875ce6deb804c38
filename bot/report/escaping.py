"""Keeps text from a pull request, a log or an artifact as text in markdown."""

import re
from collections.abc import Iterable

from ..progress import defuse_log_commands

_INVISIBLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
# An underscore inside a word, as in q4_0, is no markup and stays readable.
_MARKUP = re.compile(
    r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])|:(?=//|\w+:)|(?<=www)\."
    r"|^[#=]|^[-+](?![\d.])|(?<=^\d)[.)](?= )",
    re.IGNORECASE,
)
# GitHub links these even after a backslash, so a zero-width space goes between.
_REFERENCE = re.compile(r"@(?=\w)|#(?=\d)")
_FIGURE = re.compile(r"[+−]?\d[\d,.]*(?: to [+−][\d,.]+)?")


class Markdown(str):
    """Text that is markdown already."""


def as_text(value: object) -> Markdown:
    """Gives markdown that shows the value as it is, on one line."""
    if isinstance(value, Markdown):
        return value
    text = str(value)
    if _FIGURE.fullmatch(text):  # most of a large report
        return Markdown(text)
    escaped = _MARKUP.sub(r"\\\g<0>", _one_line(text))
    return Markdown(_REFERENCE.sub("\\g<0>\u200b", escaped))


def code(value: object) -> Markdown:
    """Gives a code span. Not for tables, where a pipe would split the cell even here."""
    text = _one_line(str(value))
    ticks = _longer_than_any_ticks(text, 1)
    padding = " " if "`" in text or not text else ""
    return Markdown(f"{ticks}{padding}{text}{padding}{ticks}")


def fenced(text: str, language: str = "text") -> Markdown:
    body = "\n".join(map(defuse_log_commands, _INVISIBLE.sub("", text).split("\n")))
    ticks = _longer_than_any_ticks(body, 3)
    return Markdown(f"{ticks}{language}\n{body}\n{ticks}")


def bold(value: object) -> Markdown:
    return Markdown(f"**{as_text(value)}**")


def joined(parts: Iterable[object], separator: str = " ") -> Markdown:
    """Joins the parts that are not empty."""
    return Markdown(separator.join(as_text(part) for part in parts if part))


def bullets(items: Iterable[object]) -> Markdown:
    return Markdown("\n".join(f"- {as_text(item)}" for item in items))


def table_row(texts: Iterable[object]) -> Markdown:
    return Markdown(f"| {' | '.join(map(as_text, texts))} |")


def _one_line(text: str) -> str:
    return defuse_log_commands(_INVISIBLE.sub("", " ".join(text.split())))


def _longer_than_any_ticks(text: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", text))])
