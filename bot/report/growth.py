"""What a report says where head needs more memory or time to load, or is less accurate."""

from collections.abc import Iterator, Sequence

from ..judge.results import Growth, RunnerResult, SuiteResult
from . import figures
from .blocks import NOTED, Row, Table

_NOUNS: dict[str, str] = {
    "memory_bytes": "memory",
    "host_memory_bytes": "host memory",
    "load_seconds": "time to load",
}


def growth_warning(suites: Sequence[SuiteResult]) -> str:
    """Gives a few words for a report's first line; none if nothing grew."""
    grown = {growth.cost for suite in suites for growth in suite.growth}
    nouns = [noun for cost, noun in _NOUNS.items() if cost in grown]
    findings = [f"needs more {' and more '.join(nouns)}"] if nouns else []
    findings += ["is less accurate"] if "error" in grown else []
    return f"⚠️ head {', and '.join(findings)}" if findings else ""


def growth_lines(runner: RunnerResult) -> Iterator[tuple[str, str]]:
    """Gives a line with its label for each cost that grew. It names the cell where that grew most."""
    for cost, noun in _NOUNS.items():
        found = [growth for suite in runner.suites for growth in suite.growth if growth.cost == cost]
        if not found:
            continue
        most = max(found, key=lambda growth: growth.more)
        more, base, head = _amounts(most)
        change = f"takes {more} longer to start" if cost == "load_seconds" else f"holds {more} more"
        line = f"head {change} on {most.cell}, {base} → {head}"
        if len(found) > 1:
            line += f"; it grows on {figures.counted(len(found) - 1, 'more shape')}"
        yield noun.capitalize(), line
    errors = [growth for suite in runner.suites for growth in suite.growth if growth.cost == "error"]
    if errors:
        most = max(errors, key=lambda growth: growth.head)
        others = f"; it grows on {figures.counted(len(errors) - 1, 'more shape')}" if errors[1:] else ""
        _, base, head = _amounts(most)
        yield "Accuracy", f"the error on {most.cell} grows from {base} to {head}, within its limit{others}"


def growth_table(runner: RunnerResult) -> Table:
    table = Table(["growth", "of", "more", "base", "head"], text_columns=2)
    for suite in runner.suites:
        for growth in suite.growth:
            table.rows.append(
                Row([growth.cell, _NOUNS.get(growth.cost, growth.cost), *_amounts(growth)], (NOTED, 0))
            )
    return table


def _amounts(growth: Growth) -> list[str]:
    """Writes the difference, base's figure and head's."""
    if growth.cost == "error":
        return [f"{value:.2g}" for value in (growth.more, growth.base, growth.head)]
    write = figures.seconds if growth.cost == "load_seconds" else figures.mebibytes
    return [write(value) for value in (growth.more, growth.base, growth.head)]
