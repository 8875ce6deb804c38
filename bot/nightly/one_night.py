"""One night on one runner: measure, look into what moved, and then record it."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..bisect.comparer import Comparer, Comparison
from ..errors import InputError
from ..history import store
from ..history.night import Night, Regression
from ..history.readings import Readings, having
from ..history.timeline import History, Timeline, read_history
from ..judge.results import Verdict
from ..judge.statistics import as_pct
from ..record import Revision
from . import environment
from .environment_regressions import follow_environment
from .investigation import investigate
from .measurement import measure_night


@dataclass(frozen=True)
class NightResult:
    night: Night
    history: History  # with the regressions as they stand after this night
    main: Comparison  # against the last commit measured, or else the anchor
    new: list[Regression]
    unconfirmed: Readings  # slower than the last commit, but not enough for one night to tell
    anchor_pct: float | None  # its speed over its last night's, for the median cell


def run_night(comparer: Comparer, head_name: str, folder: Path) -> NightResult:
    """Computes a night, then adds it to the history. So a night that is killed counts as skipped."""
    head = comparer.repository.resolve(head_name)
    _require_writable(folder)
    result = _compute(comparer, head, read_history(folder, comparer.job.runner.name))
    _record(result.night, comparer, folder)
    return result


def _require_writable(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"--history: cannot write to {folder}: {error.strerror}") from error


def _compute(comparer: Comparer, head: Revision, history: History) -> NightResult:
    measurement = measure_night(comparer, head, history)
    timeline = history.timelines[measurement.night.runner]
    timeline.add(measurement.night)  # the search for change points needs tonight's figures
    conclusions = investigate(comparer, measurement, history)
    regressions = follow_environment(comparer, history, conclusions.regressions)
    changed = [found for name, found in regressions.items() if found != history.regressions.get(name)]
    new = [found for found in changed if found.id not in history.regressions]
    night = replace(
        measurement.night,
        verdict=_verdict(measurement.night.verdict, new),
        regressions=changed,
        dismissed=conclusions.dismissed,
    )
    explained = {subject for found in regressions.values() if not found.recovered for subject in found.latest}
    slower = having(measurement.steps, "slower")
    return NightResult(
        night=night,
        history=replace(history, regressions=regressions),
        main=measurement.main,
        new=new,
        unconfirmed={subject: reading for subject, reading in slower.items() if subject not in explained},
        anchor_pct=_anchor_pct(timeline),
    )


def _record(night: Night, comparer: Comparer, folder: Path) -> None:
    """Writes the night and its runs to the history, and beside the report to be carried to another copy."""
    runs = [store.add_run(folder, comparison.run, night.created) for comparison in comparer.made]
    for name in (*runs, store.add_night(folder, replace(night, runs=runs))):
        store.copy_if_new(folder / name, comparer.out / "records")


def _verdict(of_measuring: Verdict, new: Sequence[Regression]) -> Verdict:
    """Gives the night's verdict. A regression counts on the night that finds it, and not again."""
    if of_measuring == "broken" or any(regression.kind == "broken" for regression in new):
        return "broken"
    return "slower" if new else of_measuring


def _anchor_pct(timeline: Timeline) -> float | None:
    speeds = environment.anchor_speeds(timeline)
    earlier_nights = np.flatnonzero(~np.isnan(speeds[:-1]).all(axis=1))
    if not len(earlier_nights):
        return None
    gains = speeds[-1] - speeds[earlier_nights[-1]]
    return None if np.isnan(gains).all() else as_pct(float(np.nanmedian(gains)))
