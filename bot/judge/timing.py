"""From a cell's samples to its change in speed. docs/verdicts.md explains the rule."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ..record import WORKING, Arm, CellRecord, Launch, Method, Side, SuiteRecord, lower_is_faster
from .outliers import judge_outliers, loses_on_average
from .results import MOVED, CellResult, CellVerdict, Change, CheckResult
from .statistics import Estimate, add, as_pct, estimate, trimmed_mean
from .untimed import why_untimed

_FEWEST_OVERWHELMING = 3  # launches
_NO_SPREAD = "one log a side: no spread"


@dataclass(frozen=True, slots=True)
class Effects:
    """A logarithm for each launch. The groups' centres add up to the log of head's speed over base's.

    Paired launches make one group, of ratios. Otherwise each arm has a group of its own.
    """

    groups: tuple[list[float], ...]
    means: list[float] = field(default_factory=list)  # of paired launches: the same, with no sample trimmed

    @property
    def launches(self) -> int:
        return min(len(group) for group in self.groups)

    def __add__(self, later: "Effects") -> "Effects":
        groups = tuple(old + new for old, new in zip(self.groups, later.groups, strict=True))
        return Effects(groups, self.means + later.means)

    def estimate(self, trim: float) -> Estimate:
        return add([estimate(group, trim) for group in self.groups])

    def contradict(self, centre: float, by_pct: float) -> bool:
        """Whether a paired launch lies that far on the other side of zero."""
        if len(self.groups) > 1:
            return False
        return any(effect * centre < 0 and abs(as_pct(effect)) > by_pct for effect in self.groups[0])

    def all_beyond(self, centre: float, by_pct: float) -> bool:
        """Whether every paired launch lies that far on the centre's side of zero."""
        if len(self.groups) > 1:
            return False
        return all(effect * centre > 0 and abs(as_pct(effect)) > by_pct for effect in self.groups[0])


def effects_of(launches: Sequence[Launch], suite: SuiteRecord) -> Effects:
    sign = 1 if lower_is_faster(suite.unit) else -1  # a time falls with speed, and a rate rises
    method = suite.method
    if method.design == "paired":
        usable = [launch for launch in launches if is_usable(launch)]
        typical = [sign * _log_ratio(launch, method) for launch in usable]
        return Effects(
            (typical,), [sign * math.log(_mean(launch.base) / _mean(launch.head)) for launch in usable]
        )
    base = [sign * level for level in _levels(launches, "base", method)]
    head = [-sign * level for level in _levels(launches, "head", method)]
    return Effects((base, head))


def is_usable(launch: Launch) -> bool:
    base, head = launch.base, launch.head
    return bool(base.samples and head.samples) and base.outcome in WORKING and head.outcome in WORKING


def log_level(samples: Sequence[float], method: Method) -> float:
    """Gives the logarithm of a launch's typical sample."""
    return trimmed_mean([math.log(sample) for sample in samples], method.round_trim)


def judge_change(
    effect: Estimate, effects: Effects, threshold: float, budget: float, method: Method
) -> Change:
    """Applies the rule. `budget` is the chance of a false flag that this change may take, over all looks."""
    alpha = budget / max(sum(look >= method.flag_from for look in method.looks), 1)
    typical = _judge_typical(effect, effects, threshold, alpha * (1 - method.outlier_share), method)
    typical = replace(typical, threshold_pct=threshold)
    return judge_outliers(typical, effects.means, alpha * method.outlier_share, method)


