"""The report's line on what the changes mean for running a model."""

from collections import defaultdict
from collections.abc import Iterator

from ..judge.results import MOVED, CellResult, RunnerResult
from ..report import figures
from .inference import InferenceEstimate, estimate_inference, is_llama_bench

_NAMED = 3  # tests of one model; its table has the rest


def inference_line(runner: RunnerResult) -> str:
    """Gives what was measured and estimated of models; with no model, the weight types that moved."""
    return " · ".join([*_measured(runner), *_estimated(runner)]) or _types(runner)


def _measured(runner: RunnerResult) -> Iterator[str]:
    """Sums llama-bench up, but only beside kernel suites: alone, its own table says it all."""
    if all(is_llama_bench(suite) for suite in runner.suites):
        return
    by_model: dict[str, list[CellResult]] = defaultdict(list)
    for suite in filter(is_llama_bench, runner.suites):
        for result in suite.cells:
            by_model[result.cell.params.get("model", "")].append(result)
    for model, tests in by_model.items():
        moved = [
            (test.change.faster_pct or 0, test.cell.op) for test in tests if test.change.verdict in MOVED
        ]
        if moved:
            changes = dict.fromkeys(f"{name} {figures.change_of(pct)}" for pct, name in sorted(moved))
            finding = figures.first_few(list(changes), _NAMED)
        elif all(test.change.verdict == "same" for test in tests):
            finding = "unchanged"
        else:
            finding = "no change shown"
        yield f"{model}, measured: {finding}"


def _estimated(runner: RunnerResult) -> Iterator[str]:
    by_model: dict[str, list[str]] = defaultdict(list)
    for estimate in estimate_inference(runner.suites):
        work = "generation" if estimate.width == 1 else f"prompt ({estimate.width})"
        if estimate.depth:
            work += f" at depth {estimate.depth:,}"
        change = figures.change_of(estimate.faster_pct)
        by_model[estimate.model].append(f"{work} {change} (from {_basis(estimate)})")
    for model, estimates in by_model.items():
        yield f"{model}, estimate: {', '.join(estimates)}"


def _basis(estimate: InferenceEstimate) -> str:
    if estimate.time_share:
        what = "nodes" if estimate.node_share else "products"
        return f"{what} that take {estimate.time_share:.0%} of its time"
    if estimate.node_share:
        return f"{estimate.node_share:.0%} of its nodes"
    return f"{estimate.arithmetic_share:.0%} of its matrix products, and no other work"


def _types(runner: RunnerResult) -> str:
    verdicts: dict[str, set[str]] = defaultdict(set)
    for result in runner.unmuted_cells:
        weight_type = result.cell.params.get("type") or result.cell.params.get("type_a")
        if weight_type and result.cell.op.startswith("MUL_MAT"):
            verdicts[weight_type].add(result.change.verdict)
    findings = []
    for direction in MOVED:
        moved = [name for name, seen in verdicts.items() if direction in seen]
        if moved:
            findings.append(f"{direction} for weights in {', '.join(moved)}")
    unaffected = [name for name, seen in verdicts.items() if seen == {"same"}]
    if findings and unaffected:
        findings.append(f"unaffected: {', '.join(unaffected)}")
    return "; ".join(findings)
