"""Judges a loss that shows in only some samples or some processes, which trimming would hide.

`means` hold, for each launch, the logarithm of head's speed over base's by the plain means of all samples.
"""

import math
import statistics
from collections.abc import Sequence

from ..record import Method
from .results import Change
from .statistics import as_pct, chance_of_signs, estimate


def loses_on_average(means: Sequence[float], threshold_pct: float, method: Method) -> bool:
    return bool(means and method.outlier_share) and as_pct(statistics.fmean(means)) < -threshold_pct


def judge_outliers(typical: Change, means: Sequence[float], alpha: float, method: Method) -> Change:
    """Overrules the change of the typical time, where all the samples together are slower.

    Noise throws outliers at both arms alike. So the cell is slower once they keep falling on head.
    """
    threshold = typical.threshold_pct
    if typical.verdict == "slower" or len(means) < 2 or not loses_on_average(means, threshold, method):
        return typical
    launches = len(means)
    margin = math.log1p(-threshold * method.significant_beyond / 100)
    if chance_of_signs([margin - mean for mean in means]) < alpha:
        pct, interval = _by_mean_time(means, method)
        reason = "by the mean of all samples; the typical one is not flagged"
        return Change("slower", pct, interval, launches, reason, threshold_pct=threshold, by_outliers=True)
    mean_pct = as_pct(statistics.fmean(means))
    had_every_chance = launches >= method.looks[-1]
    worrying = typical.worrying or not had_every_chance or mean_pct < -method.worrying_beyond * threshold
    reason = (
        typical.reason
        if typical.worrying
        else f"{-mean_pct:.2g}% slower with its outliers, which may be noise"
    )
    return Change(
        "inconclusive", typical.faster_pct, typical.interval_pct, launches, reason, worrying, threshold
    )


def _by_mean_time(means: Sequence[float], method: Method) -> tuple[float, tuple[float, float]]:
    """Gives the change and its interval from the arithmetic mean of head's time, which is what users pay."""
    times = estimate([math.exp(-mean) for mean in means], trim=0)
    shortest, longest = times.interval(method.printed_alpha)
    shortest = max(shortest, math.exp(-max(means)))
    return as_pct(-math.log(times.centre)), (as_pct(-math.log(longest)), as_pct(-math.log(shortest)))
