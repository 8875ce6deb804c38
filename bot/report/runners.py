"""What a report says of the machines: their verdicts, builds and environments."""

from collections.abc import Sequence
from dataclasses import replace

from ..judge.boards import repeated_board
from ..judge.results import Judgement, RunnerResult
from ..record import ARMS, Arm
from ..record.cells import Grid
from . import figures
from .blocks import BROKEN, NOTED, Row, Table
from .escaping import Markdown, as_text, table_row
from .headline import MARKS
from .suite_section import SuiteSection, describe_suite

_BUILD_WORDS = {"failed": "❌ fails", "blocked": "blocked", "prebuilt": "prebuilt"}
_BEFORE_ALL_ELSE = (BROKEN, -2e9)
_MAX_FACTS = 40  # of one environment


def runner_table(judgement: Judgement) -> Table:
    table = Table(["runner", "architecture", "base build", "head build", "verdict"], text_columns=5)
    for runner in judgement.runners:
        builds = [_build_word(runner, arm) for arm in ARMS]
        table.rows.append(
            Row([runner.name, runner.planned.arch, *builds, _verdict(runner)], _BEFORE_ALL_ELSE)
        )
    return table


def describe_suites(
    runner: RunnerResult, earlier: Sequence[RunnerResult], controls: Sequence[Grid]
) -> list[SuiteSection]:
    """Describes a runner's suites. Tables that only repeat an earlier board's move to the details."""
    sections = []
    for suite in runner.suites:
        if not suite.checks:
            continue
        section = describe_suite(suite, controls)
        board = repeated_board(runner, suite.name, earlier)
        if board:
            summary = f"{section.summary} · the same shapes as on {board}"
            details = [*section.tables, *section.detail_tables]
            section = replace(section, summary=summary, tables=[], detail_tables=details)
        sections.append(section)
    return sections


def dispute_table(judgement: Judgement) -> Table:
    table = Table(["disputed between boards", "% faster"], text_columns=2)
    for agreement in judgement.agreements:
        for cell, effects in agreement.disputed:
            seen = ", ".join(f"{board} {figures.signed(pct)}" for board, pct in effects.items())
            table.rows.append(Row([cell, seen], (NOTED, 0)))
    return table


def environment_table(runner: RunnerResult) -> Markdown:
    rows = [table_row([name[:100], value[:500]]) for name, value in environment(runner)[:_MAX_FACTS]]
    return Markdown("\n".join([f"| {as_text(runner.name)} | |", "|---|---|", *rows]))


def environment(runner: RunnerResult) -> list[tuple[str, str]]:
    """Gives what is known of the machine and of the measuring, each fact with its name."""
    part = runner.parts[0]
    machine = part.machine
    facts = [("system", ", ".join(filter(None, [machine.system, machine.cpu])))]
    heads = [suite.processes.head for suite in runner.suites if suite.processes]
    if heads:
        facts += ({"device": heads[0].device} | heads[0].details).items()
        facts.append(("loaded from each arm's own tree", ", ".join(heads[0].libraries)))
    facts += machine.toolchain.items()
    facts.append(("variables", " ".join(f"{name}={value}" for name, value in machine.environment.items())))
    facts += [("build step", step) for step in machine.build_steps]
    if part.conditions:
        ranges = [f"{low:.0f}–{high:.0f} {unit}" for unit, (low, high) in part.conditions.ranges.items()]
        facts.append((f"sensor ({part.conditions.sensor})", ", ".join(ranges)))
    if machine.sandboxed:
        facts.append(("sandbox", "bubblewrap"))
    seconds = sum(shard.seconds for shard in runner.parts)
    if seconds:
        facts.append(("measuring took", f"{seconds:.0f} s"))
    if runner.self_checks:
        shapes = figures.counted(runner.self_checks, "shape")
        facts.append(("self-check", f"{shapes} also ran base against base"))
    return [(name, value) for name, value in facts if value]


def _build_word(runner: RunnerResult, arm: Arm) -> str:
    builds = [part.builds[arm] for part in runner.parts if arm in part.builds]
    if not builds:
        return "–"
    worst = min(builds, key=lambda build: build.ok)
    return _BUILD_WORDS.get(worst.status, "builds")


def _verdict(runner: RunnerResult) -> str:
    if not runner.tested:
        optional = "" if runner.planned.required else " (optional)"
        return f"{MARKS['unmeasured']} not tested{optional}"
    word: str = runner.verdict
    if runner.planned.build_only and runner.verdict == "same":
        word = "fixed" if runner.fixed_build else "builds"
    return f"{MARKS[runner.verdict]} {word}"
