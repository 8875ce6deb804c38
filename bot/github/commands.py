"""Reads a `/bench` comment."""

import re
from dataclasses import dataclass, field

from ..config.arguments import parse_duration, parse_grid
from ..config.settings import Settings
from ..engine.request import Request
from ..engine.runners import LOCAL_RUNNER
from ..errors import InputError, suggestion

_LONGEST_LINE = 1000
_LONGEST_REASON = 300
_SHORTEST_DECIMAL_SHA = 12  # digits; fewer may begin a reason
_SHA = re.compile(r"[0-9a-f]{7,64}", re.IGNORECASE)
_ACCEPTANCE = re.compile(r"\s*/bench\s+`?accept\b[`,:.]?(.*)", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class Command:
    sha: str = ""  # as typed, so perhaps short
    request: Request = field(default_factory=Request)
    asks_for_help: bool = False


@dataclass(frozen=True)
class Accepting:
    sha: str
    reason: str


def is_command(body: str) -> bool:
    return bool(re.match(r"\s*/bench(\s|$)", body, re.IGNORECASE))


def is_acceptance(body: str) -> bool:
    return bool(_ACCEPTANCE.match(body))


def runner_names(settings: Settings) -> list[str]:
    return [runner.name for runner in settings.runner] or [LOCAL_RUNNER.name]


def _is_runner(name: str, settings: Settings) -> bool:
    return name in runner_names(settings) or settings.find_runner(name) is not None


def split_words(text: str) -> list[str]:
    """Splits a command, with `n = 48, 64` as one word. Drops code marks, quotes, brackets and a full stop."""
    bare = re.sub(r"""[`"'\[\]]""", "", " ".join(text.split())).removesuffix(".")
    return re.sub(r"\s*([=,])\s*", r"\1", bare).split()


def acceptance(body: str) -> Accepting | None:
    """Reads `/bench accept`, whose reason may run on over several lines. None for another command."""
    match = _ACCEPTANCE.match(body)
    if not match:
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
    """Reads a command other than `accept`. Only its first line counts."""
    line = body.strip().partition("\n")[0]
    if len(line) > _LONGEST_LINE:
        raise InputError(f"the command is over the limit of {_LONGEST_LINE:,} characters")
    words = split_words(re.sub(r"\bbudget:?\s+(?=\d)", "budget:", line[len("/bench") :]))
    if words and words[0].lower().lstrip("-") == "help":
        return Command(asks_for_help=True)
    return _command_of(_terms(words, settings), settings)


def _command_of(terms: list[str], settings: Settings) -> Command:
    known_suites = [suite.name for suite in settings.suite]
    sha, budget, full = "", None, False
    has_budget_axis = any("budget" in grid for suite in settings.suite for grid in suite.grids)
    suites, runners, axes, controls = [], [], [], []
    for term in terms:
        if term.startswith("control:"):
            controls.append(parse_grid([term.removeprefix("control:")], "control"))
        elif term.startswith("budget:") or (term.startswith("budget=") and not has_budget_axis):
            budget = parse_duration(term[len("budget:") :][:80], "budget")
        elif "=" in term:
            axes.append(term)
        elif term in known_suites:
            suites.append(term)
        elif _is_runner(term.removeprefix("runner:"), settings):
            runners.append(term.removeprefix("runner:"))
        elif term == "full":
            full = True
        elif _SHA.fullmatch(term):
            sha = term.lower()
        else:
            known = [*known_suites, *runner_names(settings), "accept", "full", "help"]
            raise InputError(f"no suite, runner or command '{term[:80]}'; {suggestion(term, known)}")
    grid = parse_grid(axes, "grid")
    return Command(
        sha,
        Request(
            runners=runners, suites=suites, grid=grid, controls=controls, budget_seconds=budget, full=full
        ),
    )


def _terms(words: list[str], settings: Settings) -> list[str]:
    """Splits the words at commas, but keeps an axis's values together: `n=48,64,decode` is two terms."""
    suites = {suite.name for suite in settings.suite}
    terms = []
    for word in words:
        parts = word.split(",")
        if "=" in word:
            names = [part for part in parts if part in suites or _is_runner(part, settings)]
            terms += [",".join(part for part in parts if part not in names), *names]
        else:
            terms += parts
    return [term for term in terms if term]
