"""False alarms, detection and coverage for a report of 120 cells, and what a sweep finds.

    python benchmarks/error_rates.py RUNS NOISE...

NOISE names a recording in benchmarks/noise. A slowdown of 3% is planted in a GPU's, 5% in a CPU's.
"""

import random
import statistics
import sys

from replay import DISTURBANCES, GRID, INTERMITTENT, PLACEMENT, SLOW_PROCESSES, Loss, cells_of, replay

from kerneldelta.judge.results import MOVED

SWEEP = {"n": ["1..512"]}


def identical(noise: str, runs: int, condition: str = "", screened: bool = False) -> dict[str, float]:
    outcomes = []
    for seed in range(runs):
        judgement, cost = replay(noise, seed, condition=condition, screened=screened)
        suite = judgement.runners[0].suites[0]
        changes = [each.change for each in suite.cells]
        intervals = [change.interval_pct for change in changes if change.interval_pct]
        outcomes.append(
            {
                "flagged": any(change.verdict in MOVED for change in filter(None, [*changes, suite.mean])),
                "inconclusive": judgement.verdict == "inconclusive",
                "unfit": judgement.verdict == "unmeasured",
                "covered": sum(low <= 0 <= high for low, high in intervals) / max(len(intervals), 1),
                "launches": cost / len(changes),
            }
        )
    return {key: statistics.mean(each[key] for each in outcomes) for key in outcomes[0]}


def one_slower(
    noise: str, runs: int, pct: float, condition: str = "", screened: bool = False
) -> dict[str, float]:
    found = covered = 0
    for seed in range(runs):
        index = random.Random(seed).randrange(120)
        slower = {cells_of(GRID)[index]: 1 / (1 - pct / 100)}
        judgement, _ = replay(noise, seed, slower, condition, screened=screened)
        change = judgement.runners[0].suites[0].cells[index].change
        found += change.verdict == "slower"
        covered += bool(change.interval_pct and change.interval_pct[0] <= -pct <= change.interval_pct[1])
    return {"found": found / runs, "covered": covered / runs}


def intermittent(noise: str, runs: int, loss: Loss, screened: bool = False) -> dict[str, float]:
    found = 0
    for seed in range(runs):
        index = random.Random(seed).randrange(120)
        judgement, _ = replay(noise, seed, {cells_of(GRID)[index]: loss}, screened=screened)
        found += judgement.runners[0].suites[0].cells[index].change.verdict == "slower"
    return {"found": found / runs}


def band(noise: str, runs: int) -> dict[str, float]:
    """A band 8 wide and 10% slower, against the cost of listing all 512 values."""
    cells, found, costs = cells_of(SWEEP), 0, []
    for seed in range(runs):
        first = random.Random(seed).randrange(505)
        slower = dict.fromkeys(cells[first : first + 8], 1.1)
        judgement, cost = replay(noise, seed, slower, grid=SWEEP)
        (sweep,) = judgement.runners[0].suites[0].sweeps
        found += any(each.verdict == "slower" and first < each.first <= first + 8 for each in sweep.bands)
        costs.append(cost)
    listed = {"n": [cell.params["n"] for cell in cells]}
    full = statistics.mean(replay(noise, seed, slower, grid=listed)[1] for seed in range(3))
    return {"found": found / runs, "cost": statistics.mean(costs) / full}


def show(noise: str, case: str, figures: dict[str, float]) -> None:
    words = (
        f"{key} {value:.1f}" if key == "launches" else f"{key} {value:.1%}" for key, value in figures.items()
    )
    print(f"{noise}, {case}: {', '.join(words)}", flush=True)


def main(runs: int, noises: list[str]) -> None:
    for noise in noises:
        pct = 5 if noise.startswith("cpu") else 3
        show(noise, "identical", identical(noise, runs))
        show(noise, f"one cell {pct}% slower", one_slower(noise, runs, pct))
        show(noise, f"one cell {pct}% slower, bursts", one_slower(noise, runs, pct, "bursts"))
        for name, loss in INTERMITTENT.items():
            show(noise, f"one cell {name}", intermittent(noise, runs, loss))
        show(noise, "a band in a sweep", band(noise, runs))
        for condition in (SLOW_PROCESSES, PLACEMENT, *DISTURBANCES):
            show(noise, f"identical, {condition}", identical(noise, runs, condition))


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(int(sys.argv[1]), sys.argv[2:])
