"""Finds the problems that a record shows, beyond those that were written down while it was made."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..record import ARMS, Effect, Part, PlannedRunner, Problem
from .results import MOVED, Account, SuiteResult
from .suites import failed_self_checks


def missing_shards(planned: PlannedRunner, parts: Sequence[Part]) -> Iterator[Problem]:
    present = {part.shard for part in parts}
    missing = [str(shard) for shard in range(1, planned.shards + 1) if shard not in present]
    if not parts:
        yield _not_tested("no result came from this runner")
    elif missing:
        yield _not_tested(f"shard {', '.join(missing)} of {planned.shards}")


def only_head_builds(part: Part) -> bool:
    return _build_statuses(part) == ["failed", "ok"]


def failed_builds(part: Part, planned: PlannedRunner) -> Iterator[Problem]:
    """Blames head for a failed build only where base builds."""
    if planned.build_only and only_head_builds(part):
        return
    statuses = _build_statuses(part)
    if planned.build_only and part.finished and len(statuses) < len(ARMS) and not part.problems:
        yield Problem.of("unmeasured", "nothing was built")
    effect: Effect = "broken" if statuses == ["ok", "failed"] else "unmeasured"
    for arm, build in part.builds.items():
        if not build.ok:
            what = "does not build" if build.status == "failed" else "could not be built on this machine"
            problem = Problem.of(effect, f"{arm} {what}", build.reason)
            yield replace(problem, excerpt=build.excerpt, log=build.log)


def unfitness(part: Part) -> Iterator[Problem]:
    for suite in part.suites:
        for result in failed_self_checks(suite):
            yield Problem.of(
                "unmeasured",
                "the machine is unfit",
                f"two processes of base itself differ by {result.change.faster_pct:+.1f}% "
                f"on {result.cell}, so its timings blame nobody",
                "Stop other work on it and run again",
            )


def mismatched_shards(parts: Sequence[Part]) -> Iterator[Problem]:
    """Finds the suites whose shards divided different cells, or into different numbers, and so leave gaps."""
    plans: dict[str, set[tuple[int, str]]] = defaultdict(set)
    for part in parts:
        for suite in part.suites:
            if suite.shards > 1 and suite.listing:
                plans[suite.name].add((suite.shards, suite.listing))
    for name, found in plans.items():
        if len(found) > 1:
            advice = "Run every shard with the same config, options and number of shards"
            yield Problem.of("unmeasured", "the shards followed different plans", advice=advice, suite=name)


def missing_results(
    parts: Sequence[Part],
    suites: Sequence[SuiteResult],
    accounts: Sequence[Account],
    known: Sequence[Problem],
) -> list[Problem]:
    """Finds planned work that gave nothing, unless one of the `known` problems explains that."""
    if not all(part.finished for part in parts):
        return [Problem.of("unmeasured", "the run was interrupted before it had finished")]
    explained = {problem.suite for problem in known if problem.effect != "warning"}
    whole_runner_is_explained = "" in explained
    if whole_runner_is_explained:
        return []
    results = {suite.name: suite for suite in suites}
    problems: list[Problem] = []
    for account in accounts:
        if account.suite not in explained:
            problems += _gaps(account, results.get(account.suite))
    has_a_cause = explained or any(problem.effect == "unmeasured" for problem in problems)
    if accounts and not has_a_cause:
        problems += _nothing_left(suites, accounts)
    return problems


def moved_controls(suites: Sequence[SuiteResult]) -> Iterator[Problem]:
    for suite in suites:
        moved = [result for result in suite.cells if result.control and result.change.verdict in MOVED]
        if not moved:
            continue
        most = max(moved, key=lambda result: abs(result.change.faster_pct or 0))
        detail = f"{most.cell} by {most.change.faster_pct:+.1f}%"
        if len(moved) > 1:
            detail += f", and {len(moved) - 1} more"
        advice = "The change reaches further than expected, or the builds differ in something else"
        yield Problem.of("warning", "a control moved", detail, advice, suite.name)


def _gaps(account: Account, result: SuiteResult | None) -> Iterator[Problem]:
    if result and result.skipped:
        return
    effect: Effect = "unmeasured" if account.required else "warning"
    counts = account.counts()
    if result is None or not result.gave_results:
        why = _first_reason(result) if result else ""
        yield Problem.of(effect, "nothing could be measured", why, suite=account.suite)
    elif counts["missing"]:
        summary = f"{counts['missing']:,} of {counts.total():,} shapes were not measured"
        advice = "Run them with --only-moved and this run's folder, or mute them"
        yield Problem.of(effect, summary, _first_missing(account, result), advice, account.suite)


def _first_missing(account: Account, result: SuiteResult) -> str:
    missing = account.cells("missing")
    if not missing:
        return "a shard did not list its cells"
    reasons = {timing.cell: timing.change.reason for timing in result.cells}
    return f"the first is {missing[0]} ({reasons.get(missing[0], 'not reached')})"


def _nothing_left(suites: Sequence[SuiteResult], accounts: Sequence[Account]) -> Iterator[Problem]:
    """Refuses a pass to a runner that has only excused cells to show."""
    measured = any(account.cells("decided") or account.cells("undecided") for account in accounts)
    if not any(suite.gave_results for suite in suites):
        skipped = [f"{suite.name} does not apply, since {suite.skipped}" for suite in suites if suite.skipped]
        yield Problem.of("unmeasured", "no suite measured anything", "; ".join(skipped))
    elif all(check.muted for suite in suites for check in suite.checks):
        yield Problem.of("unmeasured", "every shape is muted")
    elif not measured:
        yield Problem.of("unmeasured", "every shape is muted, on neither arm, or failing on both")


def _not_tested(what: str) -> Problem:
    return Problem("unmeasured", f"not tested: {what}", summary=what)


def _build_statuses(part: Part) -> list[str]:
    """Gives `ok`, `failed` or `blocked` for base and then head, as far as they were built."""
    builds = [part.builds[arm] for arm in ARMS if arm in part.builds]
    return ["ok" if build.ok else build.status for build in builds]


def _first_reason(suite: SuiteResult) -> str:
    if not suite.cells:
        return ""
    return f"{suite.cells[0].cell}: {suite.cells[0].change.reason}"
