"""Finds what stands in the way of a pass, where nothing has been flagged. Each gives `inconclusive`."""

from collections.abc import Iterator, Sequence

from .lean import lean_of
from .results import Account, SuiteResult


def possible_losses(suites: Sequence[SuiteResult], accounts: Sequence[Account]) -> Iterator[str]:
    """Says where head could well be worse. That stands against `faster` too."""
    for suite in suites:
        disputed = sum(check.status == "undecided" and not check.muted for check in suite.checks)
        if disputed:
            yield f"base failed on {disputed:,} of the shapes of {suite.name}, and head could be worse there"
        worrying = sum(result.change.worrying and not result.muted for result in suite.cells)
        if worrying:
            yield f"{worrying:,} of the shapes of {suite.name} could be slower"
        if suite.unconfirmed:
            yield f"{len(suite.unconfirmed):,} of the swept points of {suite.name} may have moved"
        if suite.mean and suite.mean.worrying:
            yield f"{suite.name} could be slower by {-(suite.mean.faster_pct or 0):.1f}% on average"
        lean = lean_of([suite])
        if lean and lean.is_worrying:
            yield f"{lean.losses:,} of {lean.cells:,} shapes lose, by {-lean.mean_pct:.1f}% on average"
    for account in accounts:
        missing = account.counts()["missing"]
        if missing:
            yield f"{missing:,} of the shapes of {account.suite} were not measured"


def reasons_against_same(suites: Sequence[SuiteResult], accounts: Sequence[Account]) -> Iterator[str]:
    """Says why the samples do not show that nothing moved."""
    for suite in suites:
        beyond = [
            result
            for result in suite.cells
            if result.change.verdict == "inconclusive"
            and result.change.lies_beyond_threshold
            and not result.muted
        ]
        if beyond:
            yield f"{len(beyond):,} of the shapes of {suite.name} seem to have moved"
        if suite.mean and suite.mean.verdict == "inconclusive" and suite.mean.lies_beyond_threshold:
            yield f"{suite.name} seems to have moved by {suite.mean.faster_pct:+.1f}% on average"
    # Thousands of cases that are only checked must not outvote the cells that are timed.
    timed = {suite.name for suite in suites if suite.cells or suite.sweeps}
    counts = [account.counts() for account in accounts if account.suite in timed]
    decided = sum(count["decided"] for count in counts)
    undecided = sum(count["undecided"] for count in counts)
    if undecided > decided:
        yield f"{undecided:,} of {decided + undecided:,} shapes are undecided"