def _judge_typical(
    effect: Estimate, effects: Effects, threshold: float, alpha: float, method: Method
) -> Change:
    pct = as_pct(effect.centre)
    launches = effects.launches
    direction: CellVerdict = "faster" if pct > 0 else "slower"
    if method.design == "single":
        return Change(direction if abs(pct) >= threshold else "same", pct, None, launches, _NO_SPREAD)
    if launches < 2:
        return Change("inconclusive", pct, None, launches, "only one launch", worrying=True)

    low, high = _interval_pct(effect, method.printed_alpha)
    strict_low, strict_high = _interval_pct(effect, alpha)
    margin = threshold * method.significant_beyond
    significant = strict_low > margin or strict_high < -margin
    needed = _launches_for_a_flag(effect, effects, threshold, method)
    if abs(pct) > threshold and significant and launches >= needed:
        return Change(direction, pct, (low, high), launches)
    if -threshold < low and high < threshold and launches >= method.looks[0]:
        return Change("same", pct, (low, high), launches, f"within ±{threshold:g}%")

    visible = max(threshold, margin + pct - strict_low)
    if launches < method.flag_from:
        reason = f"stopped after {launches} launches; a change needs {method.flag_from}"
    elif significant and launches < needed:
        reason = f"stopped after {launches} launches, which disagree; a change then needs {needed}"
    elif visible < 99:
        reason = f"a slowdown of about {visible:.2g}% would have shown"
    else:
        reason = "far too noisy"
    worrying = low < -method.worrying_beyond * threshold or _estimate_worries(pct, threshold, method)
    return Change("inconclusive", pct, (low, high), launches, reason, worrying)


def verdict_by_interval(pct: float, interval: tuple[float, float] | None, threshold: float) -> CellVerdict:
    """The rule, as far as a figure without its launches allows."""
    low, high = interval or (-math.inf, math.inf)
    margin = threshold * Method().significant_beyond
    if abs(pct) > threshold and (low > margin or high < -margin):
        return "faster" if pct > 0 else "slower"
    return "same" if -threshold < low and high < threshold else "inconclusive"


def _launches_for_a_flag(effect: Estimate, effects: Effects, threshold: float, method: Method) -> int:
    if method.overwhelming_beyond and effects.all_beyond(
        effect.centre, threshold * method.overwhelming_beyond
    ):
        return min(_FEWEST_OVERWHELMING, method.flag_from)
    # A cell can have two speeds, by where its memory lands. Trimming would hide the rarer one.
    if effects.contradict(effect.centre, threshold * method.disagreeing_beyond):
        return method.usual_most
    return method.flag_from


def _estimate_worries(pct: float, threshold: float, method: Method) -> bool:
    return method.worrying_estimate is not None and pct < -method.worrying_estimate * threshold


def judge_cell(record: CellRecord, check: CheckResult, effects: Effects, suite: SuiteRecord) -> CellResult:
    """Gives a cell's change, which is all that scheduling needs; `add_figures` adds what a report shows."""
    if effects.launches and check.head in WORKING:
        effects = with_outliers_that_count(effects, record, suite.method)
        effect = effects.estimate(suite.method.trim)
        change = judge_change(effect, effects, record.threshold_pct, record.error_budget, suite.method)
        if record.untouched:
            change = _as_screened(change, effects, record, suite.method)
    else:
        change = replace(why_untimed(check), launches=len(record.launches))
    return CellResult(
        record.cell,
        change,
        record.threshold_pct,
        muted=record.muted,
        from_sweep=record.from_sweep,
        representative=record.representative,
        untouched=record.untouched,
        found=record.found,
        trace=record.trace,
    )


def with_outliers_that_count(effects: Effects, record: CellRecord, method: Method) -> Effects:
    """A shared machine can slow some samples of one build for minutes, so unchanged code gets more room."""
    least_loss = record.threshold_pct * method.untouched_outliers_beyond
    if record.untouched and not loses_on_average(effects.means, least_loss, method):
        return replace(effects, means=[])
    return effects


def looks_moved(typical_pct: float, effects: Effects, record: CellRecord, method: Method) -> bool:
    """Whether a screened cell is worth following up.

    If it runs no changed code, a gain must be larger than a loss, since missing it harms nobody.
    """
    threshold = record.threshold_pct
    most_gain = threshold * (method.worrying_beyond if record.untouched else 1)
    return not -threshold <= typical_pct <= most_gain or loses_on_average(effects.means, threshold, method)


