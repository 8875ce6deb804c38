"""Measures a suite of kind `ggml` with our own probe."""

import os
from collections.abc import Sequence
from dataclasses import replace

from ..build.sources import BASE
from ..config.suites import GgmlSuite
from ..measure.adapter import SuiteContext, Survey
from ..measure.probe_adapter import ProbeAdapter
from ..process.child import Command
from ..record import Problem
from ..record.cells import Grid
from .model_shapes import grids_of, work_of
from .models import Model
from .probe_build import GgmlProbe, compile_probes


class GgmlProbeAdapter(ProbeAdapter):
    def __init__(self, suite: GgmlSuite, models: Sequence[Model], context: SuiteContext) -> None:
        self._compiled = compile_probes(list(context.arms.values()), context.builder, suite.libraries)
        self._models = [work_of(model) for model in models]
        grids: Sequence[Grid] = list(grids_of(self._models, suite.grids)) if models else suite.grids
        commands = {arm: _command(probe, arm, context) for arm, probe in self._compiled.items()}
        super().__init__(suite, context, commands, grids, own_libraries="libggml")

    def survey(self, candidates: Sequence[str]) -> Survey:
        survey = super().survey(candidates)
        problems = []
        for op in dict.fromkeys(cell.op for cell in survey.cells):
            errors = {arm: self._compiled[arm].why_it_lacks(op) for arm in (BASE, *candidates)}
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
        return replace(survey, models=self._models, problems=problems)


def _command(probe: GgmlProbe, arm: str, context: SuiteContext) -> Command:
    folders = [str(folder) for folder in probe.library_folders]
    command = context.command(arm, [str(probe.program), *folders])
    # The search path outranks a RUNPATH, so even a copied build loads its own libraries.
    inherited = {**os.environ, **command.env}.get("LD_LIBRARY_PATH")
    search_path = os.pathsep.join([*folders, inherited] if inherited else folders)
    sandbox = command.sandbox.allowing(read=[probe.program]) if command.sandbox else None
    return replace(command, env={**command.env, "LD_LIBRARY_PATH": search_path}, sandbox=sandbox)
