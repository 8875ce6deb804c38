"""Puts the report of a tuning together, as a list of blocks."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ..judge.verdict import judge
from ..report import figures
from ..report.blocks import FASTER, NOTED, NOTHING, QUIET, Block, Fold, Group, Omissions, Row, Table, Text
from ..report.escaping import Markdown, as_text, bold, bullets, code, fenced, joined
from ..report.headline import MARKS
from ..report.outline import report_blocks
from .architectures import ArchRule, rules_by_architecture
from .cpp import as_cpp
from .record import Candidate, Figure, RunnerTuning, ShapeResult, SimplerRule, Tuning

_MOST_COLUMNS = 12
_MOST_TIES = 3
_MOST_EXCERPTS = 2


def title(tuning: Tuning) -> str:
    rules = rules_by_architecture(tuning)
    if len(tuning.runners) == 1:
        return _finding(tuning.runners[0])
    with_a_rule = sum(bool(rule.lines) for rule in rules)
    mark = (
        MARKS["faster" if with_a_rule else "same"]
        if any(each.has_measured for each in tuning.runners)
        else MARKS["unmeasured"]
    )
    return f"{mark} A rule for {with_a_rule} of {figures.counted(len(rules), 'architecture')}"


def tuning_blocks(tuning: Tuning, folds: bool = True) -> list[Block]:
    rules = rules_by_architecture(tuning)
    facts = [f"Tuning {', '.join(tuning.names)} against", code(figures.revision_name(tuning.base))]
    devices = [runner.device or runner.runner for runner in tuning.runners]
    blocks: list[Block] = [Text(bold(title(tuning))), Text(joined([joined(facts), *devices], " · "))]
    blocks.append(_rule_table(rules))
    disputes = [
        f"The boards of {rule.arch} disagree, so base stays there." for rule in rules if rule.is_disputed
    ]
    blocks.append(Text(bullets(disputes)))
    if source := as_cpp(tuning.names, rules):
        blocks.append(Text(fenced(source, "cpp")))
    for runner in tuning.runners:
        own = list(_runner_blocks(runner, folds))
        heading = Markdown(f"#### {as_text(runner.runner)}: {as_text(_finding(runner))}")
        blocks += [Group(heading, own)] if len(tuning.runners) > 1 else own
    blocks.append(Omissions())
    if folds and not any(runner.confirmation for runner in tuning.runners):
        blocks.append(Fold("Reproduce", [Text(fenced(shlex.join(tuning.reproduce)[:3000]))]))
    return blocks


def short_name(values: Mapping[str, str]) -> str:
    return "/".join(values.values())


def _finding(runner: RunnerTuning) -> str:
    if not runner.has_measured:
        why = (
            next((each.finding for each in runner.candidates), "")
            if runner.finished
            else "it was interrupted"
        )
        return f"{MARKS['unmeasured']} Not tuned: {why}"
    gains = [shape.figure.faster_pct for shape in runner.shapes if shape.best and shape.figure]
    candidates = figures.counted(len(runner.candidates), "candidate")
    if not runner.lines:
        mark = MARKS["inconclusive" if runner.notes else "same"]
        return (
            f"{mark} Base stays: none of {candidates} {'was proved to beat' if runner.notes else 'beats'} it"
        )
    winner = runner.lines[0].candidate if runner.form == "one value" else f"A rule {runner.form}"
    size = f", up to {figures.size_of(max(gains))}" if gains else ""
    shapes = figures.counted(len(runner.shapes), "shape")
    return f"{MARKS['faster']} {winner} wins: faster on {len(gains):,} of {shapes}{size}"


def _rule_table(rules: Sequence[ArchRule]) -> Table:
    named = ["architecture"] if len(rules) > 1 else []
    table = Table([*named, "where", "use"], text_columns=3)
    for rule in rules if any(rule.lines for rule in rules) else ():
        rows = [(_where(line.where) or "everywhere", line.candidate) for line in rule.lines]
        if all(line.where for line in rule.lines):
            rows.append(("elsewhere" if rows else "everywhere", "base"))
        table.rows.extend(Row([rule.arch, *row] if named else row, (FASTER, -1e9)) for row in rows)
    return table


def _where(where: Mapping[str, Sequence[str]]) -> str:
    return " and ".join(f"{axis} = {', '.join(values).replace('..', '–')}" for axis, values in where.items())


def _runner_blocks(runner: RunnerTuning, folds: bool) -> Iterator[Block]:
    notes = list(runner.notes)
    if runner.patch:
        notes.append(f"The patch against base is {runner.patch}, beside this report.")
    if unreached := sum(not shape.is_reached for shape in runner.shapes):
        notes.append(
            f"No candidate changes the code of {figures.counted(unreached, 'shape')}, which the tables omit."
        )
    yield Text(bullets(notes))
    yield Group(
        bold("The winner of each shape, and its gain on fresh launches; = marks a tie"),
        _winner_tables(runner),
    )
    table = Table(["simpler rule", "winners", "losers", "its worst shape", "there, on fresh launches"])
    table.rows.extend(Row(_simpler_row(rule), (NOTED, 0)) for rule in runner.simpler)
    yield table
    table = Table(["candidate", "against base", "by the screening"], text_columns=3)
    table.rows.extend(Row(_candidate_row(each), (NOTED, 1)) for each in runner.candidates)
    yield table
    excerpts = {
        problem.excerpt: each.label
        for each in runner.candidates
        for problem in each.problems
        if problem.excerpt
    }
    for excerpt, label in list(excerpts.items())[:_MOST_EXCERPTS]:
        yield Group(as_text(f"{label}:"), [Text(fenced(excerpt[:2500]), brief=NOTHING)])
    if runner.confirmation:
        what = "The rule against base, on fresh launches and at widths between those that chose it"
        blocks = report_blocks(judge(runner.confirmation), folds=folds, chart=False)
        yield Group(Markdown(f"#### {what}"), [block for block in blocks if not isinstance(block, Omissions)])


def _winner_tables(runner: RunnerTuning) -> list[Table]:
    grids: dict[str, dict[str, dict[str, ShapeResult]]] = defaultdict(lambda: defaultdict(dict))
    has_several_suites = len({shape.suite for shape in runner.shapes}) > 1
    for shape in (shape for shape in runner.shapes if shape.is_reached):
        params, kind, width = shape.cell.params, shape.axes.kind, shape.axes.width
        fixed = [f"{key}={value}" for key, value in params.items() if key not in (kind, width)]
        value = params.get(kind, "")
        column = f"{width}={params[width]}" if width in params else "winner"
        name = ", ".join([f"{shape.suite}: {shape.cell.op}" if has_several_suites else shape.cell.op, *fixed])
        grids[name][f"{kind}={value}" if value.isdecimal() else value][column] = shape
    tables = []
    for name, rows in grids.items():
        columns = list(dict.fromkeys(column for row in rows.values() for column in row))
        for start in range(0, len(columns), _MOST_COLUMNS):
            page = columns[start : start + _MOST_COLUMNS]
            table = Table([name, *page])
            for label, row in rows.items():
                shapes = [row.get(column) for column in page]
                level = FASTER if any(shape and shape.best for shape in shapes) else QUIET
                table.rows.append(
                    Row([label, *(_entry(shape, runner) if shape else "" for shape in shapes)], (level, 0))
                )
            tables.append(table)
    return tables


def _entry(shape: ShapeResult, runner: RunnerTuning) -> Markdown:
    ties = [short_name(runner.values_of(label)) for label in shape.ties]
    tied = f"= {figures.first_few(ties, _MOST_TIES)}" if ties else ""
    if not (shape.best and shape.figure):
        return joined(["base", tied])
    gain = figures.change_of(shape.figure.faster_pct)
    return joined([bold(short_name(runner.values_of(shape.best))), tied, f"({gain})"])


def _simpler_row(rule: SimplerRule) -> list[object]:
    name = (
        rule.lines[0].candidate
        if rule.form == "one value"
        else f"{rule.form}, {figures.counted(len(rule.lines), 'line')}"
    )
    return [name, rule.winners, rule.losers, rule.worst, _change(rule.at_worst)]


def _change(figure: Figure | None) -> str:
    if figure is None:
        return "as base"
    return f"{figures.change_of(figure.faster_pct)} ({figures.interval(figure.interval_pct)})"


def _candidate_row(candidate: Candidate) -> list[object]:
    warnings = [problem.summary for problem in candidate.problems if problem.effect == "warning"]
    facts = "; ".join(filter(None, [candidate.finding, candidate.first_fault[:300], *warnings]))
    if candidate.same_as:
        facts = f"the same code and settings as {candidate.same_as}"
    return [candidate.label, f"{MARKS[candidate.verdict]} {candidate.verdict}", facts]
