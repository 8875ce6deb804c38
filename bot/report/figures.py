"""How numbers and names are written in a report."""

from ..judge.results import Change
from ..record import Revision

_AS_FACTOR_FROM = 2  # "6.5× slower" says more than "−85%"


def signed(pct: float) -> str:
    return f"{pct:+,.1f}".replace("-", "−")


def factor(pct: float) -> float:
    ratio = max(1 + pct / 100, 1e-9)
    return max(ratio, 1 / ratio)


def size_of(pct: float) -> str:
    """How large a change is, without its direction."""
    return f"{factor(pct):,.1f}×" if factor(pct) >= _AS_FACTOR_FROM else f"{abs(pct):.1f}%"


def change_of(pct: float, unit: str = "%") -> str:
    if factor(pct) >= _AS_FACTOR_FROM:
        return f"{size_of(pct)} {'faster' if pct > 0 else 'slower'}"
    return signed(pct) + unit


def interval(change: Change) -> str:
    return " to ".join(map(signed, change.interval_pct)) if change.interval_pct else ""


def amount(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.2f}" if value >= 1 else f"{value:.3g}"


def joules(value: float) -> str:
    scale, prefix = next((each for each in ((1, ""), (1e-3, "m")) if value >= each[0]), (1e-6, "µ"))
    return f"{value / scale:.4g} {prefix}J"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def revision_name(revision: Revision) -> str:
    name = revision.label if revision.modified or not revision.commit else revision.commit[:8]
    return " ".join(
        [
            name,
            *(f"{key}={value}" for key, value in (revision.build_environment | revision.environment).items()),
        ]
    )
