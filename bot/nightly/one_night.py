"""One night on one runner: measure, compare with the history, look into what moved, and record it."""

import copy
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..bisect.comparer import Comparer, Comparison
from ..build.git import attempt, find_commit
from ..build.repository import Repository
from ..errors import InputError
from ..history import night, store
from ..history.night import Affected, Night, Regression, Series
from ..history.readings import BUILD, Readings, having
from ..history.timeline import History, Timeline, read_history
from ..judge.results import RunnerResult, Verdict
from ..judge.timing import as_pct
from ..process.environment import without_login
from ..record import Revision
from . import environment, suspects
from .investigation import Investigation, has_recovered, identifier, join

_WEB_ADDRESS = re.compile(r"(?:https://|ssh://(?:[\w.-]+@)?|[\w.-]+@)([\w.-]+)[:/]([\w./-]+?)(?:\.git)?/?")


@dataclass(frozen=True)
class Outcome:
    night: Night
    history: History  # with this night
    main: Comparison  # against the last commit measured, or else the anchor
    new: list[Regression]
    unconfirmed: Readings  # slower than the last commit, but not enough for one night to tell
    anchor_pct: float | None  # its speed over its last night's, for the median cell


def run_night(comparer: Comparer, repository: Repository, head: Revision, folder: Path) -> Outcome:
    """Nothing is written until the end, so a night that is killed counts as one that was skipped."""
    assert head.commit
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"--history: cannot write to {folder}: {error.strerror}") from error
    history = read_history(folder, comparer.job.runner)
    timeline, problems = history.timelines[comparer.job.runner], list(history.damaged)
    last = _last_measured(timeline)
    anchor = _anchor(comparer, repository, last, head.commit, problems)
    previous = attempt(repository.store, "merge-base", last.commit, head.commit) if last else None
    if last and not previous:
        problems.append(
            f"the last commit measured, {last.commit[:8]}, is gone; a loss since then may not show"
        )
    step, drift = _measure(comparer, previous, anchor, head.commit)
    main = step or drift
    assert main
    before = timeline.nights[-1].environment if timeline.nights else {}
    facts = environment.describe((drift or main).result, before)
    base_failed = any(build.status == "failed" for build in main.run.parts[0].builds.values())
    steps, drifts = (each.readings if each else {} for each in (step, drift))
    tonight = Night(
        created=night.now(),
        runner=comparer.job.runner,
        arch=comparer.job.assignment.runner.arch,
        repository=web_address(repository.url),
        commit=head.commit,
        subject=head.subject,
        previous=previous,
        anchor=anchor,
        verdict="same",
        measured=main.readings[BUILD].works and (main.result.verdict != "unmeasured" or base_failed),
        problems=problems + _problems(step, drift) + _untimed(main.result),
        environment=facts,
        environment_changes=environment.changes(before, facts),
        series=Series.of(steps, drifts),
    )
    timeline.add(tonight)
    known = copy.deepcopy(list(history.regressions.values()))
    _investigate(Investigation(comparer, repository, tonight, known), history, tonight, known, steps, drifts)
    _follow_environment(timeline, known)
    new = [each for each in known if each.id not in history.regressions]
    tonight.regressions = [each for each in known if each != history.regressions.get(each.id)]
    tonight.verdict = _verdict(new, [each for each in (step, drift) if each])
    tonight.runs = [store.add_run(folder, each.run, tonight.created) for each in comparer.made]
    for name in (*tonight.runs, store.add_night(folder, tonight)):
        store.copy_if_new(folder / name, comparer.job.out / "records")  # to carry to another copy
    history.regressions = {each.id: each for each in known}
    explained = {subject for each in known if not each.recovered for subject in each.latest}
    unconfirmed = {key: value for key, value in having(steps, "slower").items() if key not in explained}
    return Outcome(tonight, history, main, new, unconfirmed, _anchor_pct(timeline))


def web_address(url: str) -> str:
    match = _WEB_ADDRESS.fullmatch(without_login(url))
    return f"https://{match[1]}/{match[2]}" if match else ""


def _last_measured(timeline: Timeline) -> Night | None:
    """In whole, or else in part: one suite that never works must not keep the others from a history."""
    timed = np.flatnonzero(~np.isnan(timeline.figures("threshold_pct")).all(axis=1))
    in_part = [timeline.nights[index] for index in timed]
    return next(reversed([each for each in timeline.nights if each.measured] or in_part), None)


def _anchor(
    comparer: Comparer, repository: Repository, last: Night | None, head: str, problems: list[str]
) -> str:
    if pinned := comparer.job.settings.nightly.anchor:
        try:
            return repository.resolve(pinned).commit or head
        except InputError as error:
            raise InputError(f"[nightly] anchor: {error}") from error
    kept = last.anchor if last else head
    if find_commit(repository.store, kept):
        return kept
    if (repository.store / "shallow").exists():
        raise InputError(f"the anchor {kept[:8]} is not in this shallow clone; try `git fetch --unshallow`")
    problems.append(f"the anchor {kept[:8]} is no longer in the repository; {head[:8]} takes its place")
    return head


