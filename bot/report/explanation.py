"""The lines that say why: scope, GPU code, inference, energy and conditions."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from ..ggml.inference import estimate_inference
from ..judge.results import MOVED, CellResult, Judgement, RunnerResult
from ..record import Conditions
from . import code, figures
from .tables import NOTED, QUIET, Row, Table

_NAMED = 3  # in a line; the table has the rest
_THROTTLED_FROM = 0.05  # of the time


def scope_line(judgement: Judgement) -> str:
    if not (scope := judgement.run.scope) or not scope.count:
        return ""
    names = _some([PurePosixPath(file.path).name for file in scope.files], scope.count)
    functions = _some([name for file in scope.files for name in file.functions])
    suites = dict.fromkeys(name for runner in judgement.run.plan.runners for name in runner.suites)
    line = f"{figures.counted(scope.count, 'file')}, +{scope.added:,} −{scope.removed:,} lines: {names}"
    return (
        line
        + (f", in {functions}" if functions else "")
        + (f" · suites: {', '.join(suites)}" if suites else "")
    )


def scope_table(judgement: Judgement) -> Table:
    table = Table(["file", "functions", "lines"], text_columns=2)
    for file in judgement.run.scope.files if judgement.run.scope else ():
        texts = [file.path[:200], ", ".join(file.functions)[:400], f"+{file.added} −{file.removed}"]
        table.rows.append(Row(texts, (QUIET, 0), 0))
    return table


def runner_lines(runner: RunnerResult, judgement: Judgement) -> Iterator[tuple[str, str]]:
    if runner.code:
        suites = [suite for each in judgement.runners for suite in each.suites]
        exercised = [check.cell for suite in suites for check in suite.checks if check.status != "not run"]
        yield "Code", code.summary(runner.code, None if judgement.is_inspection else exercised)
    yield (
        "Inference",
        " · ".join([*_measured_inference(runner), *_estimated_inference(runner)]) or _types(runner),
    )
    yield "Energy", _energy(runner)
    yield "Conditions", "; ".join(dict.fromkeys(_disturbances(runner)))


def runner_tables(runner: RunnerResult) -> list[Table]:
    return [*(code.tables(runner.code) if runner.code else ()), _energy_table(runner)]


def _energy_table(runner: RunnerResult) -> Table:
    table = Table(["energy", "base", "head", "% more", "95% interval"])
    for suite in runner.suites:
        unit = "a token" if suite.unit == "t/s" else "an execution"
        for result in suite.cells:
            if energy := result.energy:
                amounts = [f"{figures.joules(each)} {unit}" for each in (energy.base, energy.head)]
                spread = " to ".join(map(figures.signed, energy.interval_pct))
                table.rows.append(
                    Row([result.cell, *amounts, figures.signed(energy.more_pct), spread], (NOTED, 0), 0)
                )
    return table


def _some(names: Sequence[str], count: int = 0) -> str:
    unique = list(dict.fromkeys(names))
    more = max(count, len(unique)) - len(unique[:_NAMED])
    return ", ".join(unique[:_NAMED]) + (f" and {more:,} more" if more else "")


def _cells(runner: RunnerResult) -> list[CellResult]:
    return [each for suite in runner.suites for each in suite.cells if not each.muted]


def _measured_inference(runner: RunnerResult) -> Iterator[str]:
    """Only beside kernel suites; alone, llama-bench's own table says it all."""
    if all(suite.unit == "t/s" for suite in runner.suites):
        return
    tests = [each for suite in runner.suites if suite.unit == "t/s" for each in suite.cells]
    for model in dict.fromkeys(each.cell.params.get("model", "") for each in tests):
        own = [each for each in tests if each.cell.params.get("model", "") == model]
        moved = sorted(
            ((each.change.faster_pct or 0, each.cell.op) for each in own if each.change.verdict in MOVED),
        )
        quiet = "unchanged" if all(each.change.verdict == "same" for each in own) else "no change shown"
        changes = [f"{name} {figures.change_of(pct)}" for pct, name in moved]
        yield f"{model}, measured: {_some(changes) or quiet}"


def _estimated_inference(runner: RunnerResult) -> Iterator[str]:
    for each in estimate_inference(runner.suites):
        if each.time_share:
            share = f"products that take {each.time_share:.0%} of its time"
        else:
            share = f"{each.arithmetic_share:.0%} of its matrix products, and no other work"
        what = "generation" if each.width == 1 else f"prompt ({each.width})"
        yield f"{each.model}, estimate: {what} {figures.change_of(each.faster_pct)} (from {share})"


def _types(runner: RunnerResult) -> str:
    verdicts: dict[str, set[str]] = {}
    for result in _cells(runner):
        params = result.cell.params
        if result.cell.op.startswith("MUL_MAT") and (name := params.get("type") or params.get("type_a")):
            verdicts.setdefault(name, set()).add(result.change.verdict)
    groups = {f"{way} for weights in": [name for name in verdicts if way in verdicts[name]] for way in MOVED}
    if not any(groups.values()):
        return ""
    groups["unaffected:"] = [name for name, seen in verdicts.items() if seen == {"same"}]
    return "; ".join(f"{label} {', '.join(names)}" for label, names in groups.items() if names)


def _energy(runner: RunnerResult) -> str:
    measured = [(each.cell, each.energy) for each in _cells(runner) if each.energy]
    if not measured:
        moved = any(each.change.verdict in MOVED for each in _cells(runner))
        built = [part for part in runner.parts if part.builds and part.suites]
        return f"not measured{_why_no_energy(built[0].conditions)}" if moved and built else ""
    cell, most = max(measured, key=lambda each: figures.factor(each[1].more_pct))
    spread = " to ".join(map(figures.signed, most.interval_pct))
    amounts = f"{figures.joules(most.base)} → {figures.joules(most.head)}"
    line = f"{figures.signed(most.more_pct)}% ({spread}) on {cell}, {amounts}"
    if any(part.conditions and part.conditions.whole_socket for part in runner.parts):
        line += " for the whole socket, CPU included"
    return line


def _why_no_energy(conditions: Conditions | None) -> str:
    no_sensor = "" if conditions and "W" in conditions.ranges else "no power sensor"
    return f" ({why})" if (why := (conditions and conditions.no_energy) or no_sensor) else ""


def _disturbances(runner: RunnerResult) -> Iterator[str]:
    for conditions in filter(None, (part.conditions for part in runner.parts)):
        for reason, share in conditions.throttled.items():
            if share >= _THROTTLED_FROM:
                yield f"the device was throttled ({reason}) for {share:.0%} of the time"
        if conditions.other_processes:
            yield "another process used the device"
