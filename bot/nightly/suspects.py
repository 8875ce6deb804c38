"""Chooses what deserves a fresh run tonight, and against which commit."""

import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..history.night import Regression
from ..history.readings import Loss, Readings, Subject, having
from ..history.timeline import Array, Timeline
from .change_points import ALONE, RECENT, drops

_MOST_DROPS = 4  # each costs a build; the others wait for the next night


@dataclass(frozen=True)
class Suspects:
    finding: Loss
    good: str
    subjects: list[Subject]
    environment_changed: bool = False  # since the night of `good`


def floors(timeline: Timeline, regressions: Sequence[Regression]) -> list[int]:
    """For each cell, the night from which its slower speed is known of; −1 if there is none."""
    created, found = [night.created for night in timeline.nights], [-1] * len(timeline.keys)
    for affected in (affected for regression in regressions for affected in regression.affected):
        for subject in (affected.subject, Subject(affected.subject.suite)):
            if (column := timeline.columns.get(subject)) is not None:
                found[column] = max(found[column], bisect.bisect_left(created, affected.since))
    return found


def broken(
    timeline: Timeline, step: Readings, drift: Readings, known: Sequence[Regression]
) -> list[Suspects]:
    tonight = timeline.nights[-1]
    covered = {
        subject for each in known if each.kind == "broken" and not each.recovered for subject in each.latest
    }
    groups = []
    for good, readings in ((tonight.previous, step), (tonight.anchor, drift)):
        if good and (subjects := [each for each in having(readings, "broken") if each not in covered]):
            groups.append(Suspects("broken", good, subjects))
            covered.update(subjects)
    return groups


def slower(timeline: Timeline, step: Readings, known: Sequence[Regression]) -> list[Suspects]:
    tonight, lowest = timeline.nights[-1], floors(timeline, [each for each in known if each.kind == "slower"])
    groups = (
        [Suspects("slower", tonight.previous, _stepped(timeline, step, lowest))] if tonight.previous else []
    )
    _forget_dismissed(timeline, lowest)
    subjects, taken = list(timeline.columns), {subject for group in groups for subject in group.subjects}
    thresholds = -np.log1p(-timeline.figures("threshold_pct")[-1] / 100)
    for drop in drops(_levels(timeline, lowest), thresholds)[:_MOST_DROPS]:
        night = timeline.nights[max(drop.night - 1, 0)]
        fresh = [subjects[column] for column in drop.columns if subjects[column] not in taken]
        good = night.commit if drop.night else tonight.anchor
        groups.append(Suspects("slower", good, fresh, night.environment != tonight.environment))
    with_cells = {subject.suite for group in groups for subject in group.subjects if subject.cell}
    for group in groups:
        group.subjects[:] = [each for each in group.subjects if each.cell or each.suite not in with_cells]
    return [group for group in groups if group.subjects]


def _stepped(timeline: Timeline, step: Readings, lowest: list[int]) -> list[Subject]:
    """Those that lost much since the last commit, and those with no series to wait for, as in a range."""
    last_measured = max(
        (index for index, night in enumerate(timeline.nights[:-1]) if night.measured), default=0
    )
    seen = np.sum(~np.isnan(timeline.figures("threshold_pct")[:-1][-RECENT:]), axis=0)
    found = []
    for subject, reading in step.items():
        if reading.faster_pct is not None and lowest[column := timeline.columns[subject]] <= last_measured:
            large = reading.faster_pct < -ALONE * reading.threshold_pct
            found += [subject] if large or (reading.verdict == "slower" and not seen[column]) else []
    return found


def _forget_dismissed(timeline: Timeline, lowest: list[int]) -> None:
    """A drop that fresh runs twice failed to find is not the code's, and must not cost a run every night."""
    for index in (index for index, night in enumerate(timeline.nights) if night.dismissed):
        nights = timeline.nights[max(index + 1 - RECENT, 0) : index + 1]
        for subject, times in Counter(each for night in nights for each in night.dismissed).items():
            if times > 1 and (column := timeline.columns.get(subject)) is not None:
                lowest[column] = max(lowest[column], index)


def speeds(timeline: Timeline) -> Array:
    """Each cell's log speed over the anchor's. One that the anchor lacks gets the sum of its steps."""
    drift, step = (
        np.log1p(np.maximum(timeline.figures(name) / 100, -1 + 1e-9)) for name in ("drift_pct", "step_pct")
    )
    drift[: timeline.since_anchor()] = np.nan
    summed = np.where(np.isnan(step), np.nan, np.nancumsum(step, axis=0))
    return np.where(np.isnan(drift[-1]), summed, drift)


def _levels(timeline: Timeline, lowest: list[int]) -> Array:
    """With the anchor itself as a first row."""
    levels, floor = speeds(timeline), np.array(lowest)
    levels[np.arange(len(levels))[:, None] < floor] = np.nan
    anchor = np.where((floor >= 0) | np.isnan(timeline.figures("drift_pct")[-1]), np.nan, 0)
    return np.vstack([anchor, levels])
