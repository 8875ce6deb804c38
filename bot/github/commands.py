"""Reads a `/bench` comment."""

import re
from dataclasses import dataclass, field
from typing import Literal

from ..config.settings import Settings
from ..errors import InputError, suggestion
from ..plan import LOCAL_RUNNER
from .ticket import Choice

_LONGEST_LINE = 1000
_LONGEST_REASON = 300
_SHA = re.compile(r"[0-9a-f]{7,64}", re.IGNORECASE)


@dataclass
class Command:
    action: Literal["run", "accept", "help"]
    sha: str = ""  # as typed, so perhaps short
    choice: Choice = field(default_factory=Choice)
    reason: str = ""


def is_command(body: str) -> bool:
    return bool(re.match(r"\s*/bench(\s|$)", body, re.IGNORECASE))


def runner_names(settings: Settings) -> list[str]:
    return [runner.name for runner in settings.runner] or [LOCAL_RUNNER.name]


def split_words(text: str) -> list[str]:
    """`n = 48, 64` is one word, and code marks are no part of any."""
    return re.sub(r"\s*([=,])\s*", r"\1", " ".join(text.replace("`", "").split())).split()


def parse(body: str, settings: Settings) -> Command:
    """Only the first line counts, but the reason for accepting may run on."""
    line, _, rest = body.strip().partition("\n")
    if len(line) > _LONGEST_LINE:
        raise InputError(f"the command is over the limit of {_LONGEST_LINE:,} characters")
    words = split_words(line)[1:]
    verb = words[0].lower() if words else ""
    if verb == "help":
        return Command("help")
    if verb == "accept":
        return _acceptance([*line.split()[2:], *rest.split()])
    command = Command("run")
    for word in words:
        for part in [word] if "=" in word else filter(None, word.split(",")):
            _add(command, part, settings)
    return command


def _acceptance(words: list[str]) -> Command:
    first = words[0].strip("`") if words else ""
    sha = first.lower() if _SHA.fullmatch(first) and not first.isalpha() else ""
    reason = " ".join(words[1:] if sha else words)
    if not reason:
        raise InputError("give a reason, as in: /bench accept decode matters more than n=64")
    if len(reason) > _LONGEST_REASON:
        raise InputError(f"the reason is over the limit of {_LONGEST_REASON} characters")
    return Command("accept", sha, reason=reason)


def _add(command: Command, word: str, settings: Settings) -> None:
    choice, suites, runners = command.choice, [suite.name for suite in settings.suite], runner_names(settings)
    if word.startswith("control:"):
        choice.controls.append(word.removeprefix("control:"))
    elif "=" in word:
        choice.grid.append(word)
    elif word in suites:
        choice.suites.append(word)
    elif (runner := word.removeprefix("runner:")) in runners:
        choice.runners.append(runner)
    elif _SHA.fullmatch(word):
        command.sha = word.lower()
    else:
        known = [*suites, *runners, "accept", "help"]
        raise InputError(f"no suite, runner or command '{word[:80]}'; {suggestion(word, known)}")
