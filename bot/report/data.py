"""The report as JSON. docs/formats.md describes its fields."""

import json
from dataclasses import asdict
from typing import Any, get_args

from ..judge.results import (
    CellResult,
    Change,
    CheckResult,
    Cost,
    Growth,
    Judgement,
    RunnerResult,
    Standing,
    SuiteResult,
    SweepResult,
)
from ..record import Outcome, Pair
from ..record.code_changes import KernelChange
from . import trace_data
from .hooks import report_hooks

REPORT_FORMAT = 1
Fields = dict[str, Any]


def render_json(judgement: Judgement) -> str:
    return as_json(document(judgement))


def as_json(fields: Fields) -> str:
    """Writes JSON in which an Actions runner finds no `##[` command. The escape changes no value."""
    return json.dumps(fields, indent=1, allow_nan=False).replace("##[", "#\\u0023[") + "\n"


def document(judgement: Judgement) -> Fields:
    run = judgement.run
    return {
        "format": REPORT_FORMAT,
        "verdict": judgement.verdict,
        "base": asdict(run.base),
        "head": asdict(run.head),
        "runners": [_runner_fields(runner) for runner in judgement.runners],
        "architectures": judgement.architectures,
        "completeness": _completeness(judgement),
        **_measurements(judgement),
        **_code_changes(judgement),
        **trace_data.run_fields(judgement),
        "scope": asdict(run.scope) if run.scope else None,
        **report_hooks().json_fields(judgement),
        "problems": [
            {"runner": runner.name} | asdict(problem)
            for runner in judgement.runners
            for problem in runner.problems
        ],
        "reproduce": run.reproduce,
    }


def cell_fields(result: CellResult, suite: SuiteResult) -> Fields:
    return {
        "op": result.cell.op,
        "params": result.cell.params,
        "unit": suite.unit,
        "base": _without_float_noise(result.base),
        "head": _without_float_noise(result.head),
        **_change_fields(result.change),
        "threshold_pct": result.threshold_pct,
        "control": result.control,
        "muted": result.muted or None,
        "differences": result.differences,
        "joules": asdict(result.energy) if result.energy else None,
        **{cost: _cost_fields(cost, result.costs.get(cost)) for cost in get_args(Cost)},
        **trace_data.cell_fields(result),
    }


def _cost_fields(cost: Cost, arms: Pair[float] | None) -> Fields | None:
    if arms is None:
        return None
    digits = 3 if cost == "load_seconds" else None
    return {"base": round(arms.base, digits), "head": round(arms.head, digits)}


def _growth_fields(growth: Growth) -> Fields:
    arms: Fields = {"base": growth.base, "head": growth.head}
    if growth.cost != "error":
        arms = _cost_fields(growth.cost, Pair(growth.base, growth.head)) or {}
    return {"op": growth.cell.op, "params": growth.cell.params, "of": growth.cost, **arms}


def check_fields(check: CheckResult, suite: SuiteResult) -> Fields:
    # A probe with no reference does not support the check. Other tools pass by running.
    unchecked = "unsupported" if _is_probe(suite) else "pass"
    public: dict[Outcome, str] = {"unchecked": unchecked, "refused": "absent"}
    return {
        "op": check.cell.op,
        "params": check.cell.params,
        "base": public.get(check.base, check.base),
        "head": public.get(check.head, check.head),
        "status": check.status,
        "detail": check.detail or None,
    }


def kernel_fields(kernel: KernelChange) -> Fields:
    return {
        "name": kernel.name,
        "family": kernel.family,
        "arch": kernel.arch,
        "binary": kernel.binary,
        "change": kernel.change,
        "base": asdict(kernel.base) if kernel.base else None,
        "head": asdict(kernel.head) if kernel.head else None,
        "instructions": {
            kind: {"base": base, "head": head} for kind, (base, head) in kernel.instructions.items()
        },
    }


def _completeness(judgement: Judgement) -> dict[str, int]:
    counts = judgement.completeness
    return {"planned": counts.total()} | {standing: counts[standing] for standing in get_args(Standing)}


def _measurements(judgement: Judgement) -> dict[str, list[Fields]]:
    suites, cells, checks, growth = [], [], [], []
    for runner in judgement.runners:
        for suite in runner.suites:
            place = {"runner": runner.name, "suite": suite.name}
            suites.append(place | _suite_fields(suite))
            cells += [place | cell_fields(result, suite) for result in suite.cells]
            checks += [place | check_fields(check, suite) for check in _listed_checks(suite)]
            growth += [place | _growth_fields(grown) for grown in suite.growth]
    return {"suites": suites, "cells": cells, "checks": checks, "growth": growth}


def _listed_checks(suite: SuiteResult) -> list[CheckResult]:
    """Leaves out the cells that a tool only timed."""
    if _is_probe(suite) or not suite.cells:
        return suite.checks
    return [check for check in suite.checks if check.status != "unchecked"]


def _code_changes(judgement: Judgement) -> dict[str, list[Fields]]:
    lists: dict[str, list[Fields]] = {"kernels": [], "kernel_families": [], "binaries": [], "unread": []}
    for runner in judgement.runners:
        changes = runner.code
        if changes:
            place = {"runner": runner.name}
            lists["kernels"] += [place | kernel_fields(kernel) for kernel in changes.kernels]
            lists["kernel_families"] += [place | asdict(family) for family in changes.families]
            lists["binaries"] += [place | asdict(binary) for binary in changes.binaries]
            lists["unread"] += [place | asdict(file) for file in changes.unread]
    return lists


def _runner_fields(runner: RunnerResult) -> Fields:
    return {
        "name": runner.name,
        "arch": runner.planned.arch or None,
        "builds": {arm: asdict(build) for part in runner.parts for arm, build in part.builds.items()},
        "verdict": runner.verdict,
        "tested": runner.tested,
        "seconds": sum(part.seconds for part in runner.parts),
        "conditions": [asdict(part.conditions) for part in runner.parts if part.conditions],
        **trace_data.runner_fields(runner),
    }


def _suite_fields(suite: SuiteResult) -> Fields:
    return {
        "kind": suite.kind,
        "geometric_mean": _change_fields(suite.mean) if suite.mean else None,
        "sweeps": [_sweep_fields(result) for result in suite.sweeps],
        "skipped": suite.skipped or None,
    }


def _sweep_fields(result: SweepResult) -> Fields:
    return {
        "op": result.sweep.line.op,
        "params": result.sweep.line.params,
        "axis": result.sweep.axis,
        "screened": result.screened,
        "bands": [asdict(band) for band in result.bands],
        "cliffs": [asdict(cliff) for cliff in result.cliffs],
    }


def _change_fields(change: Change) -> Fields:
    return {
        "faster_pct": None if change.faster_pct is None else round(change.faster_pct, 4),
        "interval_pct": [round(end, 4) for end in change.interval_pct] if change.interval_pct else None,
        "verdict": change.verdict,
        "launches": change.launches,
        "reason": change.reason or None,
    }


def _without_float_noise(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.12g}")


def _is_probe(suite: SuiteResult) -> bool:
    return suite.kind in ("probe", "python") or suite.kind in report_hooks().probe_kinds
