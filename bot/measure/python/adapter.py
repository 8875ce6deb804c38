"""Measures a project's own probe, which may be in Python. A suite of kind `python` is known to be."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...binaries.jit import JitKernels
from ...build.recipe import split_command
from ...build.sources import BASE
from ...config.suites import ProbeSuite, PythonSuite
from ...record import Cell
from ...record.cells import Grid
from ...record.storage import write_atomically
from ..adapter import Observation, SuiteContext, Survey
from ..probe_adapter import ProbeAdapter
from .arms import PythonArms
from .compiled import compiled_kernels

_MOST_DISCARDED = 6  # launches of a cell; as many as there can be lanes


class OwnProbeAdapter(ProbeAdapter):
    def __init__(self, suite: ProbeSuite | PythonSuite, context: SuiteContext) -> None:
        self._python = PythonArms(context)
        self._uses_kdprobe = isinstance(suite, PythonSuite)
        self._unlike: Counter[Cell] = Counter()
        commands = {
            arm: self._python.command(arm, self._argv(suite, context, arm), self._uses_kdprobe)
            for arm in context.arms
        }
        super().__init__(suite, context, commands, suite.grids, module_guards=self._python.guards)

    def survey(self, candidates: Sequence[str]) -> Survey:
        return replace(super().survey(candidates), jit_kernels=self._jit_kernels)

    def launch(
        self, candidates: Sequence[str], cells: Sequence[Cell], self_checks: Sequence[Cell]
    ) -> Iterator[Observation]:
        for observation in super().launch(candidates, cells, self_checks):
            self._verify_modules()  # one may be imported late, and its samples must not count
            if self._was_timed_alike(observation):
                yield observation
        self._verify_modules()

    def _verify_modules(self) -> None:
        for arm, guard in self._python.guards.items():
            guard.verify(self._notes.described[arm])

    def _argv(self, suite: ProbeSuite | PythonSuite, context: SuiteContext, arm: str) -> list[str]:
        """An interpreter such as .venv/bin/python is ignored by git, so only the working copy has it."""
        program, *arguments = split_command(suite.command, context.env[arm])
        built = context.arms[arm]
        may_borrow = self._uses_kdprobe and "/" in program and not built.sandbox
        if may_borrow and context.working_copy and not (built.root / program).exists():
            is_python = re.fullmatch(r"python[\d.]*", (context.working_copy / program).name)
            program = str(context.working_copy / program) if is_python else program
        return [program, *arguments]

    def _filled_grids(self, grid: Grid, arms: Sequence[str]) -> Iterator[Grid]:
        """On a GPU, kdprobe times each shape on the device and as an eager call."""
        device = self._notes.described[BASE].device
        if self._uses_kdprobe and "timing" not in grid and device != "CPU":
            grid = {**grid, "timing": ("device", "eager")}
        return super()._filled_grids(grid, arms)

    def _was_timed_alike(self, observation: Observation) -> bool:
        """If head alone cannot be captured in a graph, both arms do without from the next launch on."""
        details = observation.details
        name = details.head.get("not captured", "") if details and self._uses_kdprobe else ""
        if not (details and re.fullmatch(r"not-captured-\w{1,40}", name)) or "not captured" in details.base:
            return True
        reason = details.head.get("note", "").partition(": ")[2][:200] or "head cannot be captured"
        write_atomically(self._context.inputs / name, json.dumps(reason).encode())
        self._notes.paces.pop(observation.cell, None)
        self._unlike[observation.cell] += 1
        return self._unlike[observation.cell] > _MOST_DISCARDED

    def _jit_kernels(self, arm: str) -> JitKernels:
        return compiled_kernels(self._python.journals[arm], self._python.caches(arm))
