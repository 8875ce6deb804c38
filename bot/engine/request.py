"""Turns what a user typed into a job for this machine."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..build.sources import SourceSpec
from ..config.arguments import parse_duration, parse_grid, parse_shard, parse_threshold
from ..config.load import load
from ..errors import InputError
from ..hardware.cards import architectures_in_use
from ..judge.results import MOVED
from ..judge.verdict import judge
from ..record import Run, storage
from ..record.cells import Cell
from ..resources import DEFAULT_CONFIG
from .comparison import Job
from .plan import Selection, make_work, runner_for_this_machine


@dataclass(frozen=True)
class Request:
    config: str = DEFAULT_CONFIG
    runner: str | None = None
    suites: Sequence[str] = ()
    grid: Sequence[str] = ()
    controls: Sequence[str] = ()
    threshold: str | None = None
    only_moved: Path | None = None
    shard: str | None = None
    budget: str | None = None
    models: Sequence[str] = ()
    nightly: bool = False

    def job(self, target: SourceSpec, make_folder: Callable[[], Path]) -> Job:
        """The output folder is made last, once everything else is known to be valid."""
        settings = load(self.config)
        runner = self.runner or runner_for_this_machine(settings, architectures_in_use("", os.environ))
        shard, shards = parse_shard(self.shard)
        suites = [name for names in self.suites for name in names.split(",") if name]
        selection = Selection(
            runners=[runner],
            suites=suites,
            nightly=self.nightly,
            grid=parse_grid(self.grid, "--set"),
            controls=[parse_grid([word], "--control") for word in self.controls],
            threshold=parse_threshold(self.threshold),
            models=self.models,
            shards=shards,
            only=self._moved_cells(),
        )
        work, budget = make_work(settings, selection), parse_duration(self.budget, "--budget")
        return Job(settings, work, runner, target, make_folder(), shard, budget, self.options())

    def options(self) -> list[str]:
        """The same request as options of `kerneldelta run`."""
        given: dict[str, Sequence[object]] = {
            "config": [self.config if self.config != DEFAULT_CONFIG else None],
            "runner": [self.runner],
            "suite": self.suites,
            "set": self.grid,
            "control": self.controls,
            "threshold": [self.threshold],
            "model": self.models,
            "only-moved": [self.only_moved],
        }
        return [
            word
            for name, values in given.items()
            for value in values
            if value
            for word in (f"--{name}", str(value))
        ]

    def _moved_cells(self) -> dict[str, list[Cell]] | None:
        if self.only_moved is None:
            return None
        if moved := cells_to_repeat(storage.load(self.only_moved)):
            return moved
        raise InputError(f"--only-moved: no cell moved, broke or stayed undecided in {self.only_moved}")


def cells_to_repeat(run: Run) -> dict[str, list[Cell]]:
    """By suite: those that moved or broke, and those that could still be much slower; or those of a mean."""
    moved: dict[str, list[Cell]] = {}
    for suite in (suite for runner in judge(run).runners for suite in runner.suites):
        cells = [each.cell for each in suite.cells if each.change.verdict in MOVED or each.change.worrying]
        cells += [check.cell for check in suite.checks if check.status == "broken"]
        if suite.mean and suite.mean.verdict in MOVED and not cells:
            cells = [each.cell for each in suite.cells if each.counts_towards_mean]
        if cells:
            moved[suite.name] = list(dict.fromkeys([*moved.get(suite.name, []), *cells]))
    return moved
