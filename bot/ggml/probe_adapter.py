"""Measures a suite of kind `ggml` with our own probe."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from ..build.cache import key_of
from ..build.sources import BASE
from ..config.suites import GgmlSuite
from ..measure.adapter import SuiteContext, Survey
from ..measure.probe_adapter import ProbeAdapter
from ..record import Cell, Problem
from ..record.cells import Grid
from .devices import CPU
from .model_shapes import grids_of, work_of
from .models import Model
from .probe_build import compile_probes

# It goes to the vendor's own library, which uses the card's matrix units.
_LARGE_PRODUCT = Cell("MUL_MAT", {"type": "f16", "m": "8192", "k": "8192", "n": "2048"})


class GgmlProbeAdapter(ProbeAdapter):
    def __init__(
        self,
        suite: GgmlSuite,
        models: Sequence[Model],
        context: SuiteContext,
        warnings: Sequence[Problem] = (),
    ) -> None:
        self._warnings = warnings
        self._compiled = compile_probes(context, suite.libraries)
        self._models = [work_of(model) for model in models]
        grids: Sequence[Grid] = list(grids_of(self._models, suite.grids)) if models else suite.grids
        pools = context.kept.under("pools", suite.libraries).folder / "inputs"
        context = replace(context, lasting_inputs=pools)
        commands = {arm: probe.ggml.command(probe.program, context) for arm, probe in self._compiled.items()}
        shared_as = "" if suite.needs_model else key_of(suite.libraries, suite.timeout, context.env)
        super().__init__(suite, context, commands, grids, own_libraries="libggml", shared_as=shared_as)

    def _inputs_of(self, cell: Cell) -> Hashable:
        return cell.op, cell.params.get("type")  # a pool of quantised blocks

    def survey(self, candidates: Sequence[str]) -> Survey:
        survey = super().survey(candidates)
        problems = list(self._warnings)
        for op, cell in {cell.op: cell for cell in survey.cells}.items():
            errors = {arm: self._compiled[arm].why_it_lacks(cell) for arm in (BASE, *candidates)}
            lacking = [arm for arm, error in errors.items() if error is not None]
            if lacking:
                arms = " and ".join(lacking)
                problem = Problem.of(
                    "unmeasured",
                    f"{op} was not measured",
                    f"kerneldelta's probe for it does not compile against the ggml of {arms}",
                    "A newer kerneldelta may know this ggml",
                )
                problems.append(replace(problem, excerpt=errors[lacking[0]] or ""))
        peak_cell = None if survey.processes[BASE].device.startswith(f"{CPU}:") else _LARGE_PRODUCT
        return replace(
            survey, models=self._models, problems=problems, self_contained=True, peak_cell=peak_cell
        )
