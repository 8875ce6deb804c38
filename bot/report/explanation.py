"""The lines that say why: scope, limits, GPU code, growth, energy and conditions."""

from collections.abc import Iterable
from pathlib import PurePosixPath

from ..judge.results import MOVED, Judgement, RunnerResult
from . import code_summary, figures
from .blocks import NOTED, QUIET, Row, Table
from .code_tables import code_tables
from .coverage import not_run_table, trace_line
from .growth import growth_lines, growth_table
from .hooks import report_hooks
from .rates import rates_line, rates_table

_NAMED = 3  # in a line; the table has the rest
_THROTTLED_FROM = 0.05  # of the time
_ENERGY_PER = {"us": "an execution", "t/s": "a token"}


def scope_line(judgement: Judgement) -> str:
    scope = judgement.run.scope
    if not scope or not scope.count:
        return ""
    files = _unique(PurePosixPath(file.path).name for file in scope.files)
    functions = _unique(name for file in scope.files for name in file.functions)
    skipped = {suite.name for suite in judgement.suites if suite.skipped}
    planned = _unique(name for runner in judgement.run.plan.runners for name in runner.suites)
    suites = [name for name in planned if name not in skipped]
    line = f"{figures.counted(scope.count, 'file')}, +{scope.added:,} −{scope.removed:,} lines: "
    line += figures.first_few(files, _NAMED, scope.count)
    if functions:
        line += f", in {figures.first_few(functions, _NAMED)}"
    if suites:
        line += f" · suites: {', '.join(suites)}"
    return line


def scope_table(judgement: Judgement) -> Table:
    table = Table(["file", "functions", "lines"], text_columns=2)
    if judgement.run.scope:
        for file in judgement.run.scope.files:
            texts = [file.path[:200], ", ".join(file.functions)[:400], f"+{file.added} −{file.removed}"]
            table.rows.append(Row(texts, (QUIET, 0)))
    return table


def runner_lines(runner: RunnerResult) -> list[tuple[str, str]]:
    """Gives each line with its label. A line with nothing to say is empty."""
    return [
        *growth_lines(runner),
        ("Limits", rates_line(runner)),
        ("Trace", trace_line(runner)),
        ("Code", code_summary.summary(runner.code) if runner.code else ""),
        *report_hooks().lines(runner),
        ("Energy", _energy_line(runner)),
        ("Conditions", _conditions_line(runner)),
    ]


def runner_tables(runner: RunnerResult) -> list[Table]:
    """Gives the detail behind the lines."""
    tables = code_tables(runner.code) if runner.code else []
    return [not_run_table(runner), rates_table(runner), *tables, growth_table(runner), _energy_table(runner)]


def _unique(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))


def _energy_table(runner: RunnerResult) -> Table:
    table = Table(["energy", "base", "head", "% more", "95% interval"])
    for suite in runner.suites:
        for result in suite.cells:
            energy = result.energy
            if energy:
                base = f"{figures.joules(energy.base)} {_ENERGY_PER[suite.unit]}"
                head = f"{figures.joules(energy.head)} {_ENERGY_PER[suite.unit]}"
                change = [figures.signed(energy.more_pct), figures.interval(energy.interval_pct)]
                table.rows.append(Row([result.cell, base, head, *change], (NOTED, 0)))
    return table


def _energy_line(runner: RunnerResult) -> str:
    """Names the cell whose energy changed most."""
    measured = {result.cell: result.energy for result in runner.unmuted_cells if result.energy}
    if not measured:
        return _why_no_energy(runner)
    cell = max(measured, key=lambda cell: figures.factor(measured[cell].more_pct))
    energy = measured[cell]
    change = f"{figures.signed(energy.more_pct)}% ({figures.interval(energy.interval_pct)})"
    line = f"{change} on {cell}, {figures.joules(energy.base)} → {figures.joules(energy.head)}"
    if any(part.conditions and part.conditions.whole_socket for part in runner.parts):
        line += " for the whole socket, CPU included"
    return line


def _why_no_energy(runner: RunnerResult) -> str:
    """Explains only where a reader would look for energy: in a real run in which something moved."""
    moved = any(result.change.verdict in MOVED for result in runner.unmuted_cells)
    measured_here = [part for part in runner.parts if part.builds and part.suites]
    if not moved or not measured_here:
        return ""
    conditions = measured_here[0].conditions
    if conditions and conditions.no_energy:
        return f"not measured ({conditions.no_energy})"
    if conditions and "W" in conditions.ranges:
        return "not measured"
    return "not measured (no power sensor)"


def _conditions_line(runner: RunnerResult) -> str:
    disturbances = []
    for conditions in [part.conditions for part in runner.parts if part.conditions]:
        for reason, share in conditions.throttled.items():
            if share >= _THROTTLED_FROM:
                disturbances.append(f"the device was throttled ({reason}) for {share:.0%} of the time")
        if conditions.other_processes:
            disturbances.append("another process used the device")
    return "; ".join(_unique(disturbances))
