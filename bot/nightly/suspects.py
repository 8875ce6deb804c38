"""Chooses what deserves a fresh run tonight, and against which commit."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..history.night import Night, Regression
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
    found = [-1] * len(timeline.keys)
    for regression in regressions:
        for affected in regression.affected:
            night = timeline.index_of(affected.since)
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
    since_previous = [subject for subject in having(step, "broken") if subject not in covered]
    covered.update(since_previous)
    groups = _against_previous("broken", since_previous, tonight)
    since_anchor = [subject for subject in having(drift, "broken") if subject not in covered]
    if since_anchor:
        groups.append(Suspects("broken", tonight.anchor, since_anchor))
    return groups


def slower(timeline: Timeline, step: Readings, known: Sequence[Regression]) -> list[Suspects]:
    """Gives what lost much since the last commit, and what has dropped from an earlier level."""
    tonight = timeline.nights[-1]
    lowest = floors(timeline, [regression for regression in known if regression.kind == "slower"])
    stepped = _stepped(timeline, step, lowest)
    groups = _against_previous("slower", stepped, tonight)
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


def _against_previous(finding: Loss, subjects: Sequence[Subject], tonight: Night) -> list[Suspects]:
    """Groups subjects by the commit at which their suite was last measured."""
    by_commit: dict[str, list[Subject]] = defaultdict(list)
    for subject in subjects:
        previous = tonight.previous_for(subject.suite)
        if previous:
            by_commit[previous].append(subject)
    return [Suspects(finding, commit, own) for commit, own in by_commit.items()]


def _night_of_base(timeline: Timeline, suite: str) -> int:
    """Gives the night whose commit is the base of the suite's step tonight, or else the last one measured."""
    previous = timeline.nights[-1].previous_for(suite)
    earlier = list(enumerate(timeline.nights[:-1]))
    at_base = [index for index, night in earlier if night.commit == previous]
    measured = [index for index, night in earlier if night.measured]
    return max(at_base or measured, default=0)


def _stepped(timeline: Timeline, step: Readings, lowest: list[int]) -> list[Subject]:
    """Gives the cells that lost much since the last commit, and slower ones with no series to wait for."""
    base_nights = {suite: _night_of_base(timeline, suite) for suite in {subject.suite for subject in step}}
    recent_figures = np.sum(~np.isnan(timeline.figures("threshold_pct")[:-1][-RECENT:]), axis=0)
    found = []
    for subject, reading in step.items():
        if reading.faster_pct is None:
            continue
        column = timeline.columns[subject]
        is_known = lowest[column] > base_nights[subject.suite]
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
