"""The verdict of each runner, each architecture and the whole run."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ..record import Part, PlannedRunner, Problem, Run
from . import evidence
from . import problems as find
from .accounts import account_for
from .boards import compare_boards
from .coverage import judge_coverage, unmeasured_code
from .results import WORST_FIRST, Judgement, RunnerResult, SuiteResult, Verdict
from .suites import Shard, judge_suite


def judge(run: Run) -> Judgement:
    runners = [_judge_runner(planned, run) for planned in run.plan.runners]
    by_arch: dict[str, list[RunnerResult]] = defaultdict(list)
    for runner in runners:
        by_arch[runner.planned.arch or runner.name].append(runner)
    architectures = {arch: _combine(members) for arch, members in by_arch.items()}
    return Judgement(run, _combine(runners), runners, architectures, compare_boards(runners))


def set_threshold(run: Run, percent: float) -> None:
    """Replaces every stored threshold, to judge the same samples anew."""
    for part in run.parts:
        for suite in part.suites:
            suite.threshold_pct = percent
            for record in (*suite.cells_and_points, *suite.self_checks):
                record.threshold_pct = percent


def worst(verdicts: Iterable[Verdict], default: Verdict) -> Verdict:
    return min(verdicts, key=WORST_FIRST.index, default=default)


def _combine(runners: Sequence[RunnerResult]) -> Verdict:
    """Gives the worst verdict. An optional runner that measured nothing counts only where none measured."""
    counted = [runner for runner in runners if runner.planned.required or runner.verdict != "unmeasured"]
    if all(runner.planned.build_only for runner in counted):  # a build alone does not earn `same`
        counted += [runner for runner in runners if not runner.planned.build_only]
    return worst((runner.verdict for runner in counted), default="unmeasured")


def _judge_runner(planned: PlannedRunner, run: Run) -> RunnerResult:
    parts = [part for part in run.parts if part.runner == planned.name]
    problems = list(find.missing_shards(planned, parts))
    shards: dict[str, list[Shard]] = defaultdict(list)
    for part in parts:
        unfitness = list(find.unfitness(part))
        for problem in (*find.failed_builds(part, planned), *part.problems, *unfitness):
            if problem not in problems:
                problems.append(problem)
        for suite in part.suites:
            shards[suite.name].append(Shard(suite, not unfitness, part.tracing, part.peaks))
    suites = [judge_suite(own, run.plan.controls) for own in shards.values()]
    accounts = account_for(planned, parts, suites)
    problems += find.mismatched_shards(parts)
    problems += find.missing_results(parts, suites, accounts, problems)
    problems += find.moved_controls(suites)

    coverage = judge_coverage(parts)
    doubts = [*unmeasured_code(coverage), *evidence.possible_losses(suites, accounts)]
    verdicts = list(_findings(problems, suites))
    if not verdicts:
        doubts += evidence.reasons_against_same(suites, accounts)
    if doubts:
        verdicts.append("inconclusive")
    return RunnerResult(
        planned,
        parts,
        suites,
        problems,
        worst(verdicts, default="same"),
        accounts,
        doubts,
        self_checks=sum(_count_self_checks(part) for part in parts),
        fixed_build=any(find.only_head_builds(part) for part in parts),
        coverage=coverage,
    )


def _findings(problems: Sequence[Problem], suites: Sequence[SuiteResult]) -> Iterator[Verdict]:
    """Gives a verdict for each problem, fault and flagged change."""
    for problem in problems:
        if problem.effect != "warning":
            yield problem.effect
    for suite in suites:
        if any(check.status == "broken" and not check.muted for check in suite.checks):
            yield "broken"
        changes = [result.change for result in suite.cells if not result.muted]
        if suite.mean:
            changes.append(suite.mean)
        for change in changes:
            if change.verdict == "slower" or change.verdict == "faster":
                yield change.verdict


def _count_self_checks(part: Part) -> int:
    return sum(bool(record.launches) for suite in part.suites for record in suite.self_checks)
