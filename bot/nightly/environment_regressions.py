"""Opens and closes the regressions that no commit is to blame for: the anchor itself runs slower."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..bisect.comparer import Comparer
from ..build.git import find_commit
from ..history.night import Affected, Regression
from ..history.readings import Subject, having
from ..history.timeline import History, Timeline
from . import environment, suspects
from .regressions import has_recovered, identifier, widened


def follow_environment(
    comparer: Comparer, history: History, known: Mapping[str, Regression]
) -> dict[str, Regression]:
    """Gives all the regressions, with those of the environment as they stand after the last night."""
    timeline = history.timelines[comparer.job.runner.name]
    earlier = []
    for regression in known.values():
        if regression.kind != "environment":
            continue
        if regression.recovered:
            earlier.append(regression)
        elif regression.good == timeline.nights[-1].anchor:
            earlier.append(_revisited(regression, _times_tonight(timeline), timeline))
        elif history.accepted(regression):
            earlier.append(regression)
        else:
            earlier.append(
                _revisited(regression, _times_of_old_anchor(regression, comparer, timeline), timeline)
            )
    regressions = dict(known) | {regression.id: regression for regression in earlier}
    found = _new_slowdown(timeline, earlier)
    if found:
        same_cause = [regression for regression in earlier if _share_a_cause(regression, found)]
        if same_cause:
            found = widened(same_cause[-1], found.affected)
        regressions[found.id] = found
    return regressions


def _share_a_cause(known: Regression, found: Regression) -> bool:
    same_changes = found.environment_changes in ([], known.environment_changes)
    return not known.recovered and known.good == found.good and same_changes


def _times_tonight(timeline: Timeline) -> dict[Subject, float]:
    times = timeline.figures("anchor")[-1]
    return {
        subject: float(times[column])
        for subject, column in timeline.columns.items()
        if not np.isnan(times[column])
    }


def _times_of_old_anchor(
    regression: Regression, comparer: Comparer, timeline: Timeline
) -> dict[Subject, float]:
    """Measures the anchor that showed the loss. Another anchor's times say nothing of it."""
    if not find_commit(comparer.repository.store, regression.good):
        return {}
    comparer.progress.say(f"Looking at regression {regression.id} again, on its own anchor")
    readings = comparer.only(regression.good, timeline.nights[-1].commit, regression.latest)
    return {subject: reading.base for subject, reading in readings.items() if reading.base}


def _revisited(regression: Regression, times: Mapping[Subject, float], timeline: Timeline) -> Regression:
    """Compares the anchor's times tonight with those from before it slowed."""
    updated = []
    for affected in regression.affected:
        first, latest = affected.first, affected.latest
        if first.base and affected.subject in times:
            latest = environment.anchor_reading(
                first.unit, first.base, times[affected.subject], first.threshold_pct
            )
        updated.append(replace(affected, latest=latest))
    recovered = timeline.nights[-1].commit if all(has_recovered(affected) for affected in updated) else None
    return replace(regression, affected=updated, recovered=recovered)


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