def _measure(
    comparer: Comparer, previous: str | None, anchor: str, head: str
) -> tuple[Comparison | None, Comparison | None]:
    """Against the last commit, and against the anchor."""
    if previous is None or previous == head:
        return None, comparer.everything(anchor, head)
    step = comparer.everything(previous, head)
    if previous == anchor or not step.readings[BUILD].works:
        return step, step if previous == anchor else None
    untimed = {
        suite.name for suite in step.result.suites if suite.checks and not suite.cells and not suite.sweeps
    }
    timed = [name for name in comparer.suites if name not in untimed]
    return step, comparer.everything(anchor, head, timed) if timed else None


def _problems(step: Comparison | None, drift: Comparison | None) -> list[str]:
    named = (("the last commit", step), ("the anchor", None if drift is step else drift))
    problems = [
        f"against {name}: {problem.suite and f'{problem.suite}: '}{problem.message}"
        for name, comparison in named
        for problem in (comparison.result.problems if comparison else ())
    ]
    if step and drift and drift.result.verdict == "unmeasured" != step.result.verdict:
        problems.append("if the anchor is too old for the config, name a later one with [nightly] anchor")
    return problems


def _untimed(result: RunnerResult) -> list[str]:
    """The cells that a report of `run` would list as not measured, or as failing on both arms."""
    cells = [
        f"{suite.name}: {check.cell} (base: {check.base}, head: {check.head}) {check.detail}".strip()
        for suite in result.suites
        for check in suite.checks
        if not check.muted and (check.status == "shared" or "refused" in (check.base, check.head))
    ]
    return [f"{len(cells):,} of the shapes could not be compared, such as {cells[0]}"] if cells else []


def _investigate(
    investigation: Investigation,
    history: History,
    tonight: Night,
    known: list[Regression],
    steps: Readings,
    drifts: Readings,
) -> None:
    timeline = history.timelines[tonight.runner]
    for regression in known:
        # Accepted faults are followed too, so that the cell counts again once it works.
        followed = regression.kind == "broken" or (
            regression.kind == "slower" and not history.accepted(regression)
        )
        if followed and not regression.recovered and (steps or drifts)[BUILD].works:
            investigation.watch(regression)
    searching = [each for each in known if each.searching and not history.accepted(each)]
    for group in suspects.broken(timeline, steps, drifts, known) + suspects.slower(timeline, steps, known):
        investigation.examine(group, drifts)
    for regression in searching:
        investigation.resume(regression)


def _follow_environment(timeline: Timeline, known: list[Regression]) -> None:
    tonight, times = timeline.nights[-1], timeline.figures("anchor")[-1]
    earlier = [each for each in known if each.kind == "environment"]
    for regression in (each for each in earlier if not each.recovered):
        for each in regression.affected:
            column = timeline.columns.get(each.subject)
            if column is not None and each.first.base and not np.isnan(times[column]):
                figures = (each.first.base, float(times[column]), each.first.threshold_pct)
                each.latest = environment.anchor_reading(timeline, column, *figures)
        if regression.good != tonight.anchor or all(map(has_recovered, regression.affected)):
            regression.recovered = tonight.commit
    if not (shift := environment.slowdown(timeline, suspects.floors(timeline, earlier))):
        return
    first, changes = timeline.nights[shift.night], []
    for each_night in timeline.nights[shift.night - 1 :]:
        changes += each_night.environment_changes
    affected = [
        Affected(key, first.created, each, each) for key, each in having(shift.readings, "slower").items()
    ]
    same = [each for each in earlier if not each.recovered and changes in ([], each.environment_changes)]
    if same:
        join(same[-1], affected)
    else:
        name = identifier(tonight.runner, "environment", first.created)
        ends = (tonight.anchor, tonight.anchor)
        known.append(
            Regression(
                name,
                tonight.runner,
                "environment",
                tonight.created,
                *ends,
                affected,
                environment_changes=changes,
            )
        )


def _verdict(new: list[Regression], comparisons: list[Comparison]) -> Verdict:
    """Of the night, not of the code: a regression counts on the night that finds it."""
    if any(each.kind == "broken" for each in new) or comparisons[0].readings[BUILD].verdict == "broken":
        return "broken"
    if new:
        return "slower"
    failed = any(problem.effect == "unmeasured" for each in comparisons for problem in each.result.problems)
    if failed:
        return "unmeasured"
    changes = (
        cell.change for suite in comparisons[0].result.suites for cell in suite.cells if not cell.muted
    )
    return "inconclusive" if any(each.worrying and each.faster_pct is None for each in changes) else "same"


def _anchor_pct(timeline: Timeline) -> float | None:
    speeds = environment.anchor_speeds(timeline)
    timed = np.flatnonzero(~np.isnan(speeds[:-1]).all(axis=1))
    gains = speeds[-1] - speeds[timed[-1]] if len(timed) else np.array([])
    return None if np.isnan(gains).all() else as_pct(float(np.nanmedian(gains)))
