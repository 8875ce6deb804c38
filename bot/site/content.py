"""What the dashboard shows, as data for its scripts."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..history.night import FIGURES, Night, Regression
from ..history.timeline import Array, History, Timeline
from ..judge.statistics import as_pct
from ..nightly import wording
from ..nightly.change_points import lasting_changes
from ..nightly.suspects import speeds
from ..report.data import Fields

_WEB_ADDRESS = re.compile(r"https://[\w./-]+")


def overview(history: History) -> Fields:
    """Returns what all runners share: the repository, the regressions, newest first, and damaged files."""
    nights = [timeline.nights[-1] for timeline in history.timelines.values()]
    addresses = (night.repository for night in nights if _WEB_ADDRESS.fullmatch(night.repository))
    groups = sorted(history.by_cause(), key=lambda group: group[-1].found, reverse=True)
    return {
        "repository": next(addresses, ""),
        "regressions": [_regression(history, group) for group in groups],
        "damaged": history.damaged,
    }


def _regression(history: History, group: list[Regression]) -> Fields:
    """Returns the entry of regressions with one cause. If some are still open, it describes only those."""
    still_open = [regression for regression in group if history.status(regression) == "open"]
    shown = still_open or group
    first = shown[0]
    note = history.notes.get(first.id)
    return {
        "title": wording.title(shown),
        "cause": wording.cause(first),
        "status": history.status(first),
        "accepted": history.accepted(first),
        "found": str(first.found.date()),
        "culprit": first.culprit,
        "issue": note.issue if note else None,
        "pull": note.pull_request if note else None,
        "cells": _affected_cells(history, shown),
    }


def _affected_cells(history: History, regressions: list[Regression]) -> list[tuple[str, str]]:
    """Returns the runner and the label of each affected cell that has figures to plot."""
    cells = []
    for regression in regressions:
        for subject in regression.latest:
            if subject in history.timelines[regression.runner].columns:
                label = f"{subject.suite}: {subject.cell or 'geometric mean'}"
                cells.append((regression.runner, label))
    return cells


def runner(timeline: Timeline) -> Fields:
    """Returns one runner's latest state, its nights and its cells."""
    last = timeline.nights[-1]
    return {
        "name": last.runner,
        "arch": last.arch or last.runner,
        "verdict": last.verdict,
        "problems": [problem[:300] for problem in last.problems[:3]],
        "nights": [_night(night) for night in timeline.nights],
        "cells": _latest_cells(timeline),
    }


def _night(night: Night) -> Fields:
    return {
        "created": night.created.isoformat(timespec="seconds"),
        "commit": night.commit,
        "subject": night.subject,
        "previous": night.previous,
        "anchor": night.anchor,
        "changes": night.environment_changes,
    }


def _latest_cells(timeline: Timeline) -> list[tuple[Any, ...]]:
    """Returns each cell's suite, op, parameters and unit, then its latest threshold, drift and step."""
    all_thresholds = timeline.figures("threshold_pct")
    # A night that did not build has no figures; the heat map then shows the last that has.
    has_figures = ~np.isnan(all_thresholds).all(axis=1)
    latest = max(np.flatnonzero(has_figures), default=-1)
    thresholds = _listed(all_thresholds[latest])
    drifts = _listed(timeline.figures("drift_pct")[latest])
    steps = _listed(timeline.figures("step_pct")[latest])
    cells = []
    for subject, column in timeline.columns.items():
        suite, op, _, unit = timeline.keys[column]
        params = list(subject.cell.params.items()) if subject.cell else []
        cells.append((suite, op, params, unit, thresholds[column], drifts[column], steps[column]))
    return cells


def series(timeline: Timeline) -> Iterator[Fields]:
    """Yields, for each cell in turn, its figures of every night and its lasting changes."""
    tables = {name: timeline.figures(name) for name in FIGURES}
    levels = speeds(timeline)
    thresholds = np.fmax.reduce(tables.pop("threshold_pct"), axis=0) / 100  # each cell's largest
    for column, threshold in enumerate(thresholds):
        fields: Fields = {name: _listed(table[:, column]) for name, table in tables.items()}
        fields["changes"] = _changes(levels[:, column], threshold)
        yield fields


def _changes(levels: Array, threshold: float) -> list[tuple[int, float]]:
    """Returns the night and the size in percent of each lasting change of one cell."""
    nights = np.flatnonzero(~np.isnan(levels))
    if len(nights) == 0:
        return []
    changes = lasting_changes(levels[nights], threshold)
    return [(int(nights[start]), round(as_pct(size), 2)) for start, size in changes]


def _listed(values: Array) -> list[float | None]:
    """Returns the values as a list, with None for NaN, which JSON lacks."""
    return [None if value != value else value for value in values.tolist()]  # only NaN differs from itself
