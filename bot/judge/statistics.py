"""The judge's statistics: chiefly trimmed means, which a few disturbed launches cannot move."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

_LARGEST_LOG = 40  # keeps exp() finite for the interval of two wild launches
_SIGNS_OVER_NORMAL = 3.18


@dataclass(frozen=True, slots=True)
class Estimate:
    centre: float
    standard_error: float  # infinite when there was no repeat
    freedom: float

    def interval(self, alpha: float) -> tuple[float, float]:
        """Gives the two-sided interval that misses the truth with probability `alpha`."""
        half = self.standard_error * _t_quantile(round(self.freedom, 1), alpha)
        return self.centre - half, self.centre + half


@functools.lru_cache(maxsize=4096)
def _t_quantile(freedom: float, alpha: float) -> float:
    from scipy.special import stdtrit  # slow to import, and single logs have no intervals

    return -float(stdtrit(freedom, alpha / 2))


# SciPy has these two, at 30 times the cost for a list of ten; a report needs 100,000 of them.
def trimmed_mean(values: Sequence[float], trim: float) -> float:
    cut = int(trim * len(values))
    kept = sorted(values)[cut : len(values) - cut]
    return sum(kept) / len(kept)


def estimate(values: Sequence[float], trim: float) -> Estimate:
    """Gives the trimmed mean with Yuen's standard error. `trim` is the share dropped at each end."""
    cut = int(trim * len(values))
    kept = sorted(values)[cut : len(values) - cut]
    centre = sum(kept) / len(kept)
    if len(kept) < 2:
        return Estimate(centre, math.inf, 1)
    winsorised = [kept[0]] * cut + kept + [kept[-1]] * cut
    mean = sum(winsorised) / len(winsorised)
    squares = sum((value - mean) ** 2 for value in winsorised)
    return Estimate(centre, math.sqrt(squares / (len(kept) * (len(kept) - 1))), len(kept) - 1)


def add(parts: Sequence[Estimate]) -> Estimate:
    """The sum of independent estimates, with Welch's degrees of freedom."""
    variance = sum(part.standard_error**2 for part in parts)
    spread = sum(part.standard_error**4 / part.freedom for part in parts)
    freedom = min(part.freedom for part in parts)
    if 0 < spread < math.inf:
        freedom = variance**2 / spread
    return Estimate(sum(part.centre for part in parts), math.sqrt(variance), freedom)


def as_pct(log_ratio: float) -> float:
    bounded = max(min(log_ratio, _LARGEST_LOG), -_LARGEST_LOG / 2)
    return math.expm1(bounded) * 100


def chance_of_signs(values: Sequence[float]) -> float:
    """Bounds the chance of so large a sum, if each value's sign were the toss of a coin.

    It holds for values of any size (Bentkus and Dzindzalieva, 2015), so a few wild ones prove nothing.
    """
    length = math.hypot(*values)
    if not length:
        return 1
    return _SIGNS_OVER_NORMAL * math.erfc(sum(values) / length / math.sqrt(2)) / 2


def chance_of_imbalance(more: int, fewer: int, tries: int) -> float:
    """Gives Fisher's one-sided chance of so uneven a split of failures between two equal arms."""
    failures = more + fewer
    splits = sum(
        math.comb(tries, own) * math.comb(tries, failures - own) for own in range(more, failures + 1)
    )
    return splits / math.comb(2 * tries, failures)
