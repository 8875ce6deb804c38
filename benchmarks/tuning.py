"""How often `tune` crowns an equal, how often it finds a winner, how true its figure is, and what it costs.

    python benchmarks/tuning.py RUNS NOISE CANDIDATES...

NOISE names a recording in benchmarks/noise. The real search runs on 2 types at 6 widths. Each process draws
one recorded launch, scaled so that two processes differ as much as the two recorded arms did.
"""

import functools
import math
import random
import statistics
import sys
from collections.abc import Iterator, Sequence

from replay import cells_of, draw, recording

from kerneldelta.config.settings import Settings
from kerneldelta.engine.launches import SuiteLauncher
from kerneldelta.engine.loop import launch_until_decided
from kerneldelta.engine.plan import Job, make_jobs
from kerneldelta.engine.request import Request
from kerneldelta.engine.schedule import ScheduleMaker, plain_schedule
from kerneldelta.engine.selection import empty_record
from kerneldelta.measure.adapter import Observation, Survey
from kerneldelta.measure.budget import Budget
from kerneldelta.measure.pacing import is_precise
from kerneldelta.progress import Progress
from kerneldelta.record import Cell, Launch, Method, Part, Revision, Run, Side, new_run
from kerneldelta.record.cells import expand
from kerneldelta.tune.search import Search

GRID = {"type": ["a", "b"], "n": ["16", "32", "48", "64", "96", "128"]}
BAND, GAIN_PCT, WINNER = range(33, 97), 5, "head-1"
SEPARATE_RUNS = 100  # of which the cost is averaged


class Machine:
    """Measures as a probe's adapter does, and counts the samples."""

    def __init__(self, noise: str, seed: int, has_a_winner: bool) -> None:
        self.samples = 0
        self._recorded, self._rng, self._has_a_winner = recording(noise), random.Random(seed), has_a_winner
        self._noise: dict[Cell, list] = {}

    def measure(self, job: Job, candidates: Sequence[str], make_schedule: ScheduleMaker) -> dict[str, Run]:
        (suite,) = job.suites
        self._cells, self._wanted_by = [cell for grid in suite.grids for cell in expand(grid)], {}
        parts = {name: Part("local", finished=True, suites=[empty_record(job, suite)]) for name in candidates}
        launch_until_decided(
            [SuiteLauncher(job, suite, self, parts, make_schedule)], parts, Progress(), Budget()
        )
        arms = Revision("base"), Revision("head")
        return {
            name: new_run(*arms, job.plan, [part], command=[], scope=None) for name, part in parts.items()
        }

    def survey(self, candidates: Sequence[str]) -> Survey:
        return Survey(self._cells, Method(), self_checks=3, limit_to=self._wanted_by.update)

    def launch(
        self, candidates: Sequence[str], cells: Sequence[Cell], self_checks: Sequence[Cell]
    ) -> Iterator[Observation]:
        for cell in dict.fromkeys([*self_checks, *cells]):
            names = [
                name for name in candidates if cell in cells and name in self._wanted_by.get(cell, candidates)
            ]
            base, rounds = self.times(cell, "base"), [0]
            for name in [*names, None] if cell in self_checks else names:
                own = self.times(cell, name)
                most = min(len(base), len(own))
                rounds.append(next((n for n in range(4, most, 2) if is_precise(base[:n], own[:n])), most))
                sides = Side("pass", base[: rounds[-1]]), Side("pass", own[: rounds[-1]])
                yield Observation(cell, Launch(*sides), name)
            self.samples += sum(rounds) + max(rounds)

    def times(self, cell: Cell, name: str | None) -> list[float]:
        if cell not in self._noise:
            self._noise[cell] = self._rng.choice(self._recorded)
        speed = 1 + self.true_gain(cell, name) / 100
        one, other = draw(self._noise[cell], self._rng)
        return [(a / b) ** math.sqrt(0.5) / speed for a, b in zip(one, other, strict=True)]

    def true_gain(self, cell: Cell, name: str | None) -> float:
        return GAIN_PCT if self._has_a_winner and name == WINNER and int(cell.params["n"]) in BAND else 0

    def close(self) -> None:
        pass


def the_job() -> Job:
    suite = {"name": "replay", "kind": "probe", "command": "none", "op": "OP", "grid": GRID}
    (job,) = make_jobs(Settings.model_validate({"suite": [suite]}), Request())
    return job


def one_search(noise: str, seed: int, names: list[str], has_a_winner: bool) -> dict[str, float | None]:
    machine = Machine(noise, seed, has_a_winner)
    search = Search(the_job(), machine.measure, Progress())
    search.run(names)
    rule, band = search.proven, [shape for shape in search.planned if int(shape.cell.params["n"]) in BAND]
    published = [
        search.confirmation.result(shape) for shape in band if rule and rule.choice(shape.cell) == WINNER
    ]
    errors = [result.change.faster_pct - machine.true_gain(result.cell, WINNER) for result in published]
    return {
        "claimed": rule is not None,
        "found": len(published) == len(band),
        "bias": statistics.mean(errors) if errors else None,
        "error": statistics.mean(map(abs, errors)) if errors else None,
        "samples": machine.samples,
        "lowest": lowest_time_bias(machine, names),
    }


def lowest_time_bias(machine: Machine, names: list[str]) -> float:
    """Times each candidate in one launch, takes the lowest median, and gives by how much its gain is off."""
    errors = []
    for cell in cells_of(GRID):
        times = {name: statistics.median(machine.times(cell, name)) for name in ("base", *names)}
        best = min(times, key=times.get)
        errors.append((times["base"] / times[best] - 1) * 100 - machine.true_gain(cell, best))
    return statistics.mean(errors)


@functools.cache
def samples_of_a_run(noise: str, of_a_winner: bool) -> float:
    machines = [Machine(noise, seed, of_a_winner) for seed in range(SEPARATE_RUNS)]
    for machine in machines:
        machine.measure(the_job(), [WINNER], plain_schedule)
    return statistics.mean(machine.samples for machine in machines)


def figures(noise: str, runs: int, count: int, has_a_winner: bool) -> dict[str, float]:
    names = [f"head-{number + 1}" for number in range(count)]
    outcomes = [one_search(noise, seed, names, has_a_winner) for seed in range(runs)]
    columns = {key: [each[key] for each in outcomes if each[key] is not None] for key in outcomes[0]}
    means = {key: statistics.mean(column) for key, column in columns.items() if column}
    separately = samples_of_a_run(noise, has_a_winner) + (count - 1) * samples_of_a_run(noise, False)
    return means | {"samples": means["samples"] / separately}


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    name = sys.argv[2]
    for count in map(int, sys.argv[3:]):
        for has_a_winner in (False, True):
            found = figures(name, int(sys.argv[1]), count, has_a_winner)
            words = ", ".join(f"{key} {value:.3f}" for key, value in found.items())
            print(
                f"{name}, {count} candidates, {'one better' if has_a_winner else 'equal'}: {words}",
                flush=True,
            )
