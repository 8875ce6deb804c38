"""Shrinks a run to one sample a launch, chosen so that it is judged as before."""

import copy
import math
import statistics
from pathlib import Path

from ..record import Launch, Run, SuiteRecord, lower_is_faster, storage
from .timing import effects_of, log_level


def save_readable(run: Run, folder: Path) -> None:
    """Saves a run; thinned, if it would otherwise be too large to be read again."""
    storage.save(run, folder)
    if (folder / storage.RUN_FILE).stat().st_size > storage.MAX_RUN_BYTES:
        storage.save(thinned(run), folder)


def thinned(run: Run) -> Run:
    """Gives a copy of the run with one sample for each arm of each launch."""
    run = copy.deepcopy(run)
    for part in run.parts:
        for suite in part.suites:
            for record in (*suite.cells_and_points, *suite.self_checks):
                for launch in record.launches:
                    _thin(launch, suite)
    return run


def _thin(launch: Launch, suite: SuiteRecord) -> None:
    effects = effects_of([launch], suite)
    for side in (launch.base, launch.head):
        if len(side.samples) > 1:
            side.mean = _rounded(statistics.fmean(side.samples))
        if side.samples:
            side.samples = [_rounded(math.exp(log_level(side.samples, suite.method)))]
        if side.error:
            side.error = float(f"{side.error:.3g}")
    if suite.method.design == "paired" and effects.launches:
        # Head's sample keeps the paired ratio, which is not the ratio of the two typical samples.
        gain = effects.groups[0][0]
        log_ratio = -gain if lower_is_faster(suite.unit) else gain
        launch.head.samples = [_rounded(launch.base.samples[0] * math.exp(log_ratio))]


def _rounded(sample: float) -> float:
    return float(f"{sample:.5g}")
