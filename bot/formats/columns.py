"""What a table's column holds, by its name, and the numbers in it."""

import functools
import re
from dataclasses import dataclass

from .log import measurement

MICROSECONDS = {"ns": 1e-3, "us": 1.0, "ms": 1e3, "s": 1e6}
_TIME_WORDS = {
    "ns": r"ns|nsec|nanoseconds?",
    "us": r"us|µs|μs|usec|microseconds?",
    "ms": r"ms|msec|milliseconds?",
    "s": r"(?<=[ (\[])s(?=[)\]]|$)|secs?|seconds?",
}
_SPANS = "|".join(
    [*(_TIME_WORDS[unit] for unit in ("ns", "us", "ms")), "s|sec|second|min|minute|h|hour|cycle|clk"]
)
_PER_TIME = rf"( ?/ ?| per )(\d+k? )?({_SPANS})s?"
# A name cannot always hold a slash, so `tok_s` is a rate and `wall_s` a time. Other words tell nothing.
_BARE_SECONDS = re.compile(r"([a-z]+) (s|secs?)$", re.IGNORECASE)
_COUNTED = re.compile(r"tk|tok|toks|tokens|it|img|req|op|[kmgt]i?b|[kmgt]?flop|\w{2,}[^s]s", re.IGNORECASE)
_TIMED = re.compile(
    r"time|latency|duration|elapsed|runtime|mean|median|avg|average|total|wall|real|cpu|gpu|in|pp|tg",
    re.IGNORECASE,
)
_PREFIXED = re.compile(r"(?i:([kmgtp]?)(i?))(B|b|(?i:flop|op))(?i:s|ps|/s)")
_TOKENS = re.compile(
    r"(?<![a-z])(t|tk|tok|toks|tokens?)( ?/ ?| per )s(ec(ond)?)?(?![a-z])|\btps\b", re.IGNORECASE
)
_RATE = re.compile(
    rf"[a-z]+{_PER_TIME}(?![a-z])"
    r"|(?<![a-z])([kmgtp](fl)?ops|flops|[kmgt]i?bps|qps|fps|ops)(?![a-z])",
    re.IGNORECASE,
)
_COST = re.compile(r"\b(time|latency|duration|elapsed|runtime|cycles)\b", re.IGNORECASE)
_SPEED = re.compile(r"\b(throughput|bandwidth|speed)\b", re.IGNORECASE)
_DERIVED = re.compile(
    r"%|±|Δ|\b(speed ?up|ratio|diff\w*|delta|change|gain|improvement|vs|pct|percent\w*|noise|std\w*|sd|var"
    r"|variance|err|error|iqr|outliers|min|max)\b",
    re.IGNORECASE,
)
_BOOKKEEPING = re.compile(
    r"\b(iter\w*|rounds|runs|reps|samples|calls|date|timestamp|commit)\b", re.IGNORECASE
)
_NUMBER = re.compile(
    r"(?P<number>[1-9]\d{0,2}(?:[, ]\d{3})+(?:\.\d+)?|\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)"
    r"(?: ?(?P<unit>[a-zµμ/]{1,12}))?(?:\s*(?:±|\+/?-|\().*)?",
    re.IGNORECASE,
)
_EMPHASIS = re.compile(r"[*`]|[\u2190-\u2bff\ufe0f\U0001f300-\U0001faff ]+$")  # with arrows and emoji
_MOST_UNIT_LENGTH = 20


@dataclass(frozen=True)
class Measure:
    unit: str  # as a record has it
    scale: float = 1


COST, RATE = Measure("cost"), Measure("rate")  # with no unit: lower is faster, or higher is


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|_", " ", name)


def measure_in(name: str) -> Measure | None:
    """Gives what a column's name or a value's suffix says of its unit."""
    words = _words(name)
    if (bare := _BARE_SECONDS.search(words)) and bare[1].lower() != "per" and not _TIMED.fullmatch(bare[1]):
        is_a_rate = _COUNTED.fullmatch(bare[1]) and not _COST.search(words)
        words = words[: bare.end(1)] + ("/s" if is_a_rate else " (s)" if _COST.search(words) else "")
    if _TOKENS.search(words):
        return Measure("t/s")
    if rate := _RATE.search(words):
        return Measure(rate[0][:_MOST_UNIT_LENGTH])
    for unit, pattern in _TIME_WORDS.items():
        if re.search(rf"(?<![a-zµμ])({pattern})(?![a-z])", words, re.IGNORECASE):
            return Measure("us", MICROSECONDS[unit])
    return COST if _COST.search(words) else RATE if _SPEED.search(words) else None


@functools.lru_cache(256)
def magnitude_of(unit: str) -> tuple[str, float]:
    """Gives a unit without its prefix, and the prefix's factor."""
    found = _PREFIXED.fullmatch(unit)
    if not found or not found[1]:
        return unit, 1
    prefix, binary, counted = found.groups()
    is_bits = counted == "b" and prefix.isupper()
    step = 1024 if binary else 1000
    power = 1 + "kmgtp".index(prefix.lower())
    return "bit" if is_bits else counted.lower(), step**power


def without_unit(name: str) -> str:
    bare = _RATE.sub("", _TOKENS.sub("", name))
    bare = re.sub(rf"(?<![a-zµμ])({'|'.join(_TIME_WORDS.values())})(?![a-z])", "", bare, flags=re.IGNORECASE)
    return " ".join(re.sub(r"[()\[\]]", " ", bare).split()).strip("_")


def is_derived(name: str) -> bool:
    """Whether the column holds a spread, or a comparison of other columns."""
    return bool(_DERIVED.search(_words(name)))


def is_a_result(name: str) -> bool:
    """Whether the column may differ between two runs of one case."""
    return is_derived(name) or bool(measure_in(name) or _BOOKKEEPING.search(_words(name)))


def figure_in(text: str) -> tuple[float, Measure | None] | None:
    """Reads a value such as `1,500.0 ± 0.4` or `12 ms`. Gives none if it is not a plausible figure."""
    found = _NUMBER.fullmatch(_EMPHASIS.sub("", text).strip())
    if not found:
        return None
    number, suffix = found["number"], found["unit"]
    has_thousands = re.fullmatch(r"[1-9]\d{0,2}([, ]\d{3})+(\.\d+)?", number)
    value = measurement(re.sub("[, ]", "", number) if has_thousands else number)
    own = measure_in(f"({suffix})") if suffix else None
    return (value, own) if value and (own or not suffix) else None


def as_key(text: str) -> str:
    """pandas prints the size 4096 as `4096.0` or `4.096000e+03`."""
    if re.fullmatch(r"\d{1,15}\.0+|\d\.\d+e\+(0\d|1[0-4])", text) and float(text).is_integer():
        return str(int(float(text)))
    return text
