"""Accounts for the whole plan: every planned cell ends as decided, undecided, excused or missing."""

import math
from collections.abc import Sequence

from ..record import WORKING, Cell, Part, PlannedRunner, SuiteRecord
from .results import Account, CellResult, CheckResult, Standing, SuiteResult

_NOT_THERE = ("unsupported", "absent")


def account_for(
    planned: PlannedRunner, parts: Sequence[Part], results: Sequence[SuiteResult]
) -> list[Account]:
    """Gives an account of each suite that the plan has for this runner."""
    by_name = {result.name: result for result in results}
    accounts = []
    for name in dict.fromkeys([*planned.suites, *(name for name in planned.reserve if name in by_name)]):
        shards = [(part, suite) for part in parts for suite in part.suites if suite.name == name]
        records = [record for _, record in shards]
        required = all(record.required for record in records)
        standings = _standings(records, by_name[name], required) if records else {}
        missing, excused = _count_unlisted(planned, name, shards)
        accounts.append(Account(name, required, standings, missing, excused))
    return accounts


def _standings(records: Sequence[SuiteRecord], result: SuiteResult, required: bool) -> dict[Cell, Standing]:
    checks = {check.cell: check for check in result.checks}
    timings = {timing.cell: timing for timing in result.cells}
    unconfirmed = set(result.unconfirmed)
    standings: dict[Cell, Standing] = {}
    for suite in records:
        # A sweep plans its points alone. The values around a band's edges come on top.
        planned = [record for record in suite.cells if not record.from_sweep]
        planned += [point for sweep in suite.sweeps for point in sweep.points]
        for record in planned:
            cell = record.cell
            if record.muted:
                standings[cell] = "excused"
            elif cell not in checks:
                standings[cell] = "missing"
            elif cell in unconfirmed:
                standings[cell] = "undecided"
            else:
                standings[cell] = _standing(checks[cell], timings.get(cell), required)
    return standings


def _standing(check: CheckResult, timing: CellResult | None, required: bool) -> Standing:
    outcomes = (check.base, check.head)
    if check.status == "broken":
        return "decided"
    if check.status == "undecided":
        return "undecided"
    if "refused" in outcomes:
        if check.base in WORKING or check.head in WORKING:
            return "undecided"
        # An optional suite is one that some machines cannot run.
        return "missing" if required else "excused"
    if outcomes == ("absent", "absent"):
        return "missing"
    if check.status in ("shared", "flaky") or all(outcome in _NOT_THERE for outcome in outcomes):
        return "excused"
    if timing is None:
        return "decided"
    if timing.change.verdict == "inconclusive":
        return "undecided"
    if timing.change.verdict == "unmeasured" and check.status != "fixed":
        return "missing"
    return "decided"


def _count_unlisted(
    planned: PlannedRunner, name: str, shards: Sequence[tuple[Part, SuiteRecord]]
) -> tuple[int, int]:
    """Counts the cells of the shards that did not list theirs: the missing ones, and the excused."""
    count = max((record.shards or planned.shards for _, record in shards), default=planned.shards)
    sizes = next((record.shard_sizes for _, record in shards if len(record.shard_sizes) == count), [])
    missing = excused = 0
    for number in range(1, count + 1):
        own = [(part, record) for part, record in shards if part.shard == number]
        size = sizes[number - 1] if sizes else _share(planned.cells.get(name, 0), number, count)
        if not own:
            missing += size if sizes or name in planned.cells else 1
        for part, record in own:
            if record.listing or record.cells or record.sweeps:
                continue
            could_not_run = any(problem.suite == name for problem in part.problems)
            if could_not_run and not record.required:
                excused += size
            else:
                missing += size
    return missing, excused


def _share(cells: int, shard: int, shards: int) -> int:
    """Guesses a shard's number of cells. It is at least 1 where there are any, since a `*` counts once."""
    return max(math.ceil((cells - shard + 1) / shards), min(cells, 1))
