"""What a report says because it knows ggml and llama.cpp."""

from collections.abc import Collection
from dataclasses import asdict
from typing import Any

from ..judge.results import Judgement, RunnerResult, SuiteResult
from ..report.hooks import ReportHooks
from .inference import estimate_inference, is_llama_bench
from .inference_line import inference_line
from .type_names import is_type_name, with_type_names


class _GgmlHooks:
    probe_kinds: Collection[str] = ("ggml", "ggml-cases")
    column_axis = "n"  # the width of a batch

    def is_row_axis(self, parameter: str) -> bool:
        return parameter.startswith("type")

    def is_end_to_end(self, suite: SuiteResult) -> bool:
        return is_llama_bench(suite)

    def shares_axes(self, suite: SuiteResult) -> bool:
        return suite.kind != "ggml-cases" and not any("node" in result.cell.params for result in suite.cells)

    def readable_name(self, kernel: str) -> str:
        return with_type_names(kernel)

    def enumerator(self, parameter: str, value: str) -> tuple[str, str] | None:
        is_a_type = self.is_row_axis(parameter) and is_type_name(value)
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
