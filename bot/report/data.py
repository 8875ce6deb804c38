"""The report for programs: JSON and CSV. docs/formats.md describes both."""

import csv
import io
import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from ..ggml.inference import estimate_inference
from ..judge.results import CellResult, Change, CheckResult, Judgement, RunnerResult, SuiteResult
from ..progress import as_log_line
from ..record import ARMS, Outcome
from ..record.code_changes import Resources
from . import code

REPORT_FORMAT = 1
_PROBE_KINDS = ("probe", "ggml")
_CSV_COLUMNS = (
    *("runner", "suite", "op", "params", "unit", "base", "head", "faster_pct", "interval_low_pct"),
    *("interval_high_pct", "verdict", "launches", "reason", "base_check", "head_check"),
)
_KERNEL_COLUMNS = (
    *("name", "arch", "binary", "change"),
    *(f"{arm}_{figure}" for figure in Resources.__dataclass_fields__ for arm in ARMS),
)
Fields = dict[str, Any]


def document(judgement: Judgement) -> Fields:
    run = judgement.run
    suites = list(_suites(judgement))
    inspected = [(runner.name, runner.code) for runner in judgement.runners if runner.code]
    return {
        "format": REPORT_FORMAT,
        "verdict": judgement.verdict,
        "base": asdict(run.base),
        "head": asdict(run.head),
        "runners": list(map(_runner, judgement.runners)),
        "architectures": judgement.architectures,
        "suites": [place | _suite(suite) for place, suite in suites],
        "cells": [place | _cell(result, suite) for place, suite in suites for result in suite.cells],
        "checks": [
            place | _check(check, suite)
            for place, suite in suites
            for check in suite.checks
            if suite.kind in _PROBE_KINDS or not suite.cells or check.status != "unchecked"
        ],
        "kernels": [
            {"runner": name} | each for name, changes in inspected for each in code.kernel_fields(changes)
        ],
        "kernel_families": [
            {"runner": name} | asdict(each) for name, changes in inspected for each in changes.families
        ],
        "binaries": [
            {"runner": name} | each for name, changes in inspected for each in code.binary_fields(changes)
        ],
        "unread": [{"runner": name} | asdict(each) for name, changes in inspected for each in changes.unread],
        "scope": run.scope and asdict(run.scope),
        "inference_estimates": [
            {"runner": runner.name} | asdict(each)
            for runner in judgement.runners
            for each in estimate_inference(runner.suites)
        ],
        "problems": [
            {"runner": each.name} | asdict(problem) for each in judgement.runners for problem in each.problems
        ],
        "reproduce": run.reproduce,
    }


def as_json(fields: Fields) -> str:
    """The escape changes no value, and keeps an Actions runner from obeying one."""
    return json.dumps(fields, indent=1, allow_nan=False).replace("##[", "#\\u0023[") + "\n"


def render_json(judgement: Judgement) -> str:
    return as_json(document(judgement))


def render_csv(judgement: Judgement) -> str:
    columns = _KERNEL_COLUMNS if judgement.is_inspection else _CSV_COLUMNS
    rows = _kernel_rows(judgement) if judgement.is_inspection else _cell_rows(judgement)
    output = io.StringIO()
    writer = csv.DictWriter(output, columns, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: inert(value) for key, value in row.items()} for row in rows)
    return output.getvalue()


def _kernel_rows(judgement: Judgement) -> Iterator[Fields]:
    changes = judgement.runners[0].code
    for row in code.kernel_fields(changes) if changes else ():
        yield row | {f"{arm}_{name}": value for arm in ARMS for name, value in (row[arm] or {}).items()}


def _cell_rows(judgement: Judgement) -> Iterator[Fields]:
    for place, suite in _suites(judgement):
        results = {result.cell: result for result in suite.cells}
        for check in suite.checks:
            outcomes = _check(check, suite)
            row: Fields = place | {"op": check.cell.op, "reason": check.detail}
            row |= _cell(results[check.cell], suite) if check.cell in results else {}
            row["params"] = " ".join(f"{key}={value}" for key, value in check.cell.params.items())
            row["interval_low_pct"], row["interval_high_pct"] = row.get("interval_pct") or (None, None)
            row["base_check"], row["head_check"] = outcomes["base"], outcomes["head"]
            yield row


def inert(value: object) -> object:
    """A spreadsheet runs text that starts like a formula."""
    if not isinstance(value, str):
        return value
    text = as_log_line(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _suites(judgement: Judgement) -> Iterator[tuple[Fields, SuiteResult]]:
    for runner in judgement.runners:
        yield from (({"runner": runner.name, "suite": suite.name}, suite) for suite in runner.suites)


def _runner(runner: RunnerResult) -> Fields:
    builds = {arm: asdict(build) for part in runner.parts for arm, build in part.builds.items()}
    return {
        "name": runner.name,
        "arch": runner.planned.arch or None,
        "builds": builds,
        "verdict": runner.verdict,
        "tested": runner.tested,
        "seconds": sum(part.seconds for part in runner.parts),
        "conditions": [asdict(part.conditions) for part in runner.parts if part.conditions],
    }


def _suite(suite: SuiteResult) -> Fields:
    sweeps = [
        {
            "op": each.sweep.line.op,
            "params": each.sweep.line.params,
            "axis": each.sweep.axis,
            "screened": each.screened,
            "bands": list(map(asdict, each.bands)),
            "cliffs": list(map(asdict, each.cliffs)),
        }
        for each in suite.sweeps
    ]
    return {"kind": suite.kind, "geometric_mean": suite.mean and _change(suite.mean), "sweeps": sweeps}


def _change(change: Change) -> Fields:
    return {
        "faster_pct": None if change.faster_pct is None else round(change.faster_pct, 4),
        "interval_pct": change.interval_pct and [round(end, 4) for end in change.interval_pct],
        "verdict": change.verdict,
        "launches": change.launches,
        "reason": change.reason or None,
    }


def _cell(result: CellResult, suite: SuiteResult) -> Fields:
    return {
        "op": result.cell.op,
        "params": result.cell.params,
        "unit": suite.unit,
        "base": result.base and float(f"{result.base:.12g}"),
        "head": result.head and float(f"{result.head:.12g}"),
        **_change(result.change),
        "threshold_pct": result.threshold_pct,
        "control": result.control,
        "muted": result.muted or None,
        "differences": result.differences,
        "joules": result.energy and asdict(result.energy),
    }


def _check(check: CheckResult, suite: SuiteResult) -> Fields:
    """A probe with no reference does not support the check. Other tools pass by running."""
    unchecked = "unsupported" if suite.kind in _PROBE_KINDS else "pass"
    public: dict[Outcome, str] = {"unchecked": unchecked, "refused": "absent"}
    return {
        "op": check.cell.op,
        "params": check.cell.params,
        "base": public.get(check.base, check.base),
        "head": public.get(check.head, check.head),
        "status": check.status,
        "detail": check.detail or None,
    }
