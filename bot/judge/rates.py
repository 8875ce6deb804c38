"""A cell's arithmetic and traffic a second, and their share of the device's peaks."""

from ..record import ARMS, CellRecord, Pair
from ..record.traces import Peaks
from .results import CellResult, Rates

_NOTHING = Pair(0.0, 0.0)


def judge_rates(record: CellRecord, result: CellResult, peaks: Peaks | None) -> Rates | None:
    """`result` holds microseconds."""
    if not (record.work and result.base and result.head):
        return None
    seconds = Pair(result.base / 1e6, result.head / 1e6)
    flops = Pair(*(record.work[arm].flops / seconds[arm] for arm in ARMS))
    traffic = Pair(*(record.work[arm].bytes / seconds[arm] for arm in ARMS))
    tflops, gb_per_s = _in_units(flops, 1e12), _in_units(traffic, 1e9)
    if not peaks:
        return Rates(tflops, gb_per_s)

    fits_in_cache = None
    if peaks.cache_bytes and record.work.head.bytes:
        rotates = record.details is not None and record.details.head.get("cache") == "cold"
        fits_in_cache = record.work.head.bytes <= peaks.cache_bytes and not rotates
    arithmetic = _in_units(flops, peaks.flops_per_s / 100) or _NOTHING
    memory = _NOTHING if fits_in_cache else _in_units(traffic, peaks.bytes_per_s / 100) or _NOTHING
    if arithmetic == _NOTHING and memory == _NOTHING:
        return Rates(tflops, gb_per_s, fits_in_cache=fits_in_cache)
    shares = Pair(*(max(arithmetic[arm], memory[arm]) for arm in ARMS))
    is_memory = memory.head > arithmetic.head
    return Rates(tflops, gb_per_s, shares, "memory" if is_memory else "arithmetic", fits_in_cache)


def _in_units(rates: Pair[float], unit: float) -> Pair[float] | None:
    return Pair(rates.base / unit, rates.head / unit) if unit > 1 and rates.base and rates.head else None