def _as_screened(change: Change, effects: Effects, record: CellRecord, method: Method) -> Change:
    """Lets a cell that runs no changed code pass as soon as it does not look moved. That adds no flag."""
    if looks_moved(change.faster_pct or 0, effects, record, method) or change.verdict in MOVED:
        return change
    reason = "it runs no changed code, so it was only screened"
    return replace(change, verdict="same", reason=reason, worrying=False, screened=True)


def add_figures(result: CellResult, record: CellRecord, suite: SuiteRecord) -> None:
    """Adds each arm's typical time or rate, and the differences in how they set the cell up."""
    result.base = _typical(record.launches, "base", suite.method)
    if result.base and result.change.faster_pct is not None:
        # From the paired ratio, so that the two figures agree with the change printed beside them.
        speed = 1 + result.change.faster_pct / 100
        result.head = result.base / speed if lower_is_faster(suite.unit) else result.base * speed
    else:
        result.head = _typical(record.launches, "head", suite.method)
    if record.details:
        result.differences = differences(record.details.base, record.details.head)
        result.note = record.details.head.get("note", "")


def differences(base: dict[str, str], head: dict[str, str]) -> dict[str, tuple[str, str]]:
    """Gives base's and head's value of each key on which they differ."""
    both = {key: (base.get(key, "none"), head.get(key, "none")) for key in base | head}
    return {key: (old, new) for key, (old, new) in both.items() if old != new}


def judge_mean(cells: Sequence[tuple[CellResult, Effects]], suite: SuiteRecord) -> Change | None:
    """Judges the geometric mean of the cells, against a share of their threshold."""
    results = [result for result, _ in cells if result.counts_towards_mean]
    if not results:
        return None
    method = suite.method
    centre = sum(math.log1p((result.change.faster_pct or 0) / 100) for result in results) / len(results)
    if method.design == "single":
        return Change("inconclusive", as_pct(centre), reason=_NO_SPREAD)
    # The cells of one launch share its luck, so the interval comes from the means of whole launches.
    by_launch = _mean_of_each_launch([effects for result, effects in cells if result.counts_towards_mean])
    effect = replace(by_launch.estimate(method.trim), centre=centre)
    threshold = sum(result.threshold_pct for result in results) / len(results)
    if len(results) > 1:  # the mean of one cell is that cell
        threshold *= method.mean_threshold
    change = judge_change(effect, by_launch, round(threshold, 2), suite.error_budget, method)
    # A wide interval alone is for its cells to answer for.
    is_a_loss = change.interval_pct is not None and change.interval_pct[1] < 0
    worrying = is_a_loss and _estimate_worries(as_pct(centre), change.threshold_pct, method)
    return replace(change, worrying=change.verdict == "inconclusive" and worrying)


def _mean_of_each_launch(cells: Sequence[Effects]) -> Effects:
    """Averages over the cells, for as many launches as all of them have."""
    groups = []
    for group_of_each_cell in zip(*(effects.groups for effects in cells), strict=True):
        launches = zip(*group_of_each_cell, strict=False)
        groups.append([sum(launch) / len(launch) for launch in launches])
    return Effects(tuple(groups))


def _interval_pct(effect: Estimate, alpha: float) -> tuple[float, float]:
    low, high = effect.interval(alpha)
    return as_pct(low), as_pct(high)


def _mean(side: Side) -> float:
    return side.mean or sum(side.samples) / len(side.samples)


def _log_ratio(launch: Launch, method: Method) -> float:
    rounds = zip(launch.base.samples, launch.head.samples, strict=False)
    return log_level([base / head for base, head in rounds], method)


def _levels(launches: Sequence[Launch], arm: Arm, method: Method) -> list[float]:
    sides = [launch[arm] for launch in launches]
    return [log_level(side.samples, method) for side in sides if side.samples and side.outcome in WORKING]


def _typical(launches: Sequence[Launch], arm: Arm, method: Method) -> float | None:
    levels = _levels(launches, arm, method)
    return math.exp(trimmed_mean(levels, method.trim)) if levels else None
