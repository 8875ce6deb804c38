"""Tells a change of machine, driver or compiler from a change of code, by the anchor's own times."""

import math
from dataclasses import dataclass

import numpy as np

from ..history.readings import Reading, Readings
from ..history.timeline import Array, Timeline
from ..judge.results import RunnerResult
from ..judge.statistics import as_pct
from ..judge.timing import differences
from ..record import lower_is_faster
from .change_points import ALONE, noise_of

_REFERENCE_NIGHTS, _FEWEST_REFERENCE_NIGHTS = 10, 3
_NIGHTS_AFTER_A_CHANGE, _NIGHTS_WITHOUT_ONE = 2, 3  # a machine can be disturbed for a whole night
_SIGMAS_AFTER_A_CHANGE, _SIGMAS = 3, 6  # changes are rare, so they give few chances of a false alarm
_OF_DEVICE = "device"


@dataclass(frozen=True)
class Shift:
    night: int  # the first slow one
    readings: Readings


def describe(runner: RunnerResult, before: dict[str, str]) -> dict[str, str]:
    """Gives the facts of the machine. Those of its device are kept from `before` if no probe ran."""
    machine = runner.parts[0].machine
    facts = {"system": machine.system, "cpu": machine.cpu, "build steps": "; ".join(machine.build_steps)}
    facts |= machine.toolchain | {f"${name}": value for name, value in machine.environment.items()}
    for process in (suite.processes.base for suite in runner.suites if suite.processes):
        if process.device:
            details = {f"{_OF_DEVICE} {name}": value for name, value in process.details.items()}
            return facts | {_OF_DEVICE: process.device} | details
    return facts | {name: value for name, value in before.items() if name.startswith(_OF_DEVICE)}


def changes(before: dict[str, str], after: dict[str, str]) -> list[str]:
    return [f"{name}: {old} → {new}" for name, (old, new) in differences(before, after).items() if before]


def anchor_speeds(timeline: Timeline) -> Array:
    """Gives the anchor's own log speeds; NaN for the nights of an earlier anchor."""
    signs = np.array([-1 if lower_is_faster(unit) else 1 for *_, unit in timeline.keys])
    speeds: Array = np.log(timeline.figures("anchor")) * signs
    speeds[: timeline.since_anchor()] = np.nan
    return speeds


def anchor_reading(unit: str, before: float, now: float, threshold: float) -> Reading:
    pct = as_pct(math.log(before / now if lower_is_faster(unit) else now / before))
    return Reading("slower" if pct < -threshold else "same", True, pct, None, before, now, unit, threshold)


def slowdown(timeline: Timeline, floors: list[int]) -> Shift | None:
    """Finds the cells on which the anchor has been slower for several nights running.

    No paired run can confirm this, since the old environment is gone; the later nights stand in for one.
    """
    speeds, times = anchor_speeds(timeline), timeline.figures("anchor")
    timed = np.flatnonzero(~np.isnan(speeds).all(axis=1))
    speeds[np.arange(len(speeds))[:, None] < np.array(floors)] = np.nan
    thresholds, subjects = timeline.figures("threshold_pct")[-1], list(timeline.columns)
    for count in (_NIGHTS_AFTER_A_CHANGE, _NIGHTS_WITHOUT_ONE):
        earlier, recent = timed[:-count][-_REFERENCE_NIGHTS:], timed[-count:]
        if len(earlier) < _FEWEST_REFERENCE_NIGHTS:
            continue
        changed = timeline.nights[earlier[-1]].environment != timeline.nights[recent[0]].environment
        if count == _NIGHTS_AFTER_A_CHANGE and not changed:
            continue
        readings = {}
        sigmas = _SIGMAS_AFTER_A_CHANGE if changed else _SIGMAS
        for column in _slow_columns(speeds[earlier], speeds[recent], thresholds / 100, sigmas):
            *_, unit = timeline.keys[column]
            before, now = float(np.nanmedian(times[earlier, column])), float(times[-1, column])
            readings[subjects[column]] = anchor_reading(unit, before, now, float(thresholds[column]))
        if readings:
            return Shift(int(recent[0]), readings)
    return None


def _slow_columns(earlier: Array, recent: Array, thresholds: Array, sigmas: float) -> list[int]:
    usable = np.flatnonzero(np.sum(~np.isnan(earlier), axis=0) >= _FEWEST_REFERENCE_NIGHTS)
    if not len(usable):
        return []
    losses = np.nanmedian(earlier[:, usable], axis=0) - recent[:, usable].max(axis=0)
    if not np.any(losses > ALONE * thresholds[usable]):
        return []
    noise = np.array([noise_of(values[~np.isnan(values)]) for values in earlier[:, usable].T])
    # A few nights can make one cell look far steadier than it is.
    needed = np.maximum(ALONE * thresholds[usable], sigmas * np.maximum(noise, np.median(noise)))
    return [int(column) for column in usable[losses > needed]]
