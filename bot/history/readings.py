"""What the history stores of a comparison: one reading for each thing that can regress."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from ..judge.results import CellVerdict
from ..record import Cell

Loss = Literal["broken", "slower"]
Finding = Literal[Loss, "faster"]


@dataclass(frozen=True, slots=True)
class Subject:
    """A cell; with no cell, a suite's geometric mean and whether it runs at all; with no suite, the build."""

    suite: str = ""
    cell: Cell | None = None

    def __str__(self) -> str:
        if self.cell:
            return f"{self.suite}: {self.cell}"
        return f"{self.suite} as a whole" if self.suite else "the build"


BUILD = Subject()


@dataclass(frozen=True, slots=True)
class Reading:
    verdict: CellVerdict | Literal["broken"]
    works: bool = False  # on head
    faster_pct: float | None = None
    interval_pct: tuple[float, float] | None = None
    base: float | None = None
    head: float | None = None
    unit: str = ""
    threshold_pct: float = 0
    detail: str = ""

    @property
    def is_clear(self) -> bool:
        """Whether it is decided, and not even half the threshold slower."""
        return self.verdict in ("same", "faster") and (self.faster_pct or 0) > -self.threshold_pct / 2

    @property
    def size(self) -> float:
        return abs(as_log(self.faster_pct or 0))


Readings = dict[Subject, Reading]
UNREAD = Reading("unmeasured", detail="not measured")


def as_log(pct: float) -> float:
    return math.log(max(1 + pct / 100, 1e-12))


def having(readings: Readings, finding: Finding) -> Readings:
    """Gives the readings with that verdict, largest first. A suite's mean counts only where no cell does."""
    found = [subject for subject, reading in readings.items() if reading.verdict == finding]
    kept = without_covered_means(found)
    kept.sort(key=lambda subject: -readings[subject].size)
    return {subject: readings[subject] for subject in kept}


def without_covered_means(subjects: Collection[Subject]) -> list[Subject]:
    """Drops the mean of each suite that has a cell among the subjects."""
    suites_with_cells = {subject.suite for subject in subjects if subject.cell}
    return [subject for subject in subjects if subject.cell or subject.suite not in suites_with_cells]
