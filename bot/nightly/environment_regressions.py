"""Opens and closes the regressions that no commit is to blame for: the anchor itself runs slower."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..history.night import Affected, Regression
from ..history.readings import having
from ..history.timeline import Timeline
from . import environment, suspects
from .regressions import has_recovered, identifier, widened


def follow_environment(timeline: Timeline, known: Mapping[str, Regression]) -> dict[str, Regression]:
    """Gives all the regressions, with those of the environment as they stand after the last night."""
    earlier = [
        regression if regression.recovered else _revisited(regression, timeline)
        for regression in known.values()
        if regression.kind == "environment"
    ]
    regressions = dict(known) | {regression.id: regression for regression in earlier}
    found = _new_slowdown(timeline, earlier)
    if found:
        still_open = [regression for regression in earlier if not regression.recovered]
        same_cause = [
            regression
            for regression in still_open
            if found.environment_changes in ([], regression.environment_changes)
        ]
        if same_cause:
            found = widened(same_cause[-1], found.affected)
        regressions[found.id] = found
    return regressions


def _revisited(regression: Regression, timeline: Timeline) -> Regression:
    """Compares the anchor's times tonight with those from before it slowed."""
    tonight = timeline.nights[-1]
    times = timeline.figures("anchor")[-1]
    updated = []
    for affected in regression.affected:
        column = timeline.columns.get(affected.subject)
        first, latest = affected.first, affected.latest
        if column is not None and first.base and not np.isnan(times[column]):
            latest = environment.anchor_reading(
                timeline, column, first.base, float(times[column]), first.threshold_pct
            )
        updated.append(replace(affected, latest=latest))
    anchor_was_replaced = regression.good != tonight.anchor
    if anchor_was_replaced or all(has_recovered(affected) for affected in updated):
        return replace(regression, affected=updated, recovered=tonight.commit)
    return replace(regression, affected=updated)


def _new_slowdown(timeline: Timeline, earlier: list[Regression]) -> Regression | None:
    shift = environment.slowdown(timeline, suspects.floors(timeline, earlier))
    if not shift:
        return None
    tonight = timeline.nights[-1]
    began = timeline.nights[shift.night].created
    slower = having(shift.readings, "slower")
    return Regression(
        id=identifier(tonight.runner, "environment", began),
        runner=tonight.runner,
        kind="environment",
        found=tonight.created,
        good=tonight.anchor,
        bad=tonight.anchor,
        affected=[Affected(subject, began, reading, reading) for subject, reading in slower.items()],
        environment_changes=[
            change for night in timeline.nights[shift.night - 1 :] for change in night.environment_changes
        ],
    )
