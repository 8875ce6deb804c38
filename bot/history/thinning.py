"""Shrinks a run for the history: one sample a launch, chosen so that it is judged as before."""

import copy
import math

from ..judge.statistics import trimmed_mean
from ..judge.timing import ROUND_TRIM, effects_of
from ..record import Launch, Run, SuiteRecord


def thinned(run: Run) -> Run:
    run = copy.deepcopy(run)
    for suite in (suite for part in run.parts for suite in part.suites):
        points = (point for sweep in suite.sweeps for point in sweep.points)
        for record in (*suite.cells, *suite.self_checks, *points):
            for launch in record.launches:
                _thin(launch, suite)
    return run


def _thin(launch: Launch, suite: SuiteRecord) -> None:
    effects = effects_of([launch], suite)
    for side in (launch.base, launch.head):
        if side.samples:
            side.samples = [_rounded(math.exp(trimmed_mean(list(map(math.log, side.samples)), ROUND_TRIM)))]
        side.error = side.error and float(f"{side.error:.3g}")
    if suite.method.design == "paired" and effects.launches:
        gain = effects.groups[0][0]
        launch.head.samples = [
            _rounded(launch.base.samples[0] * math.exp(-gain if suite.unit == "us" else gain))
        ]


def _rounded(sample: float) -> float:
    return float(f"{sample:.5g}")
