"""What a report says because it knows ggml and llama.cpp."""

import re
from collections.abc import Collection
from dataclasses import asdict
from typing import Any

from ..judge.results import Judgement, RunnerResult, SuiteResult
from ..record import Cell
from ..report.hooks import ReportHooks
from .inference import estimate_inference, is_llama_bench
from .inference_line import inference_line
from .type_names import is_type_name, with_type_names

_TEST = re.compile(r"(pp|tg)(\d+)(?: @ d(\d+))?")


class _GgmlHooks:
    probe_kinds: Collection[str] = ("ggml", "ggml-cases")
    column_axis = "n"  # the width of a batch

    def is_row_axis(self, parameter: str) -> bool:
        return parameter.startswith("type") or parameter in ("model", "test")

    def is_end_to_end(self, suite: SuiteResult) -> bool:
        return is_llama_bench(suite)

    def shares_axes(self, suite: SuiteResult) -> bool:
        return suite.kind != "ggml-cases" and not any("node" in result.cell.params for result in suite.cells)

    def with_axes(self, kind: str, cell: Cell, wanted: Collection[str]) -> Cell:
        test = _TEST.fullmatch(cell.op) if kind == "llama-bench" else None
        if test is None:
            return cell
        params = dict(cell.params)
        if "n_ubatch" in params and "ub" in wanted:
            params["ub"] = params.pop("n_ubatch")
        if "test" in wanted:
            return Cell("llama-bench", params | {"test": cell.op})
        phase, tokens, depth = test[1], test[2], test[3] or "0"
        length = "prompt" if phase == "pp" else "generate"
        params |= {key: value for key, value in ((length, tokens), ("depth", depth)) if key in wanted}
        at_depth = f" @ d{depth}" if test[3] and "depth" not in wanted else ""
        return Cell(phase + ("" if length in wanted else tokens) + at_depth, params)

    def readable_name(self, kernel: str) -> str:
        return with_type_names(kernel)

    def enumerator(self, parameter: str, value: str) -> tuple[str, str] | None:
        is_a_type = parameter.startswith("type") and is_type_name(value)
        return ("ggml_type", f"GGML_TYPE_{value.upper()}") if is_a_type else None

    def lines(self, runner: RunnerResult) -> list[tuple[str, str]]:
        return [("Inference", inference_line(runner))]

    def json_fields(self, judgement: Judgement) -> dict[str, Any]:
        estimates = []
        for runner in judgement.runners:
            for estimate in estimate_inference(runner.suites):
                estimates.append({"runner": runner.name} | asdict(estimate))
        return {"inference_estimates": estimates}


HOOKS: ReportHooks = _GgmlHooks()
