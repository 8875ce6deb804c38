"""Each shape's figures over the nights, and what happened to it."""

import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ..history.night import FIGURES, Regression
from ..history.readings import Subject
from ..history.timeline import Array, History, Timeline
from ..judge.statistics import as_pct
from ..nightly import wording
from ..nightly.change_points import lasting_changes
from ..report import figures
from ..report.data import Fields


def series_of(history: History, runner: str) -> Iterator[Fields]:
    """Yields one for each of the timeline's columns."""
    timeline = history.timelines[runner]
    tables = {name: timeline.figures(name) for name in FIGURES}
    levels = _levels(timeline)
    thresholds = np.fmax.reduce(tables.pop("threshold_pct"), axis=0) / 100  # each cell's largest
    regressions: dict[Subject, list[Regression]] = defaultdict(list)
    for regression in history.regressions.values():
        for subject in regression.latest if regression.runner == runner else ():
            regressions[subject].append(regression)
    for subject, column in timeline.columns.items():
        fields: Fields = {name: _listed(table[:, column]) for name, table in tables.items()}
        changes = _changes(levels[:, column], thresholds[column])
        events = _events(timeline, subject, changes, regressions[subject])
        yield fields | {"unit": figures.unit(timeline.keys[column][3]), "events": events}


def _levels(timeline: Timeline) -> Array:
    """Gives log speeds over the first anchor's. Each later anchor is joined on by that night's step."""
    drift, step = (
        np.log1p(np.maximum(timeline.figures(name) / 100, -1 + 1e-9)) for name in ("drift_pct", "step_pct")
    )
    levels = np.full_like(drift, np.nan)
    offset, last = np.zeros(drift.shape[1]), np.zeros(drift.shape[1])
    for index, night in enumerate(timeline.nights):
        expected = last + np.nan_to_num(step[index])
        if index and night.anchor != timeline.nights[index - 1].anchor:
            offset[:] = np.nan
        offset = np.where(np.isnan(offset), expected - drift[index], offset)
        by_steps = np.where(np.isnan(step[index]), np.nan, expected)  # for a cell that the anchor lacks
        levels[index] = np.where(np.isnan(drift[index]), by_steps, drift[index] + offset)
        last = np.where(np.isnan(levels[index]), last, levels[index])
    return levels


def _changes(levels: Array, threshold: float) -> dict[int, float]:
    """Gives the size in percent of each lasting change, by its night."""
    nights = np.flatnonzero(~np.isnan(levels))
    changes = lasting_changes(levels[nights], threshold) if len(nights) else []
    return {int(nights[start]): as_pct(size) for start, size in changes}


def _events(
    timeline: Timeline, subject: Subject, changes: dict[int, float], regressions: Sequence[Regression]
) -> list[Fields]:
    """A regression explains the last change point up to its night, if that is a drop."""
    events: dict[int, Fields] = {
        night: {
            "night": night,
            "mark": "▼" if pct < 0 else "▲",
            "text": f"Change point: {figures.change_of(pct)}",
        }
        for night, pct in changes.items()
    }
    others = []
    for regression in regressions:
        affected = next(each for each in regression.affected if each.subject == subject)
        found = min(timeline.index_of(affected.since), len(timeline.nights) - 1)
        blame = {"culprit": regression.culprit, "cause": wording.cause(regression)}
        earlier = sorted(changes)[: bisect.bisect_right(sorted(changes), found)]
        if (
            regression.kind == "slower"
            and earlier
            and changes[earlier[-1]] < 0
            and "cause" not in events[earlier[-1]]
        ):
            events[earlier[-1]] |= blame
        elif affected.first.faster_pct is None:
            others.append(
                {"night": found, "mark": "✖", "text": f"Broken: {affected.first.detail[:200]}"} | blame
            )
        else:
            text = f"Regression: {figures.change_of(affected.first.faster_pct)}"
            others.append({"night": found, "mark": "▼", "text": text} | blame)
    return [*events.values(), *others]


def _listed(values: Array) -> list[float | None]:
    """Returns the values as a list, with None for NaN, which JSON lacks."""
    return [None if value != value else value for value in values.tolist()]  # only NaN differs from itself
