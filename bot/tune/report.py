"""The report of a tuning, in each format."""

from collections.abc import Iterator
from dataclasses import asdict

from ..judge.verdict import judge
from ..report import data, markdown
from ..report.data import Fields
from ..report.rendered import Report
from .architectures import rules_by_architecture
from .charts import tuning_charts
from .cpp import as_cpp
from .outline import title, tuning_blocks
from .record import Candidate, Figure, RunnerTuning, ShapeResult, Tuning
from .rules import Line

_COLUMNS = (
    "runner",
    "suite",
    "op",
    "params",
    "best",
    "ties",
    "faster_pct",
    "interval_low_pct",
    "interval_high_pct",
)
_MOST_ROWS_ON_A_TERMINAL = 300


def report_tuning(tuning: Tuning) -> Report:
    brief = markdown.write_most_important(tuning_blocks(tuning, folds=False), _MOST_ROWS_ON_A_TERMINAL)
    text = markdown.write(tuning_blocks(tuning))
    table = [_COLUMNS, *_rows(tuning)]
    return Report(title(tuning), text, _document(tuning), table, brief, tuning_charts(tuning))


def _document(tuning: Tuning) -> Fields:
    rules, runners = rules_by_architecture(tuning), tuning.runners
    return {
        "format": data.REPORT_FORMAT,
        "base": asdict(tuning.base),
        "candidates": [_candidate_fields(each, runner) for runner in runners for each in runner.candidates],
        "cells": [_cell_fields(shape, runner) for runner in runners for shape in runner.shapes],
        "rule": [
            _line_fields(line, rule.source) | ({"arch": rule.arch} if len(runners) > 1 else {})
            for rule in rules
            if rule.source
            for line in rule.lines
        ],
        "cpp": as_cpp(tuning.names, rules) or None,
        "runners": [_runner_fields(runner) for runner in runners],
        "reproduce": tuning.reproduce,
    }


def _candidate_fields(candidate: Candidate, runner: RunnerTuning) -> Fields:
    return {
        "runner": runner.runner,
        "values": candidate.values,
        "verdict": candidate.verdict,
        "reason": "; ".join(filter(None, [candidate.finding, candidate.first_fault])),
        "same_as": runner.values_of(candidate.same_as) or None,
    }


def _cell_fields(shape: ShapeResult, runner: RunnerTuning) -> Fields:
    return {
        "runner": runner.runner,
        "suite": shape.suite,
        "op": shape.cell.op,
        "params": shape.cell.params,
        "best": runner.values_of(shape.best) or None,
        "ties": [runner.values_of(label) for label in shape.ties],
        **_figure_fields(shape.figure),
        "reached": shape.is_reached,
    }


def _figure_fields(figure: Figure | None) -> Fields:
    return asdict(figure) if figure else {"faster_pct": None, "interval_pct": None}


def _line_fields(line: Line, runner: RunnerTuning) -> Fields:
    return {"where": line.where, "values": runner.values_of(line.candidate)}


def _runner_fields(runner: RunnerTuning) -> Fields:
    simpler = [
        {
            "form": rule.form,
            "rule": [_line_fields(line, runner) for line in rule.lines],
            "winners": rule.winners,
            "losers": rule.losers,
            "worst": asdict(rule.worst) | _figure_fields(rule.at_worst),
        }
        for rule in runner.simpler
    ]
    return {
        "name": runner.runner,
        "arch": runner.arch or None,
        "measured": runner.has_measured,
        "form": runner.form,
        "simpler": simpler,
        "patch": runner.patch or None,
        "notes": runner.notes,
        "confirmation": data.document(judge(runner.confirmation)) if runner.confirmation else None,
    }


def _rows(tuning: Tuning) -> Iterator[list[object]]:
    for runner in tuning.runners:
        for shape in runner.shapes:
            figure = _figure_fields(shape.figure)
            params = " ".join(f"{key}={value}" for key, value in shape.cell.params.items())
            choice = [shape.best or "base", "; ".join(shape.ties), figure["faster_pct"]]
            yield [
                runner.runner,
                shape.suite,
                shape.cell.op,
                params,
                *choice,
                *(figure["interval_pct"] or (None, None)),
            ]
