"""Whether another launch could change what is said of a cell or a suite."""

import math
from collections.abc import Sequence

from ..record import ARMS, CellRecord, Method
from .correctness import count_faults, judge_checks, shortages
from .growth import memory_in_doubt
from .results import MOVED, CellResult, CellVerdict, Change

_TRIES_BEFORE_BLAME = 2
_TRIES_WITH_RANDOM_INPUTS = 4
_UNMISTAKABLE_THRESHOLDS = 10  # far beyond what the placement of memory does to a cell
_UNMISTAKABLE_WIDTH = 0.1  # of its interval, as a share of the change


def cell_in_doubt(record: CellRecord, result: CellResult, method: Method) -> bool:
    tries = len(record.launches)
    if tries == 0:
        return True
    looks_moved = abs(result.change.faster_pct or 0) > record.threshold_pct
    could_be_slower = result.change.worrying and result.change.faster_pct is not None
    most_tries = method.looks[-1] if looks_moved or could_be_slower else method.usual_most
    if tries >= most_tries:
        return False
    base_faults = count_faults(record.launches, "base")
    head_faults = count_faults(record.launches, "head")
    refused = any(launch[arm].outcome == "refused" for launch in record.launches for arm in ARMS)
    fewest_tries = _TRIES_WITH_RANDOM_INPUTS if method.random_inputs else _TRIES_BEFORE_BLAME
    if (base_faults or head_faults or refused) and tries < fewest_tries:
        return True
    if tries < method.looks[0] and _memory_could_matter(record, method):
        return True
    status = judge_checks(record, method).status if base_faults or head_faults else None
    if status == "undecided":
        return True
    if head_faults:
        # A failure that comes and goes is head's only if base, given every chance, does not show it too.
        return status != "shared" and head_faults < tries
    return record.timed and result.change.faster_pct is not None and is_undecided(result.change, method)


def _memory_could_matter(record: CellRecord, method: Method) -> bool:
    """Whether head ran out of memory or seems to need more, in too few launches to say so."""
    if shortages(record.launches):
        return judge_checks(record, method).status != "broken"
    return memory_in_doubt(record.launches, method)


def is_undecided(change: Change, method: Method) -> bool:
    """Whether the change lacks a verdict. Verdicts count only at the looks, which keeps the error rate."""
    if change.screened:
        return False
    is_flagged_early = change.verdict in MOVED and change.launches < method.flag_from
    if is_flagged_early and not _is_unmistakable(change):
        return True
    return change.launches not in method.looks or change.verdict == "inconclusive"


def _is_unmistakable(change: Change) -> bool:
    """Whether it is so large and so steady that no launch can have been disturbed."""
    if change.interval_pct is None or min(change.interval_pct) <= -100:
        return False
    nearer, farther = sorted(abs(math.log1p(end / 100)) for end in change.interval_pct)
    is_large = nearer > math.log1p(_UNMISTAKABLE_THRESHOLDS * change.threshold_pct / 100)
    return is_large and farther - nearer < _UNMISTAKABLE_WIDTH * nearer


def mean_in_doubt(mean: Change, cells: Sequence[CellResult], threshold_pct: float, method: Method) -> bool:
    """Whether the mean could still change the suite's verdict, and so is worth a launch of every cell."""
    if mean.faster_pct is None or mean.launches >= method.usual_most or not is_undecided(mean, method):
        return False
    if mean.launches not in method.looks or mean.interval_pct is None:
        return True
    verdicts = {_expected_verdict(result.change, method) for result in cells if not result.muted}
    threshold = threshold_pct * method.mean_threshold
    could_lose = mean.interval_pct[0] < -threshold and "slower" not in verdicts
    could_win = mean.faster_pct > threshold and not verdicts & {"slower", "faster"}
    return could_lose or could_win


def _expected_verdict(change: Change, method: Method) -> CellVerdict:
    """A cell that lacks only launches for its flag gets them first, since the flag may settle the suite."""
    if change.verdict == "inconclusive" and change.interval_pct and change.launches < method.flag_from:
        low, high = change.interval_pct
        if low > change.threshold_pct:
            return "faster"
        if high < -change.threshold_pct:
            return "slower"
    return change.verdict
