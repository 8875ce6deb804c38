"""The verdict of each runner, each architecture and the whole run."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ..record import ARMS, Effect, Part, PlannedRunner, Problem, Run, SuiteRecord
from .boards import compare_boards
from .results import MOVED, WORST_FIRST, Judgement, RunnerResult, SuiteResult, Verdict
from .suites import failed_self_checks, judge_suite


def judge(run: Run) -> Judgement:
    runners = [_judge_runner(planned, run) for planned in run.plan.runners]
    by_arch: dict[str, list[RunnerResult]] = defaultdict(list)
    for runner in runners:
        by_arch[runner.planned.arch or runner.name].append(runner)
    architectures = {arch: _combine(members) for arch, members in by_arch.items()}
    return Judgement(run, _combine(runners), runners, architectures, compare_boards(runners))


def set_threshold(run: Run, percent: float) -> None:
    """Replaces every stored threshold, to judge the same samples anew."""
    for suite in (suite for part in run.parts for suite in part.suites):
        suite.threshold_pct = percent
        for record in (*suite.cells, *suite.self_checks):
            record.threshold_pct = percent


def worst(verdicts: Iterable[Verdict], default: Verdict) -> Verdict:
    return min(verdicts, key=WORST_FIRST.index, default=default)


def _combine(runners: Sequence[RunnerResult]) -> Verdict:
    counted = (runner for runner in runners if runner.planned.required or runner.verdict != "unmeasured")
    return worst((runner.verdict for runner in counted), default="unmeasured")


def _judge_runner(planned: PlannedRunner, run: Run) -> RunnerResult:
    parts = [part for part in run.parts if part.runner == planned.name]
    problems = list(_missing_shards(planned, parts))
    shards: dict[str, list[tuple[SuiteRecord, bool]]] = defaultdict(list)
    for part in parts:
        unfit = list(_unfitness(part))
        for problem in (*_build_problems(part, planned), *part.problems, *unfit):
            problems += [] if problem in problems else [problem]
        for suite in part.suites:
            shards[suite.name].append((suite, not unfit))
    suites = [judge_suite(records, run.plan.controls) for records in shards.values()]
    explained = {problem.suite for problem in problems if problem.effect != "warning"}
    if not all(part.finished for part in parts):
        problems.append(Problem("unmeasured", "the run was interrupted before it had finished"))
    elif "" not in explained and not planned.build_only:
        required = {name: records[0][0].required for name, records in shards.items()}
        problems += _empty_suites(planned, suites, required, explained)
    problems += _moved_controls(suites)
    verdicts: list[Verdict] = [problem.effect for problem in problems if problem.effect != "warning"]
    verdicts += [verdict for suite in suites for verdict in _verdicts_in(suite)]
    return RunnerResult(
        planned,
        parts,
        suites,
        problems,
        worst(verdicts, default="same"),
        self_checks=sum(
            bool(each.launches) for part in parts for suite in part.suites for each in suite.self_checks
        ),
        fixed_build=any(_statuses(part) == ("failed", "ok") for part in parts),
    )


def _verdicts_in(suite: SuiteResult) -> Iterator[Verdict]:
    if any(check.status == "broken" and not check.muted for check in suite.checks):
        yield "broken"
    for change in [result.change for result in suite.cells if not result.muted] + [suite.mean]:
        if change and (change.verdict == "slower" or change.verdict == "faster"):
            yield change.verdict
        elif change and change.worrying:
            yield "inconclusive"


def _missing_shards(planned: PlannedRunner, parts: Sequence[Part]) -> Iterator[Problem]:
    missing = sorted(set(range(1, planned.shards + 1)) - {part.shard for part in parts})
    if not parts:
        yield Problem("unmeasured", "not tested: no result came from this runner")
    elif missing:
        yield Problem("unmeasured", f"not tested: shard {', '.join(map(str, missing))} of {planned.shards}")


def _statuses(part: Part) -> tuple[str, ...]:
    return tuple(
        "ok" if part.builds[arm].ok else part.builds[arm].status for arm in ARMS if arm in part.builds
    )


def _build_problems(part: Part, planned: PlannedRunner) -> Iterator[Problem]:
    statuses = _statuses(part)
    if statuses == ("failed", "ok") and planned.build_only:
        return
    if part.finished and len(statuses) < len(ARMS) and planned.build_only and not part.problems:
        yield Problem("unmeasured", "nothing was built")
    for arm, build in part.builds.items():
        if not build.ok:
            what = "does not build" if build.status == "failed" else "could not be built on this machine"
            effect: Effect = "broken" if statuses == ("ok", "failed") else "unmeasured"
            yield Problem(effect, f"{arm} {what}: {build.reason}", excerpt=build.excerpt, log=build.log)


def _unfitness(part: Part) -> Iterator[Problem]:
    for result in (result for suite in part.suites for result in failed_self_checks(suite)):
        yield Problem(
            "unmeasured",
            f"the machine is unfit: two processes of base itself differ by {result.change.faster_pct:+.1f}% "
            f"on {result.cell}, so its timings blame nobody. Stop other work on it and run again",
        )


def _empty_suites(
    planned: PlannedRunner, suites: Sequence[SuiteResult], required: dict[str, bool], explained: set[str]
) -> Iterator[Problem]:
    results = {suite.name: suite for suite in suites}
    empty = [name for name in planned.suites if name not in results or not results[name].gave_results]
    for name in empty:
        cells = results[name].cells if name in results else []
        why = f": {cells[0].cell}: {cells[0].change.reason}" if cells else ""
        if name not in explained:
            effect: Effect = "unmeasured" if required.get(name, True) else "warning"
            yield Problem(effect, f"nothing could be measured{why}", suite=name)
    if len(empty) == len(planned.suites) and not any(required.get(name, True) for name in empty):
        yield Problem("unmeasured", "no suite measured anything")
    if not empty and all(check.muted for suite in suites for check in suite.checks):
        yield Problem("unmeasured", "every shape is muted")


def _moved_controls(suites: Sequence[SuiteResult]) -> Iterator[Problem]:
    for suite in suites:
        if moved := [result for result in suite.cells if result.control and result.change.verdict in MOVED]:
            most = max(moved, key=lambda result: abs(result.change.faster_pct or 0))
            others = f", and {len(moved) - 1} more" if len(moved) > 1 else ""
            yield Problem(
                "warning",
                f"a control moved: {most.cell} by {most.change.faster_pct:+.1f}%{others}. "
                "The change reaches further than expected, or the builds differ in something else",
                suite=suite.name,
            )
