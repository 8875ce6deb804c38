"""Reads a `/bench` comment."""

import re
from dataclasses import dataclass, field

from ..config.settings import Settings
from ..engine.plan import LOCAL_RUNNER
from ..errors import InputError, suggestion
from .plan_output import Choice

_LONGEST_LINE = 1000
_LONGEST_REASON = 300
_SHORTEST_DECIMAL_SHA = 12  # digits; fewer may begin a reason
_SHA = re.compile(r"[0-9a-f]{7,64}", re.IGNORECASE)


@dataclass
class Command:
    sha: str = ""  # as typed, so perhaps short
    choice: Choice = field(default_factory=Choice)
    asks_for_help: bool = False


@dataclass(frozen=True)
class Accepting:
    sha: str
    reason: str


def is_command(body: str) -> bool:
    return bool(re.match(r"\s*/bench(\s|$)", body, re.IGNORECASE))


def runner_names(settings: Settings) -> list[str]:
    return [runner.name for runner in settings.runner] or [LOCAL_RUNNER.name]


def _is_runner(name: str, settings: Settings) -> bool:
    return name in runner_names(settings) or settings.find_runner(name) is not None


def split_words(text: str) -> list[str]:
    """`n = 48, 64` is one word. Code marks, quotes, brackets and a closing full stop are no part of any."""
    bare = re.sub(r"""[`"'\[\]]""", "", " ".join(text.split())).removesuffix(".")
    return re.sub(r"\s*([=,])\s*", r"\1", bare).split()


def acceptance(body: str) -> Accepting | None:
    """Its reason may run on over several lines."""
    if not (match := re.match(r"\s*/bench\s+`?accept\b[`,:.]?(.*)", body, re.IGNORECASE | re.DOTALL)):
        return None
    words = match[1].split()
    first = words[0].strip("`") if words else ""
    is_plain = first.isalpha() or (first.isdecimal() and len(first) < _SHORTEST_DECIMAL_SHA)
    sha = first.lower() if _SHA.fullmatch(first) and not is_plain else ""
    reason = " ".join(words[1:] if sha else words)
    if not reason:
        raise InputError("give a reason, as in: /bench accept decode matters more than n=64")
    if len(reason) > _LONGEST_REASON:
        raise InputError(f"the reason is over the limit of {_LONGEST_REASON} characters")
    return Accepting(sha, reason)


def parse(body: str, settings: Settings) -> Command:
    """Of one that is no acceptance. Only its first line counts."""
    line = body.strip().partition("\n")[0]
    if len(line) > _LONGEST_LINE:
        raise InputError(f"the command is over the limit of {_LONGEST_LINE:,} characters")
    words = split_words(line[len("/bench") :])
    if words and words[0].lower().lstrip("-") == "help":
        return Command(asks_for_help=True)
    command, suites = Command(), {suite.name for suite in settings.suite}
    for word in words:
        parts = word.split(",")
        values = [
            part for part in parts if "=" in word and part not in suites and not _is_runner(part, settings)
        ]
        for part in filter(None, [",".join(values), *(part for part in parts if part not in values)]):
            _add(command, part, settings)
    return command


def _add(command: Command, word: str, settings: Settings) -> None:
    choice, suites, runners = command.choice, [suite.name for suite in settings.suite], runner_names(settings)
    if word.startswith("control:"):
        choice.controls.append(word.removeprefix("control:"))
    elif "=" in word:
        choice.grid.append(word)
    elif word in suites:
        choice.suites.append(word)
    elif _is_runner(word.removeprefix("runner:"), settings):
        choice.runners.append(word.removeprefix("runner:"))
    elif _SHA.fullmatch(word):
        command.sha = word.lower()
    else:
        known = [*suites, *runners, "accept", "help"]
        raise InputError(f"no suite, runner or command '{word[:80]}'; {suggestion(word, known)}")
