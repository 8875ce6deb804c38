"""Which way the rows of one log a side lean. With no spread to go by, their signs are the evidence."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from .results import SuiteResult
from .statistics import as_pct

_LOPSIDED_BELOW = 0.01  # the chance of so uneven a split between equal builds, were the rows independent
# Of the threshold. Two logs of one binary have leaned by a tenth of it, in 27 of 32 rows.
_CLEAR_FROM = 0.2
_WORRYING_FROM = 0.5


@dataclass(frozen=True)
class Lean:
    cells: int
    gains: int
    losses: int
    mean_pct: float  # geometric
    threshold_pct: float

    @property
    def is_clear(self) -> bool:
        """Whether the rows are split too unevenly for chance, and the mean is worth a mention."""
        if abs(self.mean_pct) < self.threshold_pct * _CLEAR_FROM:
            return False
        from scipy.special import bdtr  # slow to import

        fewer = min(self.gains, self.losses)
        return bool(2 * bdtr(fewer, self.gains + self.losses, 0.5) < _LOPSIDED_BELOW)

    @property
    def is_worrying(self) -> bool:
        return (
            self.mean_pct < -self.threshold_pct * _WORRYING_FROM
            and self.losses > self.gains
            and self.is_clear
        )


def lean_of(suites: Sequence[SuiteResult]) -> Lean | None:
    """Sums up the timed cells of the suites that have no repeats; None if there are none."""
    results = [
        result
        for suite in suites
        if not suite.replicated
        for result in suite.cells
        if result.counts_towards_mean
    ]
    if not results:
        return None
    changes = [result.change.faster_pct or 0 for result in results]
    return Lean(
        cells=len(changes),
        gains=sum(pct > 0 for pct in changes),
        losses=sum(pct < 0 for pct in changes),
        mean_pct=as_pct(statistics.fmean(math.log1p(pct / 100) for pct in changes)),
        threshold_pct=max(result.threshold_pct for result in results),
    )
