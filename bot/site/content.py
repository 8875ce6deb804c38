"""What the dashboard shows, as data for its scripts."""

import re
from collections.abc import Iterator

import numpy as np

from ..history.night import FIGURES, Regression
from ..history.timeline import Array, History, Timeline
from ..judge.timing import as_pct
from ..nightly import wording
from ..nightly.change_points import lasting_changes
from ..nightly.suspects import speeds
from ..report.data import Fields

_WEB_ADDRESS = re.compile(r"https://[\w./-]+")


def overview(history: History) -> Fields:
    nights = [timeline.nights[-1] for timeline in history.timelines.values()]
    addresses = (night.repository for night in nights if _WEB_ADDRESS.fullmatch(night.repository))
    groups = sorted(history.by_cause(), key=lambda group: group[-1].found, reverse=True)
    return {
        "repository": next(addresses, ""),
        "regressions": [_regression(history, group) for group in groups],
        "damaged": history.damaged,
    }


def _regression(history: History, group: list[Regression]) -> Fields:
    live = [each for each in group if history.status(each) == "open"] or group
    first, note = live[0], history.notes.get(live[0].id)
    return {
        "title": wording.title(live),
        "cause": wording.cause(first),
        "status": history.status(first),
        "accepted": history.accepted(first),
        "found": str(first.found.date()),
        "culprit": first.culprit,
        "issue": note and note.issue,
        "pull": note and note.pull_request,
        "cells": [
            (each.runner, f"{subject.suite}: {subject.cell or 'geometric mean'}")
            for each in live
            for subject in each.latest
            if subject in history.timelines[each.runner].columns
        ],
    }


def runner(timeline: Timeline) -> Fields:
    last, thresholds = timeline.nights[-1], timeline.figures("threshold_pct")
    # A night that did not build has no figures; the heat map then shows the last that has.
    latest = max(np.flatnonzero(~np.isnan(thresholds).all(axis=1)), default=-1)
    figures = zip(
        *(_listed(timeline.figures(name)[latest]) for name in ("threshold_pct", "drift_pct", "step_pct")),
        strict=True,
    )
    return {
        "name": last.runner,
        "arch": last.arch or last.runner,
        "verdict": last.verdict,
        "problems": [problem[:300] for problem in last.problems[:3]],
        "nights": [
            {
                "created": night.created.isoformat(timespec="seconds"),
                "commit": night.commit,
                "subject": night.subject,
                "previous": night.previous,
                "anchor": night.anchor,
                "changes": night.environment_changes,
            }
            for night in timeline.nights
        ],
        "cells": [
            (suite, op, list(subject.cell.params.items()) if subject.cell else [], unit, *values)
            for (suite, op, _, unit), subject, values in zip(
                timeline.keys, timeline.columns, figures, strict=True
            )
        ],
    }


def series(timeline: Timeline) -> Iterator[Fields]:
    """For each cell in turn."""
    tables, levels = {name: timeline.figures(name) for name in FIGURES}, speeds(timeline)
    thresholds = np.fmax.reduce(tables.pop("threshold_pct"), axis=0) / 100
    for column, threshold in enumerate(thresholds):
        nights = np.flatnonzero(~np.isnan(levels[:, column]))
        changes = lasting_changes(levels[nights, column], threshold) if len(nights) else []
        fields: Fields = {name: _listed(table[:, column]) for name, table in tables.items()}
        yield fields | {"changes": [(int(nights[start]), round(as_pct(size), 2)) for start, size in changes]}


def _listed(values: Array) -> list[float | None]:
    return [None if value != value else value for value in values.tolist()]  # only NaN differs from itself
