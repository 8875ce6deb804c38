"""Tonight's two comparisons: the step from the last commit measured, and the drift from the anchor."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..bisect.comparer import Comparer, Comparison
from ..history import night
from ..history.night import Night, Series
from ..history.readings import BUILD, Readings
from ..history.timeline import History
from ..judge.results import RunnerResult, Verdict
from ..process.environment import without_login
from ..record import Revision
from . import environment
from .bases import Bases, choose_bases, digest_of

_WEB_ADDRESS = re.compile(r"(?:https://|ssh://(?:[\w.-]+@)?|[\w.-]+@)([\w.-]+)[:/]([\w./-]+?)(?:\.git)?/?")


@dataclass(frozen=True)
class Measurement:
    night: Night  # as it is recorded if no regression is found
    main: Comparison  # the step from the latest commit, or else the drift
    steps: Readings
    drifts: Readings


def measure_night(comparer: Comparer, head: Revision, history: History) -> Measurement:
    assert head.commit
    runner = comparer.job.runner
    timeline = history.timelines[runner.name]
    bases = choose_bases(comparer, timeline, head.commit)
    step_runs = _measure_steps(comparer, bases, head.commit)
    drift = _measure_drift(comparer, bases, step_runs, head.commit)
    comparisons = [*step_runs, drift] if drift else step_runs
    main = comparisons[0]
    steps = {subject: reading for step in step_runs for subject, reading in step.readings.items()}
    drifts = drift.readings if drift else {}
    before = timeline.nights[-1].environment if timeline.nights else {}
    facts = environment.describe(comparisons[-1].result, before)
    commits = list(bases.previous)
    tonight = Night(
        created=night.now(),
        number=max((earlier.number for earlier in timeline.nights), default=0) + 1,
        runner=runner.name,
        arch=runner.arch,
        repository=web_address(comparer.repository.url),
        commit=head.commit,
        subject=head.subject,
        previous=commits[0] if commits else None,
        previous_by_suite={suite: commit for commit in commits[1:] for suite in bases.previous[commit]},
        anchor=bases.anchor,
        verdict=_verdict_of_measuring(comparisons),
        measured=_can_be_a_base(main),
        measured_suites=_measured_suites(comparer, comparisons),
        problems=[*history.damaged, *bases.problems, *_untimed(main.result), *_problems(step_runs, drift)],
        environment=facts,
        environment_changes=environment.changes(before, facts),
        series=Series.of(steps, drifts),
    )
    return Measurement(tonight, main, steps, drifts)


def web_address(url: str) -> str:
    match = _WEB_ADDRESS.fullmatch(without_login(url))
    return f"https://{match[1]}/{match[2]}" if match else ""


def _measure_steps(comparer: Comparer, bases: Bases, head: str) -> list[Comparison]:
    """Compares each suite with its last measured commit, unless that is head."""
    steps: list[Comparison] = []
    for previous, suites in bases.previous.items():
        if previous != head and all(step.readings[BUILD].works for step in steps):
            steps.append(comparer.everything(previous, head, suites))
    return steps


def _measure_drift(
    comparer: Comparer, bases: Bases, steps: Sequence[Comparison], head: str
) -> Comparison | None:
    """Compares with the anchor: the timed suites, and any that had no step."""
    if not steps:
        return comparer.everything(bases.anchor, head)
    if list(bases.previous) == [bases.anchor] and len(bases.previous[bases.anchor]) == len(comparer.suites):
        return steps[0]
    results = [suite for step in steps for suite in step.result.suites]
    only_checked = {suite.name for suite in results if suite.checks and not suite.cells and not suite.sweeps}
    timed = [name for name in comparer.suites if name not in only_checked]
    if not timed or not steps[0].readings[BUILD].works:
        return None
    return comparer.everything(bases.anchor, head, timed)


def _base_does_not_build(comparison: Comparison) -> bool:
    builds = comparison.run.parts[0].builds
    return comparison.readings[BUILD].works and builds["base"].status == "failed"


def _can_be_a_base(main: Comparison) -> bool:
    """Whether the next night can be compared with this commit."""
    return _base_does_not_build(main) or (main.readings[BUILD].works and main.result.verdict != "unmeasured")


def _measured_suites(comparer: Comparer, comparisons: Sequence[Comparison]) -> dict[str, str]:
    """Gives the suites that the next night may compare with this commit, by their first comparison."""
    in_full: dict[str, bool] = {}
    for comparison in comparisons:
        results = {suite.name: suite for suite in comparison.result.suites}
        for account in comparison.result.accounts:
            result = results.get(account.suite)
            has_no_gap = bool(
                result and result.gave_results and not result.unconfirmed and not account.counts()["missing"]
            )
            in_full.setdefault(account.suite, has_no_gap or _base_does_not_build(comparison))
    return {suite.name: digest_of(suite) for suite in comparer.job.suites if in_full.get(suite.name)}


def _verdict_of_measuring(comparisons: Sequence[Comparison]) -> Verdict:
    """Judges the night by whether it could measure. A slower cell counts only once it is confirmed."""
    main = comparisons[0]
    if main.readings[BUILD].verdict == "broken":
        return "broken"
    problems = [problem for comparison in comparisons for problem in comparison.result.problems]
    if any(problem.effect == "unmeasured" for problem in problems):
        return "unmeasured"
    if any(comparison.result.doubts for comparison in comparisons):
        return "inconclusive"
    return "same"


def _problems(steps: Sequence[Comparison], drift: Comparison | None) -> list[str]:
    problems = [problem for step in steps for problem in _problems_against("the last commit", step)]
    if drift is None or any(drift is step for step in steps):
        return problems
    problems += _problems_against("the anchor", drift)
    if steps and drift.result.verdict == "unmeasured" and steps[0].result.verdict != "unmeasured":
        problems.append("if the anchor is too old for the config, name a later one with [nightly] anchor")
    return problems


def _problems_against(base: str, comparison: Comparison) -> list[str]:
    problems = []
    for problem in comparison.result.problems:
        where = f"{problem.suite}: " if problem.suite else ""
        problems.append(f"against {base}: {where}{problem.message}")
    return problems + [f"against {base}: {doubt}" for doubt in comparison.result.doubts]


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
