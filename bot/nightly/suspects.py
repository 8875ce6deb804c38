"""Chooses what deserves a fresh run tonight, and against which commit."""

import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..history.night import Regression
from ..history.readings import Loss, Readings, Subject, having, without_covered_means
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
    """Gives, for each cell, the night from which its slower speed is known of; −1 if there is none."""
    created = [night.created for night in timeline.nights]
    found = [-1] * len(timeline.keys)
    for regression in regressions:
        for affected in regression.affected:
            night = bisect.bisect_left(created, affected.since)
            for subject in (affected.subject, Subject(affected.subject.suite)):
                column = timeline.columns.get(subject)
                if column is not None:
                    found[column] = max(found[column], night)
    return found


def broken(
    timeline: Timeline, step: Readings, drift: Readings, known: Sequence[Regression]
) -> list[Suspects]:
    """Gives what is broken tonight, and is not part of an open regression."""
    tonight = timeline.nights[-1]
    covered: set[Subject] = set()
    for regression in known:
        if regression.kind == "broken" and not regression.recovered:
            covered.update(regression.latest)
    groups = []
    for good, readings in ((tonight.previous, step), (tonight.anchor, drift)):
        subjects = [subject for subject in having(readings, "broken") if subject not in covered]
        if good and subjects:
            groups.append(Suspects("broken", good, subjects))
            covered.update(subjects)
    return groups


def slower(timeline: Timeline, step: Readings, known: Sequence[Regression]) -> list[Suspects]:
    """Gives what lost much since the last commit, and what has dropped from an earlier level."""
    tonight = timeline.nights[-1]
    lowest = floors(timeline, [regression for regression in known if regression.kind == "slower"])
    groups = []
    stepped = []
    if tonight.previous:
        stepped = _stepped(timeline, step, lowest)
        groups.append(Suspects("slower", tonight.previous, stepped))
    subjects = list(timeline.columns)
    thresholds = -np.log1p(-timeline.figures("threshold_pct")[-1] / 100)
    levels = _levels(timeline, _past_dismissals(timeline, lowest))
    for drop in drops(levels, thresholds)[:_MOST_DROPS]:
        night = timeline.nights[max(drop.night - 1, 0)]  # the first row of levels is the anchor
        good = night.commit if drop.night else tonight.anchor
        fresh = [subjects[column] for column in drop.columns if subjects[column] not in stepped]
        groups.append(Suspects("slower", good, fresh, night.environment != tonight.environment))
    kept = set(without_covered_means([subject for group in groups for subject in group.subjects]))
    groups = [
        replace(group, subjects=[subject for subject in group.subjects if subject in kept])
        for group in groups
    ]
    return [group for group in groups if group.subjects]


def speeds(timeline: Timeline) -> Array:
    """Gives each cell's log speed over the anchor's. One that the anchor lacks gets the sum of its steps."""
    drift = _as_logs(timeline.figures("drift_pct"))
    step = _as_logs(timeline.figures("step_pct"))
    drift[: timeline.since_anchor()] = np.nan
    summed = np.where(np.isnan(step), np.nan, np.nancumsum(step, axis=0))
    return np.where(np.isnan(drift[-1]), summed, drift)


def _as_logs(percents: Array) -> Array:
    logs: Array = np.log1p(np.maximum(percents / 100, -1 + 1e-9))
    return logs


def _stepped(timeline: Timeline, step: Readings, lowest: list[int]) -> list[Subject]:
    """Gives the cells that lost much since the last commit, and slower ones with no series to wait for."""
    measured = [index for index, night in enumerate(timeline.nights[:-1]) if night.measured]
    last_measured = max(measured, default=0)
    recent_figures = np.sum(~np.isnan(timeline.figures("threshold_pct")[:-1][-RECENT:]), axis=0)
    found = []
    for subject, reading in step.items():
        if reading.faster_pct is None:
            continue
        column = timeline.columns[subject]
        is_known = lowest[column] > last_measured
        is_large = reading.faster_pct < -ALONE * reading.threshold_pct
        has_no_series = reading.verdict == "slower" and not recent_figures[column]
        if not is_known and (is_large or has_no_series):
            found.append(subject)
    return found


def _past_dismissals(timeline: Timeline, lowest: list[int]) -> list[int]:
    """Raises the floors past drops that fresh runs twice failed to find, so they cost no run every night."""
    raised = list(lowest)
    for index, night in enumerate(timeline.nights):
        if not night.dismissed:
            continue
        recent = timeline.nights[max(index + 1 - RECENT, 0) : index + 1]
        dismissals = Counter(subject for past in recent for subject in past.dismissed)
        for subject, times in dismissals.items():
            column = timeline.columns.get(subject)
            if times > 1 and column is not None:
                raised[column] = max(raised[column], index)
    return raised


def _levels(timeline: Timeline, lowest: list[int]) -> Array:
    """Gives the speeds from each cell's floor on, with the anchor itself as a first row."""
    levels = speeds(timeline)
    floor = np.array(lowest)
    levels[np.arange(len(levels))[:, None] < floor] = np.nan
    anchor = np.where((floor >= 0) | np.isnan(timeline.figures("drift_pct")[-1]), np.nan, 0)
    return np.vstack([anchor, levels])
