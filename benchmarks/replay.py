"""Feeds recorded noise to the real scheduler and judge, in place of probes."""

import csv
import functools
import math
import random
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from kerneldelta.config.settings import Settings
from kerneldelta.engine.launches import SuiteLauncher
from kerneldelta.engine.loop import launch_until_decided
from kerneldelta.engine.plan import make_jobs
from kerneldelta.engine.request import Request
from kerneldelta.engine.selection import empty_record
from kerneldelta.judge.results import Judgement
from kerneldelta.judge.verdict import judge
from kerneldelta.measure.adapter import Observation, Survey
from kerneldelta.measure.budget import Budget
from kerneldelta.measure.pacing import BRIEF_ROUNDS, is_alike_at_a_glance, is_precise
from kerneldelta.progress import Progress
from kerneldelta.record import Launch, Method, Part, Revision, Side, new_run
from kerneldelta.record.cells import Cell, expand

NOISE = Path(__file__).with_name("noise")
Samples = tuple[list[float], list[float]]  # of the two arms in one launch
Disturbance = Callable[[Samples, random.Random], Samples]
Loss = float | Callable[[list[float], random.Random], list[float]]  # a factor, or what it does to head
GRID = {"type": [f"t{index}" for index in range(30)], "n": ["1", "2", "3", "4"]}


@functools.cache
def recording(name: str) -> list[list[Samples]]:
    """The launches of each recorded cell."""
    cells: dict[str, dict[str, Samples]] = defaultdict(lambda: defaultdict(lambda: ([], [])))
    with (NOISE / f"{name}.csv").open() as file:
        for row in csv.DictReader(file):
            base, head = cells[row["cell"]][row["launch"]]
            base.append(float(row["base_us"]))
            head.append(float(row["head_us"]))
    return [list(launches.values()) for launches in cells.values()]


@functools.cache
def levelled(name: str) -> list[list[Samples]]:
    """With every cell at one speed, since neighbours in a sweep would otherwise make cliffs."""
    levels = (statistics.median(base[0] for base, _ in launches) for launches in recording(name))
    return [
        [([us / level for us in base], [us / level for us in head]) for base, head in launches]
        for launches, level in zip(recording(name), levels, strict=True)
    ]


def heavy_tails(samples: Samples, rng: random.Random) -> Samples:
    """Student's t with 2 degrees of freedom: 1% wide for each sample, and 0.3% for each process."""

    def factor(width: float) -> float:
        return math.exp(min(width * abs(rng.gauss(0, 1)) / math.sqrt(rng.expovariate(1)), 3))

    (base, first), (head, second) = ((arm, factor(0.003)) for arm in samples)
    return [us * first * factor(0.01) for us in base], [us * second * factor(0.01) for us in head]


def drift(samples: Samples, rng: random.Random) -> Samples:
    """The device slows by up to 1% from each sample to the next, which come in the order ABBA."""
    step, first = 1 + rng.uniform(0, 0.01), rng.getrandbits(1)
    base, head = (
        [us * step ** (2 * index + (index + first + arm) % 2) for index, us in enumerate(samples[arm])]
        for arm in (0, 1)
    )
    return base, head


def bursts(samples: Samples, rng: random.Random) -> Samples:
    """In one launch of 20, one arm is 10 to 50% slower from some sample on."""
    if rng.random() >= 1 / 20:
        return samples
    start, size = rng.randrange(4), rng.uniform(1.1, 1.5)
    return samples[0], [us * (size if index >= start else 1) for index, us in enumerate(samples[1])]


def coarse_timer(samples: Samples, rng: random.Random) -> Samples:
    """100 to 200 ticks a sample, which is no more than the pacing ensures."""
    tick = 2.0 ** math.floor(math.log2(samples[0][0] / 100))
    base, head = ([max(round(us / tick), 1) * tick for us in arm] for arm in samples)
    return base, head


DISTURBANCES: dict[str, Disturbance] = {
    "heavy tails": heavy_tails,
    "drift": drift,
    "bursts": bursts,
    "coarse timer": coarse_timer,
}


def slow_samples(samples: list[float], rng: random.Random) -> list[float]:
    """A fifth of the samples take 6 times as long."""
    return [us * (6 if rng.random() < 1 / 5 else 1) for us in samples]


def slow_process(samples: list[float], rng: random.Random) -> list[float]:
    """A third of the processes take twice as long."""
    factor = 2 if rng.random() < 1 / 3 else 1
    return [us * factor for us in samples]


