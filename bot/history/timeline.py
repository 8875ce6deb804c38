"""A history read into memory: each runner's nights, with their figures as one array."""

import bisect
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from . import store
from .night import FIGURES, Key, Night, Note, Regression, Series, subject_of
from .readings import Subject

Array = NDArray[np.float64]


class Timeline:
    """One runner's nights, oldest first."""

    def __init__(self) -> None:
        self.nights: list[Night] = []  # without their series
        self.keys: list[Key] = []
        self.columns: dict[Subject, int] = {}
        self._known: dict[Key, int] = {}
        self._rows: list[tuple[NDArray[np.intp], Array]] = []

    def add(self, night: Night) -> None:
        columns = np.array([self._column(key) for key in night.series.keys], dtype=np.intp)
        self._rows.append((columns, np.array([getattr(night.series, name) for name in FIGURES], dtype=float)))
        self.nights.append(replace(night, series=Series()))

    def sort(self) -> None:
        """Puts the nights in the order in which they ran."""
        order = sorted(range(len(self.nights)), key=lambda index: self.nights[index].number)
        self.nights = [self.nights[index] for index in order]
        self._rows = [self._rows[index] for index in order]

    def index_of(self, created: datetime) -> int:
        """Finds a night by its time; where that night is lost, the next one."""
        times = [night.created for night in self.nights]
        return times.index(created) if created in times else bisect.bisect_left(times, created)

    def _column(self, key: Key) -> int:
        if key not in self._known:  # the same cell may come with its parameters in another order
            self._known[key] = self.columns.setdefault(subject_of(key), len(self.keys))
            if self._known[key] == len(self.keys):
                self.keys.append(key)
        return self._known[key]

    def figures(self, name: str) -> Array:
        """Gives a table of one figure, with nights down and cells across; NaN where there is none."""
        table = np.full((len(self.nights), len(self.keys)), np.nan)
        index = FIGURES.index(name)
        for row, (columns, values) in zip(table, self._rows, strict=True):
            row[columns] = values[index]
        return table

    def suites_with_figures(self, night: int) -> set[str]:
        return {self.keys[column][0] for column in self._rows[night][0].tolist()}

    def figures_of(self, night: int) -> dict[Subject, dict[str, float]]:
        """Gives one night's figures by their names; NaN where there is none."""
        columns, values = self._rows[night]
        subjects = list(self.columns)
        return {
            subjects[column]: dict(zip(FIGURES, own, strict=True))
            for column, own in zip(columns.tolist(), values.T.tolist(), strict=True)
        }

    def since_anchor(self) -> int:
        """Gives the index of the first of the nights that share the latest anchor."""
        others = [index for index, night in enumerate(self.nights) if night.anchor != self.nights[-1].anchor]
        return max(others, default=-1) + 1


@dataclass
class History:
    timelines: dict[str, Timeline] = field(default_factory=lambda: defaultdict(Timeline))
    regressions: dict[str, Regression] = field(default_factory=dict)  # each as it last stood
    notes: dict[str, Note] = field(default_factory=dict)  # by regression
    damaged: list[str] = field(default_factory=list)  # a message for each file

    def add_note(self, note: Note) -> None:
        known = self.notes.setdefault(note.regression, note)
        known.accepted = note.accepted or known.accepted
        known.issue = note.issue or known.issue
        known.pull_request = note.pull_request or known.pull_request

    def by_cause(self) -> list[list[Regression]]:
        """Groups the regressions that share a culprit, on however many runners it shows."""
        groups: dict[str, list[Regression]] = defaultdict(list)
        for regression in self.regressions.values():
            groups[regression.culprit or regression.id].append(regression)
        return list(groups.values())

    def accepted(self, regression: Regression) -> str:
        return self.notes[regression.id].accepted if regression.id in self.notes else ""

    def status(self, regression: Regression) -> str:
        if regression.recovered:
            return "recovered"
        return "accepted" if self.accepted(regression) else "open"


def read_history(folder: Path, runner: str | None = None) -> History:
    if not folder.is_dir():
        raise InputError(f"no history at {folder}: `kerneldelta nightly` writes one; name it with --history")
    history = History()
    for file in store.files(folder, "nights", runner):
        try:
            night = store.read_night(file)
            if runner in (None, night.runner):
                history.timelines[night.runner].add(night)
        except InputError as error:
            history.damaged.append(str(error))
        except ValueError as error:
            history.damaged.append(f"{file}: damaged: {error}")
    for timeline in history.timelines.values():
        timeline.sort()
        for night in timeline.nights:
            history.regressions |= {regression.id: regression for regression in night.regressions}
    # A group of regressions with one cause is named after its earliest, on whichever runner.
    history.regressions = dict(sorted(history.regressions.items(), key=lambda item: item[1].found))
    for file in store.files(folder, "notes"):
        try:
            history.add_note(store.read_note(file))
        except InputError as error:
            history.damaged.append(str(error))
    return history
