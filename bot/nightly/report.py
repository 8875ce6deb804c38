"""The report of `kerneldelta nightly`."""

from ..bisect.rendering import fields_of
from ..history.night import FIGURES, Regression, Series
from ..history.timeline import History
from ..report import figures
from ..report.data import REPORT_FORMAT, Fields
from ..report.headline import MARKS
from ..report.rendered import Report
from .one_night import NightResult
from .regressions import was_dropped
from .wording import TEMPLATES


def report_night(result: NightResult) -> Report:
    night = result.night
    listed = _listed_regressions(result)
    title = f"{MARKS[night.verdict]} {_headline(result)}"
    text = TEMPLATES.get_template("night.md.j2").render(
        title=title, night=night, result=result, listed=listed
    )
    fields = {
        "format": REPORT_FORMAT,
        "verdict": night.verdict,
        "runner": night.runner,
        "commit": night.commit,
        "previous": night.previous,
        "anchor": night.anchor,
        "problems": night.problems,
        "environment_changes": night.environment_changes,
        "regressions": [
            _regression(regression, result.history) | {"new": regression in result.new}
            for _, regression in listed
        ],
        "unconfirmed": [fields_of(subject, reading) for subject, reading in result.unconfirmed.items()],
    }
    return Report(title, text, fields, _table(night.series))


def _listed_regressions(result: NightResult) -> list[tuple[str, Regression]]:
    """Gives the regressions that are open or ended tonight, each with a word for its state."""
    listed = [("New", regression) for regression in result.new]
    for regression in result.history.regressions.values():
        if result.history.status(regression) == "open" and regression not in result.new:
            listed.append(("Still open", regression))
    for regression in result.night.regressions:
        if regression.recovered:
            listed.append(("No longer measured" if was_dropped(regression) else "Recovered", regression))
    return listed


def _headline(result: NightResult) -> str:
    night = result.night
    if result.new:
        return f"{night.verdict.title()}: {figures.counted(len(result.new), 'new regression')}"
    shapes = figures.counted(sum(bool(op) for _, op, _, _ in night.series.keys), "timed shape")
    if night.verdict == "inconclusive":
        return f"No new regression in {shapes}, but some are undecided"
    if night.verdict == "same" and not night.previous and night.anchor == night.commit:
        return f"First night of {night.runner}: {shapes}, compared only with themselves"
    if night.verdict == "same":
        return f"No new regression in {shapes}"
    if night.verdict == "broken":
        return "Broken: it still does not build"
    return "Unmeasured, in whole or in part"


def _table(series: Series) -> list[list[object]]:
    table: list[list[object]] = [["suite", "op", "params", "unit", *FIGURES]]
    for row, key in enumerate(series.keys):
        table.append([*key, *(getattr(series, name)[row] for name in FIGURES)])
    return table


def _regression(regression: Regression, history: History) -> Fields:
    return {
        "id": regression.id,
        "kind": regression.kind,
        "status": history.status(regression),
        "good": regression.good,
        "bad": regression.bad,
        "culprit": regression.culprit,
        "causes": regression.causes,
        "reason": regression.reason or None,
        "environment_changes": regression.environment_changes,
        "cells": [fields_of(*item) for item in regression.latest.items()],
    }
