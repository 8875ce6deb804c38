"""The gate: what the bot sets on head, under the name that a branch rule can require."""

from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from ..judge.results import Verdict

NAME = "kerneldelta"
GateKind = Literal["check", "status"]  # a check run is for workflows that lack `statuses: write`


@dataclass(frozen=True)
class Outcome:
    conclusion: str | None  # as a check run names it; none while the run is under way
    title: str
    summary: str
    annotations: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True)
class Standing:
    started: str  # of the run that set it
    conclusion: str | None
    url: str  # of that run


class Gate(Protocol):
    def standing(self, head: str) -> Standing | None:
        """Gives what the newest run has set, if any has."""

    def write(self, head: str, started: str, outcome: Outcome) -> bool:
        """Sets the gate for the run that started then. False where a later run has taken over."""


def conclusion_of(verdict: Verdict, blocking: bool) -> str:
    if verdict in ("same", "faster"):
        return "success"
    return "failure" if blocking and verdict != "inconclusive" else "neutral"
