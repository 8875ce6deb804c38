"""From a cell's samples to its change in speed. docs/verdicts.md explains the rule."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..record import ARMS, WORKING, Arm, CellRecord, Launch, Method, SuiteRecord
from .results import CellResult, CellVerdict, Change, CheckResult
from .statistics import Estimate, add, estimate, trimmed_mean

PRINTED_ALPHA = 0.05
ROUND_TRIM = 0.25  # within a launch, interruptions are common and large
_WORRY_THRESHOLDS = 3
_LARGEST_LOG = 40  # keeps exp() finite for the interval of two wild launches


@dataclass(frozen=True, slots=True)
class Effects:
    """Logarithms, one a launch. The groups' centres add up to the log of head's speed over base's."""

    groups: tuple[list[float], ...]

    @property
    def launches(self) -> int:
        return min(map(len, self.groups))

    def __add__(self, later: "Effects") -> "Effects":
        return Effects(tuple(map(list.__add__, self.groups, later.groups)))

    def estimate(self, trim: float) -> Estimate:
        return add([estimate(group, trim) for group in self.groups])

    def contradict(self, centre: float, by_pct: float) -> bool:
        """Whether a paired launch lies that far on the other side of zero."""
        others = (each for each in self.groups[0] if each * centre < 0)
        return len(self.groups) == 1 and any(abs(as_pct(each)) > by_pct for each in others)


def effects_of(launches: Sequence[Launch], suite: SuiteRecord) -> Effects:
    sign = 1 if suite.unit == "us" else -1
    if suite.method.design != "paired":
        base, head = (_levels(launches, arm) for arm in ARMS)
        return Effects(([sign * level for level in base], [-sign * level for level in head]))
    return Effects(([sign * _log_ratio(launch) for launch in launches if is_usable(launch)],))


def is_usable(launch: Launch) -> bool:
    base, head = launch.base, launch.head
    return bool(base.samples and head.samples) and base.outcome in WORKING and head.outcome in WORKING


def _log_ratio(launch: Launch) -> float:
    ratios = map(operator.truediv, launch.base.samples, launch.head.samples)
    return trimmed_mean(list(map(math.log, ratios)), ROUND_TRIM)


def _levels(launches: Sequence[Launch], arm: Arm) -> list[float]:
    sides = (launch[arm] for launch in launches)
    return [
        trimmed_mean(list(map(math.log, side.samples)), ROUND_TRIM)
        for side in sides
        if side.samples and side.outcome in WORKING
    ]


def as_pct(log_ratio: float) -> float:
    return math.expm1(max(min(log_ratio, _LARGEST_LOG), -_LARGEST_LOG / 2)) * 100


def judge_change(
    effect: Estimate, effects: Effects, threshold: float, budget: float, method: Method
) -> Change:
    pct, launches = as_pct(effect.centre), effects.launches
    way: CellVerdict = "faster" if pct > 0 else "slower"
    if method.design == "single":
        return Change(
            way if abs(pct) >= threshold else "same", pct, None, launches, "one log a side: no spread"
        )
    if launches < 2:
        return Change("inconclusive", pct, None, launches, "only one launch", worrying=True)
    low, high = map(as_pct, effect.interval(PRINTED_ALPHA))
    looks = max(sum(look >= method.flag_from for look in method.looks), 1)
    strict_low, strict_high = map(as_pct, effect.interval(budget / looks))
    significant = strict_low > threshold / 2 or strict_high < -threshold / 2
    # Where memory placement tosses a coin, trimming can hide the few launches that fell the other way.
    needed = method.usual_most if effects.contradict(effect.centre, threshold / 2) else method.flag_from
    if abs(pct) > threshold and significant and launches >= needed:
        return Change(way, pct, (low, high), launches)
    if -threshold < low and high < threshold and launches >= method.looks[0]:
        return Change("same", pct, (low, high), launches, f"within ±{threshold:g}%")
    visible = max(threshold, threshold / 2 + pct - strict_low)
    reason = f"a slowdown of about {visible:.2g}% would have shown" if visible < 99 else "far too noisy"
    if launches < method.flag_from:
        reason = f"stopped after {launches} launches; a change needs {method.flag_from}"
    elif significant and launches < needed:
        reason = f"stopped after {launches} launches, which disagree; a change then needs {needed}"
    return Change("inconclusive", pct, (low, high), launches, reason, low < -_WORRY_THRESHOLDS * threshold)