INTERMITTENT: dict[str, Loss] = {
    "6× slower in a fifth of its samples": slow_samples,
    "2× slower in a third of its processes": slow_process,
}
SLOW_PROCESSES = "slow processes"  # one in 20 is 5% slower on all of its cells
PLACEMENT = "placement"  # six cells are those of an H100 run whose time depends on where their memory lies


def draw(launches: Sequence[Samples], rng: random.Random, condition: str = "") -> Samples:
    """A launch of one cell, with its arms swapped at random."""
    samples = rng.choice(launches)
    samples = DISTURBANCES[condition](samples, rng) if condition in DISTURBANCES else samples
    return samples if rng.getrandbits(1) else (samples[1], samples[0])


class Replay:
    """An adapter whose launches are drawn from a recording."""

    def __init__(self, cells: list[Cell], noise: str, slower: Mapping[Cell, Loss], condition: str, seed: int):
        self.cost = 0
        self.at_a_glance: set[Cell] = set()  # until their first launch
        one_line = len(cells[0].params) == 1
        recorded = levelled(noise) if one_line else recording(noise)
        self._noise = {cell: recorded[(index + seed) % len(recorded)] for index, cell in enumerate(cells)}
        if condition == PLACEMENT:
            self._noise |= zip(cells, recording("h100_placement"), strict=False)
        self._slower, self._condition, self._rng = slower, condition, random.Random(seed)

    def survey(self, candidates: Sequence[str]) -> Survey:
        return Survey(list(self._noise), Method(), self_checks=3)

    def launch(
        self, candidates: Sequence[str], cells: Sequence[Cell], self_checks: Sequence[Cell]
    ) -> Iterator[Observation]:
        unlucky = self._condition == SLOW_PROCESSES
        base, head, twin = (1.05 if unlucky and self._rng.random() < 1 / 20 else 1 for _ in range(3))
        for cell in cells:
            yield Observation(cell, self._launch(cell, base, head, self._slower.get(cell, 1)), "head")
        for cell in self_checks:
            yield Observation(cell, self._launch(cell, base, twin), candidate=None)

    def _launch(self, cell: Cell, base_factor: float, head_factor: float, loss: Loss = 1) -> Launch:
        self.cost += 1
        base, head = draw(self._noise[cell], self._rng, self._condition)
        head = loss(head, self._rng) if callable(loss) else [us * loss for us in head]
        is_brief = cell in self.at_a_glance
        self.at_a_glance.discard(cell)
        *counts, most = BRIEF_ROUNDS if is_brief else [*range(4, len(base), 2), None]
        is_enough = is_alike_at_a_glance if is_brief else is_precise
        rounds = next((count for count in counts if is_enough(base[:count], head[:count])), most)
        return Launch(
            Side("pass", [us * base_factor for us in base[:rounds]]),
            Side("pass", [us * head_factor for us in head[:rounds]]),
        )

    def close(self) -> None:
        pass


def cells_of(grid: Mapping[str, Sequence[str]]) -> list[Cell]:
    return list(expand({"op": ["OP"], **grid}))


def replay(
    noise: str,
    seed: int,
    slower: Mapping[Cell, Loss] | None = None,
    condition: str = "",
    grid: Mapping[str, Sequence[str]] = GRID,
    screened: bool = False,
) -> tuple[Judgement, int]:
    """One whole run at default settings, and its cost in launches of one cell.

    With `screened`, every cell is marked as a trace marks those that run no changed code.
    """
    suite = {"name": "replay", "kind": "probe", "command": "none", "op": "OP", "grid": grid}
    (job,) = make_jobs(Settings.model_validate({"suite": [suite]}), Request())
    adapter = Replay(cells_of(grid), noise, slower or {}, condition, seed)
    parts = {"head": Part("local", finished=True, suites=[empty_record(job, job.suites[0])])}
    launcher = SuiteLauncher(job, job.suites[0], adapter, parts)
    if screened:
        launcher.find_cells()
        for record in launcher.schedules["head"].record.cells_and_points:
            record.untouched = True
        launcher.plan_next()
        adapter.at_a_glance = set() if noise.startswith("cpu") else set(cells_of(grid))
    launch_until_decided([launcher], parts, Progress(), Budget())
    run = new_run(Revision("base"), Revision("head"), job.plan, [parts["head"]], command=[], scope=None)
    return judge(run), adapter.cost
