"""Runs the engine's own selection, schedules and loop on an adapter that makes its samples up."""

import random

from kerneldelta.config.settings import Settings
from kerneldelta.engine.launches import SuiteLauncher
from kerneldelta.engine.loop import launch_until_decided
from kerneldelta.engine.plan import make_jobs
from kerneldelta.engine.request import Request
from kerneldelta.engine.selection import empty_record
from kerneldelta.measure.adapter import Observation, Survey
from kerneldelta.measure.budget import Budget
from kerneldelta.progress import Progress
from kerneldelta.record import Launch, Method, Part, Revision, Side, new_run
from kerneldelta.record.cells import expand


def unchanged(cell):
    return 1


class FakeAdapter:
    """`behaviours` gives for each arm a function from a cell to a factor of time, or to an outcome."""

    def __init__(self, suite, behaviours):
        self.launched = []  # the candidates and the cells of each launch
        self._cells = list(dict.fromkeys(cell for grid in suite.grids for cell in expand(grid)))
        self._behaviours = behaviours
        self._random = random.Random(0)

    def survey(self, candidates):
        return Survey(self._cells, Method(), self_checks=1)

    def launch(self, candidates, cells, self_checks):
        self.launched.append((list(candidates), list(cells)))
        for cell in self_checks:
            yield Observation(cell, Launch(self._side(1), self._side(1)), None)
        for cell in cells:
            base = self._side(self._behaviours.get("base", unchanged)(cell))
            for candidate in candidates:
                yield Observation(
                    cell, Launch(base, self._side(self._behaviours[candidate](cell))), candidate
                )

    def close(self):
        pass

    def _side(self, behaviour):
        if isinstance(behaviour, str):
            return Side(behaviour)
        return Side("pass", [100 * behaviour * self._random.gauss(1, 0.001) for _ in range(4)])


def settings_of(*grids, **suite):
    suite = {"name": "products", "kind": "probe", "command": "none", "op": "OP", "grid": list(grids)} | suite
    return Settings.model_validate({"suite": [suite]})


def measure_job(job, behaviours):
    """Gives each candidate's run, and the adapter of the job's one suite."""
    (suite,) = job.suites
    adapter = FakeAdapter(suite, behaviours)
    parts = {
        name: Part(job.runner.name, job.shard, finished=True, suites=[empty_record(job, suite)])
        for name in behaviours
        if name != "base"
    }
    launch_until_decided([SuiteLauncher(job, suite, adapter, parts)], parts, Progress(), Budget())
    runs = {
        name: new_run(Revision("base"), Revision(name), job.plan, [part], command=[], scope=None)
        for name, part in parts.items()
    }
    return runs, adapter


def measure(settings, **behaviours):
    (job,) = make_jobs(settings, Request())
    return measure_job(job, behaviours)
