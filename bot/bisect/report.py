"""The report of `kerneldelta bisect`."""

from ..report.data import REPORT_FORMAT
from ..report.rendered import Report
from .rendering import TEMPLATES, fields_of
from .search import Bisection


def report_bisection(result: Bisection) -> Report:
    steps = [
        {
            "commit": step.commit,
            "subject": step.subject,
            "decision": step.decision,
            "faster_pct": step.reading.faster_pct,
            "interval_pct": step.reading.interval_pct,
            "reason": step.reading.detail or None,
        }
        for step in result.steps
    ]
    fields = {
        "format": REPORT_FORMAT,
        "culprit": result.culprit and result.culprit.commit,
        "subject": result.culprit and result.culprit.subject,
        "finding": result.finding,
        "reason": result.reason or None,
        "good": result.good.commit,
        "bad": result.bad.commit,
        "candidates": result.candidates,
        "cells": [fields_of(*item) for item in result.moved.items()],
        "against_parent": [fields_of(*item) for item in result.against_parent.items()],
        "causes": result.causes,
        "steps": steps,
    }
    columns = ("commit", "subject", "decision", "faster_pct", "reason")
    rows = [[step[column] for column in columns] for step in steps]
    if result.culprit:
        lead = next(iter(result.against_parent.values()))
        rows.append([result.culprit.commit, result.culprit.subject, "culprit", lead.faster_pct, None])
    text = TEMPLATES.get_template("bisection.md.j2").render(result=result)
    return Report("kerneldelta bisect", text, fields, [columns, *rows])
