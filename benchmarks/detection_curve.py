"""How often a slowdown of 1 to 10% is found, beside other tools' own rules on the same samples.

    pip install asv pyperf matplotlib && pip install --no-deps cuda-bench
    apt-get install libbenchmark-tools
    python benchmarks/detection_curve.py RUNS GPU_NOISE CPU_NOISE docs/detection.png

Each run of 120 cells has one cell at each slowdown. Each peer is given every sample that kerneldelta
took of a cell, and decides at its own default settings.
"""

import importlib.metadata
import runpy
import statistics
import sys
from collections import Counter

import matplotlib.pyplot as plt
import numpy as np
from asv.commands.compare import _is_result_better
from asv_runner.statistics import compute_stats
from pyperf._utils import is_significant
from replay import GRID, cells_of, replay

from kerneldelta.judge.results import MOVED

sys.path.append("/usr/share/benchmark")
from gbench.report import calc_utest

# Its package needs CUDA to import; the comparison script alone does not.
SCRIPTS = importlib.metadata.distribution("cuda-bench").locate_file("cuda/bench/scripts")
sys.path.append(str(SCRIPTS))
NVBENCH = runpy.run_path(f"{SCRIPTS}/nvbench_compare_robust.py")
NVBENCH["load_nvbench_compare_tooling"](load_color=False)
PERCENTS = range(1, 11)
Launches = list[list[float]]


def pooled(launches: Launches) -> list[float]:
    return [sample for launch in launches for sample in launch]


def asv(base: Launches, head: Launches) -> bool:
    (old, old_stats), (new, new_stats) = (compute_stats(pooled(arm), 1) for arm in (base, head))
    sides = [(old, (old_stats, pooled(base))), (new, (new_stats, pooled(head)))]
    return any(_is_result_better(a[0], b[0], a[1], b[1], 1.1) for a, b in (sides, sides[::-1]))


def pyperf(base: Launches, head: Launches) -> bool:
    return is_significant(pooled(base), pooled(head))[0]


def google_benchmark(base: Launches, head: Launches) -> bool:
    repetitions = [list(map(statistics.fmean, arm)) for arm in (base, head)]
    return calc_utest(repetitions, repetitions)[2] < 0.05


def nvbench(base: Launches, head: Launches) -> bool:
    def summary(launches: Launches) -> object:
        times = np.array(pooled(launches))
        low, median, high = np.percentile(times, [25, 50, 75])
        spread = (times.std(ddof=1), times.std(ddof=1) / times.mean())
        quartiles = (low, median, high, high - low, (high - low) / median)
        return NVBENCH["GpuTimingData"](times.min(), times.max(), times.mean(), *spread, *quartiles, 1.98e9)

    return NVBENCH["compare_gpu_timings"](summary(base), summary(head)).status.value in ("FAST", "SLOW")


PEERS = {"asv": asv, "pyperf": pyperf, "google/benchmark": google_benchmark, "nvbench": nvbench}


def flags(noise: str, seed: int, slower: dict, count: int) -> dict[str, list[bool]]:
    judgement, _ = replay(noise, seed, slower)
    records = judgement.run.parts[0].suites[0].cells[:count]
    samples = [
        [[launch[arm].samples for launch in each.launches] for arm in ("base", "head")] for each in records
    ]
    ours = [each.change.verdict in MOVED for each in judgement.runners[0].suites[0].cells[:count]]
    return {"kerneldelta": ours} | {name: [rule(*each) for each in samples] for name, rule in PEERS.items()}


def main(runs: int, noises: list[str], picture: str) -> None:
    figure, panels = plt.subplots(1, len(noises), figsize=(10, 3.8), sharey=True, layout="constrained")
    slower = {cell: 1 / (1 - pct / 100) for cell, pct in zip(cells_of(GRID), PERCENTS, strict=False)}
    for noise, panel in zip(noises, panels, strict=True):
        planted = [flags(noise, seed, slower, len(slower)) for seed in range(runs)]
        alarms = Counter(
            name for seed in range(runs) for name, each in flags(noise, seed, {}, 120).items() if any(each)
        )
        for name, marker in zip(planted[0], "osv^D", strict=True):
            found = np.mean([each[name] for each in planted], axis=0) * 100
            print(
                f"{noise}, {name}: false alarms {alarms[name] / runs:.1%}; found {found.round().tolist()}",
                flush=True,
            )
            panel.plot(PERCENTS, found, marker=marker, label=f"{name}: {alarms[name] / runs:.0%}")
        panel.set(title=noise, xlabel="slowdown, %", ylabel="found, % of runs", xticks=PERCENTS)
        panel.legend(title="identical code flagged", fontsize="small", loc="center right")
    figure.savefig(picture, dpi=90)


if __name__ == "__main__":
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    main(int(sys.argv[1]), sys.argv[2:4], sys.argv[4])
