"""The JSON report's fields on which code ran, and how near the limits. docs/tracing.md describes them."""

from dataclasses import asdict
from typing import Any

from ..judge.results import CellResult, Judgement, Rates, RunnerResult
from ..record.traces import CellTrace
from .causes import cause_lines

_NO_RATES = asdict(Rates(None, None))
_COVERAGE = ("kernels", "kernels_run", "functions", "functions_run", "is_partly_untraced")


def run_fields(judgement: Judgement) -> dict[str, Any]:
    unexercised, causes = [], []
    for runner in judgement.runners:
        place = {"runner": runner.name}
        if runner.coverage:
            unexercised += [
                place | {"name": name, "kind": "kernel"} for name in runner.coverage.families_not_run
            ]
            unexercised += [
                place | {"name": name, "kind": "function"} for name in runner.coverage.functions_not_run
            ]
        causes += [place | {"text": line} for line in cause_lines(runner, judgement.run)]
    return {"unexercised": unexercised, "causes": causes}


def runner_fields(runner: RunnerResult) -> dict[str, Any]:
    return {
        "peaks": next((asdict(part.peaks) for part in runner.parts if part.peaks), None),
        "coverage": {name: getattr(runner.coverage, name) for name in _COVERAGE} if runner.coverage else None,
        "tracing_seconds": sum(part.tracing.seconds for part in runner.parts if part.tracing),
        "stage_seconds": runner.parts[0].stages if runner.parts else {},
    }


def cell_fields(result: CellResult) -> dict[str, Any]:
    return {
        "screened": result.change.screened,
        "found": result.found,
        "kernels": _launches(result.trace),
        "functions": result.functions,
        **(asdict(result.rates) if result.rates else _NO_RATES),
    }


def _launches(trace: CellTrace | None) -> dict[str, Any] | None:
    """An empty trace reads as none."""
    if not (trace and (trace.base or trace.head)):
        return None
    arms = {"base": trace.base, "head": trace.head}
    return {arm: [asdict(kernel) for kernel in kernels] if kernels else None for arm, kernels in arms.items()}
