"""What went wrong in a run, apart from its cells."""

from dataclasses import dataclass
from typing import Literal, Self

from ..errors import MeasuringError, as_message

Effect = Literal["broken", "unmeasured", "warning"]  # of a problem on the verdict


@dataclass(slots=True)
class Problem:
    """`message` is the whole text, which `summary`, `detail` and `advice` make up."""

    effect: Effect
    message: str
    suite: str = ""
    excerpt: str = ""
    log: str = ""
    summary: str = ""  # for a report's first line; empty where that is the whole message
    detail: str = ""
    advice: str = ""

    @classmethod
    def of(cls, effect: Effect, summary: str, detail: str = "", advice: str = "", suite: str = "") -> Self:
        message = as_message(summary, detail, advice)
        return cls(effect, message, suite, summary=summary, detail=detail, advice=advice)

    @classmethod
    def from_error(cls, effect: Effect, error: MeasuringError, suite: str = "") -> Self:
        problem = cls.of(effect, error.summary, error.detail, error.advice, suite)
        problem.excerpt = error.excerpt
        problem.log = error.log
        return problem
