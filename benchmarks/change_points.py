"""False issues and missed steps on simulated years of nightly runs, beside Otava's and asv's.

    python benchmarks/change_points.py [--years 2] [--noise h200_identical] [--peers]

Launches are drawn from recorded noise, and judged and searched by kerneldelta's own code. Each build
moves each cell by 0.5% (standard deviation), and a fresh run of the same build shows the same bias.
On 3% of nights launches are five times as noisy and the machine is 5 to 30% slower. Every 30 nights
the driver changes, with no effect on speed.
--peers needs `pip install apache-otava asv`.
"""

import argparse
import math
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from kerneldelta.engine.plan import ERROR_BUDGET
from kerneldelta.history.night import Affected, Night, Regression, Series
from kerneldelta.history.readings import Reading, Subject
from kerneldelta.history.timeline import Timeline
from kerneldelta.judge.statistics import trimmed_mean
from kerneldelta.judge.timing import Effects, judge_change
from kerneldelta.nightly import environment, suspects
from kerneldelta.record import Method
from kerneldelta.record.cells import Cell

THRESHOLD, BIAS, DISTURBED, STEP = 2, 0.005, 0.03, math.log(1.03)
METHOD = Method()


def recorded_noise(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Each launch's log ratio and log time, less the median of its cell."""
    samples = pd.read_csv(Path(__file__).parent / "noise" / f"{name}.csv")
    samples["ratio"], samples["time"] = np.log(samples.base_us / samples.head_us), np.log(samples.base_us)
    launches = samples.groupby(["cell", "launch"])[["ratio", "time"]].agg(
        lambda each: trimmed_mean(list(each), 0.25)
    )
    centred = launches - launches.groupby("cell").transform("median")
    return centred["ratio"].to_numpy(), centred["time"].to_numpy()


class Year:
    """Commit n is that of night n, and commit 0 is the anchor."""

    def __init__(self, seed: int, noise: str, series: int, stepped: bool, nights: int = 365) -> None:
        self.random = np.random.default_rng([seed, stepped])
        self.ratios, self.times = recorded_noise(noise)
        self.subjects = [Subject("suite", Cell("OP", {"n": str(number)})) for number in range(series)]
        self.steps = self.random.integers(10, nights - 3, series) if stepped else np.full(series, nights)
        self.speeds = self.random.normal(0, BIAS, (nights, series)) - STEP * (
            np.arange(nights)[:, None] >= self.steps
        )
        self.disturbed = self.random.random(nights) < DISTURBED
        self.slowness = np.where(self.disturbed, self.random.uniform(1.05, 1.3, nights), 1)
        self.timeline = Timeline()

    def compare(self, base: int, night: int, columns: list[int]) -> dict[Subject, Reading]:
        noise = self.random.choice(self.ratios, (len(columns), METHOD.looks[-1])) * (
            5 if self.disturbed[night] else 1
        )
        launches = (self.speeds[night, columns] - self.speeds[base, columns])[:, None] + noise
        times = (
            100
            * self.slowness[night]
            * np.exp(self.random.choice(self.times, (len(columns), 4)).mean(axis=1))
        )
        readings = {}
        for column, effects, time in zip(columns, launches.tolist(), times.tolist(), strict=True):
            for look in METHOD.looks:
                seen = Effects((effects[:look],))
                effect = seen.estimate(METHOD.trim)
                change = judge_change(effect, seen, THRESHOLD, ERROR_BUDGET / len(columns), METHOD)
                if change.verdict != "inconclusive":
                    break
            figures = (change.faster_pct, change.interval_pct, time, time / math.exp(effect.centre))
            readings[self.subjects[column]] = Reading(change.verdict, True, *figures, "us", THRESHOLD)
        return readings

    def confirms(self, good: int, night: int, column: int) -> bool:
        return self.compare(good, night, [column])[self.subjects[column]].verdict == "slower"

    def live(self) -> list[tuple[int, int]]:
        """The night and series of each issue. Cells that would share an issue count apart."""
        everything, known, issues = list(range(len(self.subjects))), [], []
        for night in range(len(self.speeds)):
            step = self.compare(night - 1, night, everything) if night else {}
            tonight = Night(
                created=datetime(2026, 1, 1, tzinfo=UTC) + timedelta(night),
                runner="simulated",
                commit=str(night),
                previous=str(night - 1) if night else None,
                anchor="0",
                verdict="same",
                measured=True,
                environment={"driver": str(night // 30)},
                series=Series.of(step, self.compare(0, night, everything)),
            )
            self.timeline.add(tonight)
            for group in suspects.slower(self.timeline, step, known):
                columns = [self.timeline.columns[subject] for subject in group.subjects]
                for subject, reading in self.compare(int(group.good), night, columns).items():
                    if reading.verdict == "slower":
                        affected = [Affected(subject, tonight.created, reading, reading)]
                        known.append(Regression("", "", "slower", tonight.created, "", "", affected))
                        issues.append((night, self.timeline.columns[subject]))
                    elif reading.is_clear:
                        self.timeline.nights[-1].dismissed.append(subject)
            if environment.slowdown(self.timeline, [-1] * len(everything)):
                issues.append((night, 0))
        return issues


def otava(times: np.ndarray) -> list[int]:
    from otava.analysis import compute_change_points

    points, _ = compute_change_points(times.tolist(), min_magnitude=THRESHOLD / 100)
    return [point.index for point in points if point.stats.mean_2 > point.stats.mean_1]


def asv(times: np.ndarray) -> list[int]:
    from asv.step_detect import detect_regressions, detect_steps

    found = detect_regressions(detect_steps(times.tolist()), threshold=THRESHOLD / 100)[2]
    return [after for _, after, *_ in found or ()]


def peer_issues(detect, quiet: Year, stepped: Year) -> tuple[int, int]:
    """A peer sees each quiet year once, whole, which spares it the false alarms of looking every night.
    For a step it looks on each of the three nights, at the last 100."""
    times = 1 / (1 + quiet.timeline.figures("drift_pct") / 100)
    false = sum(
        quiet.confirms(at - 1, at, column) for column, each in enumerate(times.T) for at in detect(each)
    )
    times, found = 1 / (1 + stepped.timeline.figures("drift_pct") / 100), 0
    for column, step in enumerate(stepped.steps):
        start = max(step - 97, 0)
        found += any(
            stepped.confirms(start + at - 1, night, column)
            for night in range(step, step + 3)
            for at in detect(times[start : night + 1, column])
        )
    return false, found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=2)
    parser.add_argument("--noise", default="h200_identical")
    parser.add_argument("--peers", action="store_true")
    options = parser.parse_args()
    peers = {"Otava": otava, "asv": asv} if options.peers else {}
    totals = {name: np.zeros(2, int) for name in ("kerneldelta", *peers)}
    steps_a_year = 200
    for seed in range(options.years):
        quiet, stepped = Year(seed, options.noise, 1000, False), Year(seed, options.noise, steps_a_year, True)
        found = {column for night, column in stepped.live() if 0 <= night - stepped.steps[column] < 3}
        totals["kerneldelta"] += (len(quiet.live()), len(found))
        for name, detect in peers.items():
            totals[name] += peer_issues(detect, quiet, stepped)
        print(f"year {seed + 1}, false and found so far: {totals}", flush=True)
    for name, (false, found) in totals.items():
        rates = f"{false / 12 / options.years:.2f} false issues a month ({false} in all)"
        print(f"{name}: {rates}; {found / steps_a_year / options.years:.1%} of 3% steps within three nights")


if __name__ == "__main__":
    main()