def judge_cell(record: CellRecord, check: CheckResult, effects: Effects, suite: SuiteRecord) -> CellResult:
    """All that scheduling needs; `add_figures` gives a report the rest."""
    if effects.launches and check.head in WORKING:
        effect = effects.estimate(suite.method.trim)
        change = judge_change(effect, effects, record.threshold_pct, record.error_budget, suite.method)
    else:
        change = replace(_untimed(check), launches=len(record.launches))
    return CellResult(
        record.cell,
        change,
        record.threshold_pct,
        muted=record.muted,
        from_sweep=record.from_sweep,
        representative=record.representative,
    )


def add_figures(result: CellResult, record: CellRecord, suite: SuiteRecord) -> None:
    result.base = _typical(record.launches, "base", suite.method)
    if result.base and result.change.faster_pct is not None:
        # From the paired ratio, so that the two figures agree with the change printed beside them.
        speed = 1 + result.change.faster_pct / 100
        result.head = result.base / speed if suite.unit == "us" else result.base * speed
    else:
        result.head = _typical(record.launches, "head", suite.method)
    result.differences = differences(record.details.base, record.details.head) if record.details else {}


def _typical(launches: Sequence[Launch], arm: Arm, method: Method) -> float | None:
    levels = _levels(launches, arm)
    return math.exp(trimmed_mean(levels, method.trim)) if levels else None


def differences(base: dict[str, str], head: dict[str, str]) -> dict[str, tuple[str, str]]:
    both = {key: (base.get(key, "none"), head.get(key, "none")) for key in base | head}
    return {key: values for key, values in both.items() if values[0] != values[1]}


def _untimed(check: CheckResult) -> Change:
    """Why the arms cannot be compared."""
    missing = ("unsupported", "absent")
    if check.base in missing and check.head not in (*missing, "refused"):
        return Change("added", reason="only head has it")
    if check.base in WORKING and check.head in missing:
        return Change("removed", reason=check.detail or "only base has it")
    if check.base == check.head == "absent":
        return Change("unmeasured", reason="not reached", worrying=True)
    if check.base in missing and check.head in missing:
        return Change("unmeasured", reason=f"neither arm supports it: {check.detail}")
    words = {"fail": "is wrong", "crash": "crashes", "timeout": "hangs", "refused": "could not run it"}
    failing = [
        f"{arm} {words[outcome]}"
        for arm, outcome in (("base", check.base), ("head", check.head))
        if outcome in words
    ]
    reason = ": ".join(filter(None, [" and ".join(failing) or "no samples", check.detail]))
    outcomes = {check.base, check.head}
    return Change(
        "unmeasured", reason=reason, worrying="refused" in outcomes and not outcomes.isdisjoint(WORKING)
    )


def judge_mean(cells: Sequence[tuple[CellResult, Effects]], suite: SuiteRecord) -> Change | None:
    """The geometric mean, at half the threshold. Cells of one launch share its luck, so the
    interval comes from the means of whole launches."""
    counted = [(result, effects) for result, effects in cells if result.counts_towards_mean]
    if not counted:
        return None
    groups = zip(*(effects.groups for _, effects in counted), strict=True)
    by_launch = Effects(
        tuple([sum(launch) / len(launch) for launch in zip(*group, strict=False)] for group in groups)
    )
    centre = sum(math.log1p((result.change.faster_pct or 0) / 100) for result, _ in counted) / len(counted)
    if suite.method.design == "single":
        return Change("inconclusive", as_pct(centre), reason="one log a side: no spread")
    effect = replace(by_launch.estimate(suite.method.trim), centre=centre)
    # The mean of one cell is that cell, and a looser threshold for some cells loosens the mean too.
    threshold = sum(result.threshold_pct for result, _ in counted) / len(counted) / min(len(counted), 2)
    change = judge_change(effect, by_launch, round(threshold, 2), suite.error_budget, suite.method)
    return replace(change, worrying=False)
