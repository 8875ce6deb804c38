"""Each suite as it was last measured on a runner, judged from that night's stored runs."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from ..errors import InputError
from ..history import store
from ..history.night import Night
from ..history.timeline import History, Timeline
from ..judge.timing import verdict_by_interval
from ..judge.verdict import judge
from ..record import Cell, lower_is_faster
from ..report.shapes import Shape, Status, SuiteShapes, shapes_of

Against = Literal["drift", "step"]  # the anchor, or the last commit measured
_NIGHTS_REMEMBERED = 14  # that measured something; a suite that none of them has is gone from the config


@dataclass(frozen=True)
class Latest:
    night: Night
    against: dict[Against, SuiteShapes]


def latest_suites(history: History, runner: str, folder: Path) -> dict[str, Latest]:
    """A run that cannot be read is added to the history's damaged files."""
    timeline = history.timelines[runner]
    found: dict[str, Latest] = {}
    nights_seen = 0
    for index in reversed(range(len(timeline.nights))):
        night = timeline.nights[index]
        names = timeline.suites_with_figures(index) | set(night.measured_suites or ())
        if names - found.keys() or not nights_seen:
            suites = _from_figures(timeline, index) | _from_runs(night, folder, history.damaged)
            found = {name: Latest(night, views) for name, views in suites.items()} | found
        nights_seen += bool(names)
        if nights_seen == _NIGHTS_REMEMBERED:
            break
    for latest in found.values():
        for suite in latest.against.values():
            _mark_known_faults(suite, runner, history)
    return found


def _from_runs(night: Night, folder: Path, damaged: list[str]) -> dict[str, dict[Against, SuiteShapes]]:
    """The night's own comparisons come first among its runs. Later ones only confirm and bisect."""
    suites: dict[str, dict[Against, SuiteShapes]] = {}
    bases = {night.anchor, night.previous, *night.previous_by_suite.values()} - {None}
    for name in night.runs[: len(bases)]:
        try:
            run = store.read_run(folder.joinpath(*Path(name).parts[-3:]))
        except InputError as error:
            damaged.append(str(error))
            continue
        for suite in judge(run).suites if run.head.commit == night.commit else ():
            wanted: dict[Against, str | None] = {
                "drift": night.anchor,
                "step": night.previous_for(suite.name),
            }
            for against in (
                against for against in wanted if wanted[against] == run.base.commit and suite.checks
            ):
                suites.setdefault(suite.name, {}).setdefault(against, shapes_of(suite))
    for views in suites.values():
        only_checks = "step" in views and all(shape.faster_pct is None for shape in views["step"].shapes)
        if only_checks:  # such a suite is not run against the anchor
            views.setdefault("drift", views["step"])
    return suites


def _from_figures(timeline: Timeline, index: int) -> dict[str, dict[Against, SuiteShapes]]:
    """For a night whose runs are lost."""
    suites: dict[str, dict[Against, SuiteShapes]] = {}
    sides: tuple[Against, ...] = ("drift", "step")
    for subject, figures in timeline.figures_of(index).items():
        unit = timeline.keys[timeline.columns[subject]][3] or "us"
        for against in (side for side in sides if not math.isnan(figures[f"{side}_pct"])):
            empty = SuiteShapes(subject.suite, [], unit=unit, threshold_pct=figures["threshold_pct"])
            suite = suites.setdefault(subject.suite, {}).setdefault(against, empty)
            shape = _shape(subject.cell or Cell("geometric mean", {}), figures, against, unit)
            if subject.cell:
                suite.shapes.append(shape)
            else:
                suite.mean = shape
    return suites


def _shape(cell: Cell, figures: dict[str, float], against: Against, unit: str) -> Shape:
    pct, low, high = (figures[f"{against}{end}_pct"] for end in ("", "_low", "_high"))
    interval = None if math.isnan(low + high) else (low, high)
    verdict = verdict_by_interval(pct, interval, figures["threshold_pct"])
    status: Status = "undecided" if verdict == "inconclusive" else verdict
    if math.isnan(figures["head"]):
        return Shape(cell, status, pct, interval)
    speed, head = max(1 + pct / 100, 1e-9), figures["head"]
    return Shape(cell, status, pct, interval, head * speed if lower_is_faster(unit) else head / speed, head)


def _mark_known_faults(suite: SuiteShapes, runner: str, history: History) -> None:
    """From its second night on, a fault is in the last commit too, so that comparison blames nobody."""
    shapes = {shape.cell: shape for shape in suite.shapes}
    for regression in history.regressions.values():
        if (regression.runner, regression.kind, regression.recovered) != (runner, "broken", None):
            continue
        for subject, reading in regression.latest.items():
            if subject.suite == suite.name and subject.cell and not reading.works:
                known = shapes.get(subject.cell, Shape(subject.cell, "unmeasured"))
                if known.status != "broken":
                    shapes[subject.cell] = replace(
                        known, status="broken", faster_pct=None, detail=reading.detail
                    )
    suite.shapes = list(shapes.values())
