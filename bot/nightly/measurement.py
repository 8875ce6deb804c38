"""Tonight's two comparisons: the step from the last commit measured, and the drift from the anchor."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..bisect.comparer import Comparer, Comparison
from ..build.git import attempt, find_commit
from ..errors import InputError
from ..history import night
from ..history.night import Night, Series
from ..history.readings import BUILD, Readings
from ..history.timeline import History, Timeline
from ..judge.results import RunnerResult, Verdict
from ..process.environment import without_login
from ..record import Revision
from . import environment

_WEB_ADDRESS = re.compile(r"(?:https://|ssh://(?:[\w.-]+@)?|[\w.-]+@)([\w.-]+)[:/]([\w./-]+?)(?:\.git)?/?")


@dataclass(frozen=True)
class Measurement:
    night: Night  # as it is recorded if no regression is found
    main: Comparison  # the step, or else the drift
    steps: Readings
    drifts: Readings


def measure_night(comparer: Comparer, head: Revision, history: History) -> Measurement:
    assert head.commit
    runner = comparer.job.runner
    timeline = history.timelines[runner.name]
    last = _last_measured(timeline)
    anchor, anchor_problems = _choose_anchor(comparer, last, head.commit)
    previous, previous_problems = _choose_previous(comparer, last, head.commit)
    step, drift = _compare(comparer, previous, anchor, head.commit)
    comparisons = [comparison for comparison in (step, drift) if comparison]
    main = comparisons[0]
    steps = step.readings if step else {}
    drifts = drift.readings if drift else {}
    before = timeline.nights[-1].environment if timeline.nights else {}
    facts = environment.describe(comparisons[-1].result, before)
    problems = [*history.damaged, *anchor_problems, *previous_problems]
    tonight = Night(
        created=night.now(),
        runner=runner.name,
        arch=runner.arch,
        repository=web_address(comparer.repository.url),
        commit=head.commit,
        subject=head.subject,
        previous=previous,
        anchor=anchor,
        verdict=_verdict_of_measuring(comparisons),
        measured=_can_be_a_base(main),
        problems=problems + _problems(step, drift) + _untimed(main.result),
        environment=facts,
        environment_changes=environment.changes(before, facts),
        series=Series.of(steps, drifts),
    )
    return Measurement(tonight, main, steps, drifts)


def web_address(url: str) -> str:
    match = _WEB_ADDRESS.fullmatch(without_login(url))
    return f"https://{match[1]}/{match[2]}" if match else ""


def _last_measured(timeline: Timeline) -> Night | None:
    """Gives the last night that was measured in whole, or else in part.

    One suite that never works must not keep the others from a history.
    """
    has_figures = ~np.isnan(timeline.figures("threshold_pct")).all(axis=1)
    in_whole = [earlier for earlier in timeline.nights if earlier.measured]
    in_part = [timeline.nights[index] for index in np.flatnonzero(has_figures)]
    nights = in_whole or in_part
    return nights[-1] if nights else None


def _choose_anchor(comparer: Comparer, last: Night | None, head: str) -> tuple[str, list[str]]:
    """Gives the pinned anchor or the last night's, and a problem if that one is gone."""
    repository = comparer.repository
    pinned = comparer.job.settings.nightly.anchor
    if pinned:
        try:
            return repository.resolve(pinned).commit or head, []
        except InputError as error:
            raise InputError(f"[nightly] anchor: {error}") from error
    kept = last.anchor if last else head
    if find_commit(repository.store, kept):
        return kept, []
    if (repository.store / "shallow").exists():
        raise InputError(f"the anchor {kept[:8]} is not in this shallow clone; try `git fetch --unshallow`")
    return head, [f"the anchor {kept[:8]} is no longer in the repository; {head[:8]} takes its place"]


def _choose_previous(comparer: Comparer, last: Night | None, head: str) -> tuple[str | None, list[str]]:
    """Gives the last commit measured, or its nearest ancestor of head, and a problem if there is none."""
    if last is None:
        return None, []
    previous = attempt(comparer.repository.store, "merge-base", last.commit, head)
    if previous:
        return previous, []
    return None, [f"the last commit measured, {last.commit[:8]}, is gone; a loss since then may not show"]


def _compare(
    comparer: Comparer, previous: str | None, anchor: str, head: str
) -> tuple[Comparison | None, Comparison | None]:
    """Gives the step and the drift, as far as they are needed. There is always one of them."""
    if previous is None or previous == head:
        return None, comparer.everything(anchor, head)
    step = comparer.everything(previous, head)
    if previous == anchor:
        return step, step
    only_checked = {
        suite.name for suite in step.result.suites if suite.checks and not suite.cells and not suite.sweeps
    }
    timed = [name for name in comparer.suites if name not in only_checked]
    if not timed or not step.readings[BUILD].works:
        return step, None
    return step, comparer.everything(anchor, head, timed)


def _can_be_a_base(main: Comparison) -> bool:
    """Whether the next night can be compared with this commit."""
    base_failed = any(build.status == "failed" for build in main.run.parts[0].builds.values())
    return main.readings[BUILD].works and (main.result.verdict != "unmeasured" or base_failed)


def _verdict_of_measuring(comparisons: Sequence[Comparison]) -> Verdict:
    """Judges the night by whether it could measure. A slower cell counts only once it is confirmed."""
    main = comparisons[0]
    if main.readings[BUILD].verdict == "broken":
        return "broken"
    problems = [problem for comparison in comparisons for problem in comparison.result.problems]
    if any(problem.effect == "unmeasured" for problem in problems):
        return "unmeasured"
    changes = [result.change for result in main.result.unmuted_cells]
    if any(change.worrying and change.faster_pct is None for change in changes):
        return "inconclusive"
    return "same"


def _problems(step: Comparison | None, drift: Comparison | None) -> list[str]:
    problems = _problems_against("the last commit", step) if step else []
    if drift and drift is not step:
        problems += _problems_against("the anchor", drift)
    if step and drift and drift.result.verdict == "unmeasured" and step.result.verdict != "unmeasured":
        problems.append("if the anchor is too old for the config, name a later one with [nightly] anchor")
    return problems


def _problems_against(base: str, comparison: Comparison) -> list[str]:
    problems = []
    for problem in comparison.result.problems:
        where = f"{problem.suite}: " if problem.suite else ""
        problems.append(f"against {base}: {where}{problem.message}")
    return problems


def _untimed(result: RunnerResult) -> list[str]:
    """Sums up the cells that a report of `run` would list as not measured, or as failing on both arms."""
    cells = []
    for suite in result.suites:
        for check in suite.checks:
            if not check.muted and (check.status == "shared" or "refused" in (check.base, check.head)):
                outcomes = f"(base: {check.base}, head: {check.head})"
                cells.append(f"{suite.name}: {check.cell} {outcomes} {check.detail}".strip())
    if not cells:
        return []
    return [f"{len(cells):,} of the shapes could not be compared, such as {cells[0]}"]
