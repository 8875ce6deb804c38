"""What the history holds: a record of each night on each runner, and notes on regressions."""

import shlex
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, Field

from ..judge.results import Verdict
from ..record.cells import Cell
from .readings import UNREAD, Reading, Readings, Subject

HISTORY_FORMAT = 1
Commit = Annotated[str, Field(pattern=r"^[0-9a-f]{40,64}$")]
Identifier = Annotated[str, Field(pattern=r"^[0-9a-f]{8}$")]
Decision = Literal["good", "bad", "skipped"]
Column = list[Annotated[float, Field(gt=-1e15, lt=1e15)] | None]
Key = tuple[str, str, str, str]  # suite, op, params, unit


def now() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True, slots=True)
class Step:
    commit: Commit
    subject: str
    decision: Decision
    reading: Reading


@dataclass(frozen=True, slots=True)
class Affected:
    subject: Subject
    since: AwareDatetime  # nights before this one no longer say what is normal for it
    first: Reading
    latest: Reading


@dataclass(frozen=True, slots=True)
class Regression:
    id: Identifier
    runner: str
    kind: Literal["broken", "slower", "environment"]
    found: AwareDatetime
    good: Commit
    bad: Commit
    affected: Annotated[list[Affected], Field(min_length=1)]
    culprit: Commit | None = None
    culprit_subject: str = ""
    causes: list[str] = field(default_factory=list)  # as the traces of the culprit and its parent show them
    reason: str = ""  # why there is no culprit
    steps: list[Step] = field(default_factory=list)
    searching: bool = False  # the bisection goes on next night
    environment_changes: list[str] = field(default_factory=list)
    recovered: Commit | None = None  # by this commit at the latest

    @property
    def latest(self) -> Readings:
        return {affected.subject: affected.latest for affected in self.affected}


@dataclass(slots=True)
class Series:
    """A row for each timed cell, by columns. `step` is against the last commit measured and `drift`
    against the anchor, both in percent faster. A row without an op is a suite's geometric mean."""

    keys: list[Key] = field(default_factory=list)
    threshold_pct: Column = field(default_factory=list)
    head: Column = field(default_factory=list)
    anchor: Column = field(default_factory=list)
    step_pct: Column = field(default_factory=list)
    step_low_pct: Column = field(default_factory=list)
    step_high_pct: Column = field(default_factory=list)
    drift_pct: Column = field(default_factory=list)
    drift_low_pct: Column = field(default_factory=list)
    drift_high_pct: Column = field(default_factory=list)

    def __post_init__(self) -> None:
        if any(len(getattr(self, name)) != len(self.keys) for name in FIGURES):
            raise ValueError("its columns differ in length")
        if any(time is not None and time <= 0 for time in (*self.head, *self.anchor)):
            raise ValueError("a time is not positive")

    @classmethod
    def of(cls, steps: Readings, drifts: Readings) -> Self:
        series = cls()
        for subject in drifts | steps:
            step, drift = steps.get(subject, UNREAD), drifts.get(subject, UNREAD)
            has_drift = drift.faster_pct is not None
            timed = drift if has_drift else step
            if timed.faster_pct is None:
                continue
            series.keys.append(key_of(subject, timed.unit))
            anchor_time = drift.base if has_drift else None
            times = [_rounded_time(timed.head), _rounded_time(anchor_time)]
            row = [timed.threshold_pct, *times, *_rounded_change(step), *_rounded_change(drift)]
            for name, value in zip(FIGURES, row, strict=True):
                getattr(series, name).append(value)
        return series


def _rounded_time(time: float | None) -> float | None:
    return None if time is None else float(f"{time:.5g}")


def _rounded_change(reading: Reading) -> list[float | None]:
    """Gives the change and the ends of its interval."""
    low, high = reading.interval_pct or (None, None)
    return [None if pct is None else round(min(pct, 1e9), 2) for pct in (reading.faster_pct, low, high)]


FIGURES = tuple(column.name for column in fields(Series))[1:]


def key_of(subject: Subject, unit: str) -> Key:
    params = subject.cell.params if subject.cell else {}
    words = shlex.join(f"{key}={value}" for key, value in params.items())
    return subject.suite, subject.cell.op if subject.cell else "", words, unit


def subject_of(key: Key) -> Subject:
    suite, op, words, _ = key
    params = {name: value for name, _, value in (word.partition("=") for word in shlex.split(words))}
    return Subject(suite, Cell(op, params) if op else None)


@dataclass(frozen=True, slots=True, kw_only=True)
class Night:
    format: int = HISTORY_FORMAT
    created: AwareDatetime
    number: int = 0  # orders a runner's nights, which one wrong clock would upset; 0 in early histories
    runner: str
    arch: str = ""
    repository: str = ""  # its web address, if it has one
    commit: Commit
    subject: str = ""
    previous: Commit | None = None
    previous_by_suite: dict[str, Commit] = field(default_factory=dict)  # where that is another commit
    anchor: Commit
    verdict: Verdict
    measured: bool  # so that the next night is compared with this commit
    # The suites that were measured in full, each with a digest of its grids. None in early histories.
    measured_suites: dict[str, str] | None = None
    problems: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    environment_changes: list[str] = field(default_factory=list)
    series: Series = field(default_factory=Series)
    regressions: list[Regression] = field(default_factory=list)  # as they stood after this night
    dismissed: list[Subject] = field(default_factory=list)  # suspects that a fresh run cleared
    runs: list[str] = field(default_factory=list)  # files, relative to the history

    def previous_for(self, suite: str) -> str | None:
        """Gives the commit that the suite's step was measured against."""
        return self.previous_by_suite.get(suite, self.previous)


@dataclass(slots=True, kw_only=True)
class Note:
    """What became of a regression off the runner. Later notes add to earlier ones."""

    format: int = HISTORY_FORMAT
    created: AwareDatetime
    regression: Identifier
    accepted: str = ""  # where or why
    issue: int | None = None
    pull_request: int | None = None
