"""The report of `kerneldelta nightly`."""

from ..bisect.rendering import TEMPLATES, Report, fields_of
from ..history.night import FIGURES, Regression
from ..history.timeline import History
from ..report import figures
from ..report.data import REPORT_FORMAT, Fields
from ..report.headline import MARKS
from .investigation import was_dropped
from .one_night import Outcome


def report_night(outcome: Outcome) -> Report:
    night, history = outcome.night, outcome.history
    still_open = [each for each in history.regressions.values() if history.status(each) == "open"]
    recovered = [each for each in night.regressions if each.recovered]
    listed = [("New", each) for each in outcome.new]
    listed += [("Still open", each) for each in still_open if each not in outcome.new]
    listed += [("No longer measured" if was_dropped(each) else "Recovered", each) for each in recovered]
    title = f"{MARKS[night.verdict]} {_headline(outcome)}"
    text = TEMPLATES.get_template("night.md.j2").render(
        title=title, night=night, outcome=outcome, listed=listed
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
        "regressions": [_regression(each, history) | {"new": each in outcome.new} for _, each in listed],
        "unconfirmed": [fields_of(*item) for item in outcome.unconfirmed.items()],
    }
    columns = zip(night.series.keys, *(getattr(night.series, name) for name in FIGURES), strict=True)
    table = [["suite", "op", "params", "unit", *FIGURES], *([*key, *values] for key, *values in columns)]
    return Report(title, text, fields, table)


def _headline(outcome: Outcome) -> str:
    night = outcome.night
    if outcome.new:
        return f"{night.verdict.title()}: {figures.counted(len(outcome.new), 'new regression')}"
    shapes = figures.counted(sum(bool(op) for _, op, *_ in night.series.keys), "timed shape")
    if night.verdict == "inconclusive":
        return f"No new regression in {shapes}, but others could not be timed"
    if night.verdict == "same" and not night.previous and night.anchor == night.commit:
        return f"First night of {night.runner}: {shapes}, compared only with themselves"
    if night.verdict == "same":
        return f"No new regression in {shapes}"
    return (
        "Broken: it still does not build" if night.verdict == "broken" else "Unmeasured, in whole or in part"
    )


def _regression(regression: Regression, history: History) -> Fields:
    return {
        "id": regression.id,
        "kind": regression.kind,
        "status": history.status(regression),
        "good": regression.good,
        "bad": regression.bad,
        "culprit": regression.culprit,
        "reason": regression.reason or None,
        "environment_changes": regression.environment_changes,
        "cells": [fields_of(*item) for item in regression.latest.items()],
    }
