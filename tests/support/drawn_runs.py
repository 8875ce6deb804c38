"""Draws a config, a budget, a fault of the machine and a planted regression, and runs the engine on them."""

import random
from dataclasses import dataclass

from kerneldelta.config.settings import Settings
from kerneldelta.engine.launches import SuiteLauncher
from kerneldelta.engine.loop import launch_until_decided
from kerneldelta.engine.plan import make_jobs
from kerneldelta.engine.request import Request
from kerneldelta.engine.selection import empty_record
from kerneldelta.errors import CannotMeasure
from kerneldelta.measure.adapter import Observation, Survey
from kerneldelta.measure.budget import Budget
from kerneldelta.progress import Progress
from kerneldelta.record import Cell, Launch, Method, Part, Revision, Side, new_run
from kerneldelta.record.cells import expand
from kerneldelta.record.merging import merge

PLANTS = (1.055, 1.3, 13, "fail", "crash", "unsupported")
FAULTS = (
    "none",
    "lost shard",
    "shard without the suite",
    "full card",
    "head is short of memory",
    "base crashes once",
    "base stops starting",
    "interrupted",
    "noise",
)


@dataclass(frozen=True)
class Draw:
    seed: int
    suites: list[dict]
    shards: int
    budget: int | None  # in launches of one cell, on each shard
    fault: str
    faulty_shard: int
    planted_suite: dict
    planted_cell: Cell
    plant: float | str
    others: float  # head's time over base's on every other cell


def draw(seed):
    rng = random.Random(seed)
    suites = [_suite("first", rng)]
    if rng.random() < 0.4:
        suites.append(_suite("second", rng))
    shards = rng.choice([1, 1, 2, 3])
    planted_suite = rng.choice(suites)
    # By way of a written value, so that a listed one is drawn as often as a whole range.
    grid = rng.choice(planted_suite["grid"])
    written = {"op": ["OP"], "type": grid["type"], "n": [rng.choice(grid["n"])]}
    return Draw(
        seed=seed,
        suites=suites,
        shards=shards,
        budget=rng.choice([None, rng.randrange(8), rng.randrange(40), rng.randrange(40)]),
        fault=rng.choice(FAULTS),
        faulty_shard=rng.randint(1, shards),
        planted_suite=planted_suite,
        planted_cell=rng.choice(list(expand(written))),
        plant=rng.choice(PLANTS),
        others=rng.choice([1, 1, 1, 0.8]),
    )


def _suite(name, rng):
    grids = [_grid(rng) for _ in range(rng.choice([1, 1, 2]))]
    suite = {"name": name, "command": "none", "op": "OP", "grid": grids, "required": rng.random() < 0.75}
    if rng.random() < 0.25:
        where = rng.choice([{"type": ["a"]}, {"n": [rng.choice(grids[0]["n"])]}])
        suite["cells"] = [{"where": where, "mute": "drawn"}]
    return suite


def _grid(rng):
    values = [str(value) for value in rng.sample([1, 8, 10, 20, 24, 50], rng.randint(1, 2))]
    if rng.random() < 0.25:
        values = [rng.choice(["9..41", "17..56"]), *values[: rng.randint(0, 1)]]
    return {"type": rng.choice([["a"], ["a"], ["b"], ["a", "b"]]), "n": values}


class _CountedBudget(Budget):
    """Runs out after so many launches of single cells, whatever the clock says."""

    def __init__(self, cells):
        super().__init__(cells)
        self.used = 0

    @property
    def left(self):
        return 1 if self.seconds is None else self.seconds - self.used


class _Adapter:
    def __init__(self, drawn, suite, shard, budget):
        self._drawn = drawn
        self._budget = budget
        self._cells = list(dict.fromkeys(cell for grid in suite.grids for cell in expand(grid)))
        self._planted = drawn.planted_cell if suite.name == drawn.planted_suite["name"] else None
        self._fault = drawn.fault if shard == drawn.faulty_shard else "none"
        self._random = random.Random(drawn.seed)
        self._launches = 0

    def survey(self, candidates):
        return Survey(self._cells, Method(), self_checks=0)

    def launch(self, candidates, cells, self_checks):
        self._launches += 1
        if self._fault == "base stops starting" and self._launches > self._drawn.seed % 4:
            raise CannotMeasure("base's probe did not start")
        if self._fault == "interrupted" and self._launches > self._drawn.seed % 4:
            raise KeyboardInterrupt
        for cell in cells:
            self._budget.used += 1
            yield Observation(cell, self._launch(cell), "head")

    def close(self):
        pass

    def _launch(self, cell):
        is_planted = cell == self._planted
        base, head = 1, self._drawn.plant if is_planted else self._drawn.others
        if self._fault == "full card" and (is_planted or self._drawn.seed % 2):
            base = head = "refused"
        elif self._fault == "head is short of memory" and is_planted:
            head = "refused"
        elif self._fault == "base crashes once" and is_planted and self._launches == 1:
            base = "crash"
        return Launch(self._side(base), self._side(head))

    def _side(self, behaviour):
        if isinstance(behaviour, str):
            return Side(behaviour)
        noise = 0.003 if self._fault == "noise" else 0.0005
        return Side("pass", [100 * behaviour * self._random.gauss(1, noise)])


def run_drawn(drawn):
    """Measures each shard as its own run, and merges those that arrive."""
    settings = Settings.model_validate({"suite": [{"kind": "probe"} | suite for suite in drawn.suites]})
    jobs = make_jobs(settings, Request(shards=drawn.shards))
    runs = [new_run(Revision("base"), Revision("head"), jobs[0].plan, [], command=[], scope=None)]
    for job in jobs:
        if drawn.fault != "lost shard" or job.shard != drawn.faulty_shard:
            part = _measure(drawn, job)
            runs.append(new_run(Revision("base"), Revision("head"), job.plan, [part], command=[], scope=None))
    return merge(runs)


def _measure(drawn, job):
    suites = job.suites
    if drawn.fault == "shard without the suite" and job.shard == drawn.faulty_shard:
        suites = [suite for suite in suites if suite.name != drawn.planted_suite["name"]]
    part = Part(job.runner.name, job.shard, suites=[empty_record(job, suite) for suite in suites])
    budget = _CountedBudget(drawn.budget)
    parts = {"head": part}
    launchers = [
        SuiteLauncher(job, suite, _Adapter(drawn, suite, job.shard, budget), parts) for suite in suites
    ]
    try:
        launch_until_decided(launchers, parts, Progress(), budget)
    except KeyboardInterrupt:
        return part
    part.finished = True
    return part
