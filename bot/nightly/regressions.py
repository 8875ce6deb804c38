"""What holds for every kind of regression: its identifier, when it has recovered, and how it grows."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from ..history.night import Affected, Regression
from ..history.readings import without_covered_means


def identifier(*parts: object) -> str:
    """Gives a short hash, so that two writers who find the same regression name it alike."""
    return hashlib.sha256(" ".join(str(part) for part in parts).encode()).hexdigest()[:8]


def has_recovered(affected: Affected) -> bool:
    """Whether it is back well inside the threshold, so that a loss just beyond it does not come and go."""
    first, latest = affected.first, affected.latest
    if first.faster_pct is None:
        return latest.works
    if latest.faster_pct is None:
        return False
    allowed_loss = min(first.threshold_pct, -first.faster_pct / 2)
    worst_case = latest.interval_pct[0] if latest.interval_pct else latest.faster_pct
    return latest.faster_pct > -allowed_loss and worst_case > first.faster_pct


def was_dropped(regression: Regression) -> bool:
    """Whether it ended because its cells were muted or left the config."""
    if regression.kind == "environment":
        return False
    return not any(has_recovered(affected) for affected in regression.affected)


def widened(regression: Regression, more: Sequence[Affected]) -> Regression:
    """Gives the regression with these subjects too. One that it has already only gets the new date."""
    by_subject = {affected.subject: affected for affected in regression.affected}
    for affected in more:
        by_subject[affected.subject] = replace(
            by_subject.get(affected.subject, affected), since=affected.since
        )
    return replace(
        regression, affected=[by_subject[subject] for subject in without_covered_means(by_subject)]
    )
