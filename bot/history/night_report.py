"""The report of `kerneldelta nightly`."""

from ..report import figures
from ..report.data import REPORT_FORMAT, Fields
from ..report.headline import MARKS
from .history import History
from .night import FIGURES, Regression
from .nightly import Outcome
from .rendering import TEMPLATES, Report, fields_of


def report_night(outcome: Outcome) -> Report:
    night, history = outcome.night, outcome.history
    still_open = [each for each in history.regressions.values() if history.status(each) == "open"]
    recovered = [each for each in night.regressions if each.recovered]
    listed = [("New", each) for each in outcome.new]
    listed += [("Still open", each) for each in still_open if each not in outcome.new]
    listed += [("Recovered", each) for each in recovered]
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
    if night.verdict == "same":
        shapes = sum(bool(op) for _, op, *_ in night.series.keys)
        return f"No new regression in {figures.counted(shapes, 'timed shape')}"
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
