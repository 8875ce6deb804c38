"""How numbers and names are written in a report."""

from collections.abc import Sequence

from ..record import Revision

_AS_FACTOR_FROM = 2  # "6.5× slower" says more than "−85%"


def signed(pct: float) -> str:
    return f"{pct:+,.1f}".replace("-", "−")


def factor(pct: float) -> float:
    """Gives how many times faster or slower a change is; always at least 1."""
    ratio = max(1 + pct / 100, 1e-9)
    return max(ratio, 1 / ratio)


def size_of(pct: float) -> str:
    """Writes how large a change is, without its direction."""
    if factor(pct) >= _AS_FACTOR_FROM:
        return f"{factor(pct):,.1f}×"
    return f"{abs(pct):.1f}%"


def change_of(pct: float, unit: str = "%") -> str:
    if factor(pct) >= _AS_FACTOR_FROM:
        return f"{size_of(pct)} {'faster' if pct > 0 else 'slower'}"
    return signed(pct) + unit


def interval(ends_pct: Sequence[float] | None) -> str:
    return " to ".join(signed(end) for end in ends_pct or ())


def amount(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.2f}" if value >= 1 else f"{value:.3g}"


def joules(value: float) -> str:
    if value >= 1:
        return f"{value:.4g} J"
    if value >= 1e-3:
        return f"{value / 1e-3:.4g} mJ"
    return f"{value / 1e-6:.4g} µJ"


def mebibytes(count: float) -> str:
    return f"{count / 2**20:,.0f} MiB"


def seconds(value: float) -> str:
    return f"{value:,.1f} s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(names: Sequence[str], most: int, total: int = 0) -> str:
    """Writes "a, b and 3 more". `total` is for a list that has been cut already."""
    shown = names[:most]
    more = max(total, len(names)) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more else "")


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[:most] + "…"


def revision_name(revision: Revision) -> str:
    name = revision.label if revision.modified or not revision.commit else revision.commit[:8]
    variables = revision.build_environment | revision.environment
    settings = [f"{key}={value}" for key, value in variables.items()]
    return " ".join([name, *(each for each in settings if f" {each} " not in f" {name} ")])


def unit(name: str) -> str:
    return "µs" if name == "us" else name
