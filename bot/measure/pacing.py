"""Decides how many executions make a sample, and how many samples a launch takes of a cell."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

SAMPLE_NS = 1e6
_MOST_ROUNDS = 20
_ROUNDS_TO_JUDGE_NOISE = 4
BRIEF_ROUNDS = (2, 4, 6, 8)
_LOOKS_ALIKE = 0.01  # of two arms' times
_QUIET = 0.004  # a standard error below this is small beside the spread between launches
_SLOW_ARM_SAMPLE_NS = 20e6  # when the arms differ widely, the slower one sets the pace
_CELL_NS = 0.2e9  # of one arm in one launch; a slow cell gets fewer rounds
_TICKS_A_SAMPLE = 200  # with fewer, a coarse timer's rounding passes for a difference
_LONGEST_SAMPLE_NS = 0.25e9
_SWITCH_MATTERS_BELOW_NS = 10e6
_GROWTH_STEP = 4  # of the count, from one reading to the next
_CLEAR_GROWTH = 2  # of the time
_STEADY_NS = 30e6  # an interruption does not double a reading of this length
_TOO_SLOW_TO_REPEAT_NS = 1e9
_MOST_BATCHES_IN_COMMON = 4
MAX_EXECUTIONS = 10**8


@dataclass(frozen=True)
class Speed:
    ns: float  # of one execution; 0 if the probe's timer never moved
    tick_ns: float


@dataclass(frozen=True)
class Pace:
    executions: int
    most_rounds: int
    throwaway: int  # executions before each sample, since the first after a switch of process is slow
    is_brief: bool = False


def find_speed(time: Callable[[int], float], batch: int) -> Speed:
    """Times ever more executions until a reading is long enough, which also warms the cell up.

    `time` gives the nanoseconds of so many executions.
    """
    time(batch)
    count, ns = batch, time(batch)
    readings = [(count, ns)]
    while ns < SAMPLE_NS / 2 and count < MAX_EXECUTIONS:
        count *= min(math.ceil(SAMPLE_NS / ns), 100) if ns else 10
        ns = time(count)
        readings.append((count, ns))
    if ns < _SWITCH_MATTERS_BELOW_NS * 3:
        readings.append((count, time(count)))
        if _common_tick(readings) * _TICKS_A_SAMPLE > SAMPLE_NS:  # or the readings agree by chance
            readings += [(count * factor, time(count * factor)) for factor in (2, 3)]
    rates = [ns / count for count, ns in readings]
    latest = [rate for rate in rates if rate][-3:]
    # Readings in exact proportion to their counts share a divisor without any rounding.
    tick_ns = 1 if len(set(rates)) == 1 else _common_tick(readings)
    return Speed(min(latest, default=0), tick_ns)


def grows_with_count(time: Callable[[int], float], batch: int, speed: Speed) -> bool:
    """Whether more executions take longer. It asks for ever more, so that no fixed overhead hides that."""
    if batch == 1 and speed.ns > _TOO_SLOW_TO_REPEAT_NS:
        return True  # its samples are single executions, which even such a probe times rightly
    a_sample = min(SAMPLE_NS / speed.ns, MAX_EXECUTIONS / _GROWTH_STEP**3)
    count = max(int(a_sample / _GROWTH_STEP / batch), 1) * batch
    first = _steady_reading(time, count)
    while count < MAX_EXECUTIONS:
        count *= _GROWTH_STEP
        if _steady_reading(time, count) > first * _CLEAR_GROWTH:
            return True
    return False


def _steady_reading(time: Callable[[int], float], count: int) -> float:
    ns = time(count)
    return ns if ns > _STEADY_NS else statistics.median([ns, time(count), time(count)])


def common_batch(batches: Sequence[int]) -> int:
    """A count that is whole batches for every arm, or the largest batch if that would take too long."""
    largest = max(batches, default=1)
    multiple = math.lcm(*batches)
    return multiple if multiple <= largest * _MOST_BATCHES_IN_COMMON else largest


def _common_tick(readings: Sequence[tuple[int, float]]) -> int:
    return math.gcd(*(round(ns) for _, ns in readings))


def choose_pace(speeds: Sequence[Speed], batch: int) -> Pace:
    """Gives one pace for all arms, so that what a request itself costs weighs the same in each."""
    fastest = min(speed.ns for speed in speeds)
    slowest = max(speed.ns for speed in speeds)
    coarsest_tick = max(speed.tick_ns for speed in speeds)
    for_length = min(SAMPLE_NS / fastest, _SLOW_ARM_SAMPLE_NS / slowest)
    for_timer = min(coarsest_tick * _TICKS_A_SAMPLE, _LONGEST_SAMPLE_NS) / slowest
    wanted = min(max(for_length, for_timer), MAX_EXECUTIONS)
    executions = max(round(wanted / batch), 1) * batch
    pairs_of_rounds = max(int(_CELL_NS / (executions * slowest)) // 2, 1)
    throwaway = batch if batch * slowest < _SWITCH_MATTERS_BELOW_NS else 0
    return Pace(executions, min(2 * pairs_of_rounds, _MOST_ROUNDS), throwaway)


def brief_pace(batch_ns: float, batch: int) -> Pace:
    """For the first launch of a cell that is only screened, on a probe whose timer is known to be fine."""
    executions = max(round(SAMPLE_NS / batch_ns), 1) * batch
    throwaway = batch if batch_ns < _SWITCH_MATTERS_BELOW_NS else 0
    return Pace(executions, BRIEF_ROUNDS[-1], throwaway, is_brief=True)


def has_enough_rounds(base: Sequence[float], other: Sequence[float], pace: Pace) -> bool:
    return is_alike_at_a_glance(base, other) if pace.is_brief else is_precise(base, other)


def is_alike_at_a_glance(base: Sequence[float], other: Sequence[float]) -> bool:
    """For screening, which flags nothing. A few more rounds cost far less than a further launch."""
    ratios = [math.log(first / second) for first, second in zip(base, other, strict=True)]
    if len(ratios) < BRIEF_ROUNDS[0]:
        return False
    if len(ratios) < _ROUNDS_TO_JUDGE_NOISE:
        return max(map(abs, ratios)) < _LOOKS_ALIKE
    return abs(statistics.median(ratios)) < _LOOKS_ALIKE


def is_precise(base: Sequence[float], other: Sequence[float]) -> bool:
    """Whether more rounds would add little. It looks at the spread alone, never at the effect."""
    ratios = [math.log(first / second) for first, second in zip(base, other, strict=True)]
    if len(ratios) < _ROUNDS_TO_JUDGE_NOISE:
        return False
    centre = statistics.median(ratios)
    deviations = sorted(abs(ratio - centre) for ratio in ratios)
    spread = deviations[len(ratios) * 3 // 4 - 1]  # the trimmed mean drops the worst quarter, too
    return spread / math.sqrt(len(ratios)) < _QUIET
