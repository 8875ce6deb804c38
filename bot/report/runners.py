"""What a report says of the machines: their verdicts, builds and environments."""

from collections.abc import Iterator

from ..judge.results import Judgement, RunnerResult
from ..record import ARMS, Arm
from . import figures
from .headline import MARKS
from .tables import BROKEN, NOTED, Row, Table

_BUILD_WORDS = {"failed": "❌ fails", "blocked": "blocked", "prebuilt": "prebuilt"}


def runner_table(judgement: Judgement) -> Table:
    table = Table(["runner", "architecture", "base build", "head build", "verdict"], text_columns=5)
    for runner in judgement.runners:
        builds = [_build_word(runner, arm) for arm in ARMS]
        table.rows.append(
            Row([runner.name, runner.planned.arch, *builds, _verdict(runner)], (BROKEN, -2e9), 0)
        )
    return table


def dispute_table(judgement: Judgement) -> Table:
    table = Table(["disputed between boards", "% faster"], text_columns=2)
    for cell, effects in (dispute for each in judgement.agreements for dispute in each.disputed):
        seen = ", ".join(f"{board} {figures.signed(pct)}" for board, pct in effects.items())
        table.rows.append(Row([cell, seen], (NOTED, 0), 0))
    return table


def environment(runner: RunnerResult) -> Iterator[tuple[str, str]]:
    machine = runner.parts[0].machine
    yield "system", ", ".join(filter(None, [machine.system, machine.cpu]))
    for processes in [suite.processes for suite in runner.suites if suite.processes][:1]:
        yield from ({"device": processes.head.device} | processes.head.details).items()
        yield "loaded from each arm's own tree", ", ".join(processes.head.libraries)
    yield from machine.toolchain.items()
    yield "variables", " ".join(f"{name}={value}" for name, value in machine.environment.items())
    yield from (("build step", step) for step in machine.build_steps)
    if conditions := runner.parts[0].conditions:
        ranges = (f"{low:.0f}–{high:.0f} {unit}" for unit, (low, high) in conditions.ranges.items())
        yield f"sensor ({conditions.sensor})", ", ".join(ranges)
    yield "sandbox", "bubblewrap" if machine.sandboxed else ""
    seconds = sum(part.seconds for part in runner.parts)
    yield "measuring took", f"{seconds:.0f} s" if seconds else ""
    yield (
        "self-check",
        f"{figures.counted(runner.self_checks, 'shape')} also ran base against base"
        if runner.self_checks
        else "",
    )


def _build_word(runner: RunnerResult, arm: Arm) -> str:
    builds = [part.builds[arm] for part in runner.parts if arm in part.builds]
    worst = min(builds, key=lambda build: build.ok, default=None)
    return _BUILD_WORDS.get(worst.status, "builds") if worst else "–"


def _verdict(runner: RunnerResult) -> str:
    if not runner.tested:
        return f"{MARKS['unmeasured']} not tested{'' if runner.planned.required else ' (optional)'}"
    word: str = runner.verdict
    if runner.planned.build_only and runner.verdict == "same":
        word = "fixed" if runner.fixed_build else "builds"
    return f"{MARKS[runner.verdict]} {word}"
