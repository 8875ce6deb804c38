"""Joins the runs of several runners, shards or suites of one comparison."""

from collections.abc import Sequence
from dataclasses import replace

from ..errors import InputError
from . import Cell, Part, Plan, PlannedRunner, Revision, Run


def merge(runs: Sequence[Run]) -> Run:
    """Gives one run with the plans and parts of all. Refuses runs that do not belong together."""
    first = runs[0]
    merged = replace(first, plan=Plan([], method_version=first.plan.method_version), parts=[])
    for run in runs:
        _require_same_comparison(first, run)
        _add_plan(merged.plan, run.plan)
        merged.scope = merged.scope or run.scope
        parts = [_with_shard_counts(part, run.plan) for part in run.parts]
        merged.parts += [part for part in parts if part not in merged.parts]
    _refuse_repeated_cells(merged)
    if len({part.shard for part in merged.parts}) > 1:
        merged.reproduce = _without_shard(merged.reproduce)
    return merged


def _require_same_comparison(first: Run, other: Run) -> None:
    if _compared(first) != _compared(other):
        raise InputError(f"these runs compare different revisions: {_compared(first)} and {_compared(other)}")
    if first.plan.method_version != other.plan.method_version:
        methods = f"{first.plan.method_version} and {other.plan.method_version}"
        raise InputError(f"these runs are judged by different methods, {methods}; report them apart")


def _add_plan(merged: Plan, plan: Plan) -> None:
    known = {runner.name: runner for runner in merged.runners}
    for runner in plan.runners:
        if runner.name in known:
            _widen(known[runner.name], runner)
        else:
            merged.runners.append(replace(runner))
    merged.controls += [control for control in plan.controls if control not in merged.controls]


def _widen(known: PlannedRunner, runner: PlannedRunner) -> None:
    known.suites = list(dict.fromkeys(known.suites + runner.suites))
    known.reserve = list(dict.fromkeys(known.reserve + runner.reserve))
    known.cells = runner.cells | known.cells
    known.shards = max(known.shards, runner.shards)


def _with_shard_counts(part: Part, plan: Plan) -> Part:
    """Writes into each suite how it was sharded, which the merged plan no longer tells."""
    shards = next((runner.shards for runner in plan.runners if runner.name == part.runner), 1)
    return replace(part, suites=[replace(suite, shards=suite.shards or shards) for suite in part.suites])


def _without_shard(command: list[str]) -> list[str]:
    if "--shard" not in command:
        return command
    place = command.index("--shard")
    return command[:place] + command[place + 2 :]


def _compared(run: Run) -> str:
    return f"{_identity(run.base)} → {_identity(run.head)}"


def _identity(revision: Revision) -> str:
    content = revision.tree if revision.modified else revision.commit
    name = content or revision.label
    settings = revision.build_environment | revision.environment
    return f"{name} with {settings}" if settings else name


def _refuse_repeated_cells(run: Run) -> None:
    """Refuses two measurements of one cell, since pooling them would spend its error budget twice."""
    seen: set[tuple[str, str, Cell]] = set()
    for part in run.parts:
        for suite in part.suites:
            for record in suite.cells:
                key = (part.runner, suite.name, record.cell)
                if key in seen:
                    raise InputError(
                        f"two runs both measured {record.cell} in suite '{suite.name}' on runner "
                        f"'{part.runner}'; report them apart, or give the runners different names"
                    )
                seen.add(key)
