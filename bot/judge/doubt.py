"""Whether another launch could change what is said of a cell or a suite."""

from collections.abc import Sequence

from ..record import ARMS, CellRecord, Method
from .correctness import count_faults
from .results import CellResult, Change

_TRIES_BEFORE_BLAME = 2


def cell_in_doubt(record: CellRecord, result: CellResult, method: Method) -> bool:
    tries = len(record.launches)
    suspect = abs(result.change.faster_pct or 0) > record.threshold_pct
    if tries == 0 or tries >= (method.looks[-1] if suspect else method.usual_most):
        return tries == 0
    base_faults, head_faults = (count_faults(record.launches, arm) for arm in ARMS)
    refused = any(launch[arm].outcome == "refused" for launch in record.launches for arm in ARMS)
    if (base_faults or head_faults or refused) and tries < _TRIES_BEFORE_BLAME * (
        2 if method.random_inputs else 1
    ):
        return True
    if head_faults:
        # A failure that comes and goes is head's only if base, given every chance, never shows it.
        return not base_faults and head_faults < tries
    return record.timed and result.change.faster_pct is not None and is_undecided(result.change, method)


def is_undecided(change: Change, method: Method) -> bool:
    """Looking only at fixed counts is what keeps the error rate known."""
    return change.launches not in method.looks or change.verdict == "inconclusive"


def mean_in_doubt(mean: Change, cells: Sequence[CellResult], threshold_pct: float, method: Method) -> bool:
    """Only a mean that could still change the suite's verdict is worth a launch of every cell."""
    if mean.faster_pct is None or mean.launches >= method.usual_most or not is_undecided(mean, method):
        return False
    if mean.launches not in method.looks or mean.interval_pct is None:
        return True
    verdicts = {result.change.verdict for result in cells if not result.muted}
    could_lose = mean.interval_pct[0] < -threshold_pct / 2 and "slower" not in verdicts
    could_win = mean.faster_pct > threshold_pct / 2 and not verdicts & {"slower", "faster"}
    return could_lose or could_win
