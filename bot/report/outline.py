"""Puts the report of a run together, as a list of blocks from top to bottom."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..judge.results import MOVED, WORST_FIRST, Judgement, RunnerResult
from ..record import Problem, Revision
from . import explanation, figures, headline, runners
from .blocks import NOTHING, Block, Fold, Group, Omissions, Table, Text
from .causes import cause_lines
from .coverage import coverage_phrase
from .curves import curves_of
from .escaping import Markdown, as_text, bold, bullets, code, fenced, joined
from .growth import growth_warning
from .mermaid import chart_block
from .suite_section import SuiteSection

_PROBLEM_MARKS = {"broken": "❌", "unmeasured": "⚪", "warning": "⚠️"}
_MAX_PROBLEMS = 10  # of one runner


@dataclass(frozen=True)
class _RunnerSection:
    runner: RunnerResult
    suites: list[SuiteSection]


def report_blocks(
    judgement: Judgement, *, folds: bool = True, chart: bool = True, notes: Sequence[Block] = ()
) -> list[Block]:
    """Gives the report. `notes` stand under its first two lines.

    Without folds, as for a terminal, quiet tables stand in the open and details and the chart are left out.
    """
    sections = _runner_sections(judgement)
    what_changed = [explanation.scope_table(judgement)]
    for section in sections:
        what_changed += explanation.runner_tables(section.runner)

    blocks: list[Block] = [*_first_lines(judgement), *notes]
    if _is_fleet(judgement):
        blocks += [runners.runner_table(judgement), runners.dispute_table(judgement)]
    for section in sections:
        blocks += _results(section, judgement, folds)
    if folds and chart and any(suite.counts().keys() & set(MOVED) for suite in judgement.suites):
        blocks += chart_block(curves_of(judgement))
    if judgement.is_inspection:
        blocks += what_changed
    scope = explanation.scope_line(judgement)
    if scope:
        blocks.append(Text(_labelled("Scope", scope[:600])))
    blocks.append(Omissions())
    if folds:
        blocks.append(_all_cells(sections, judgement))
        if not judgement.is_inspection:
            blocks.append(Fold("What changed", what_changed))
        blocks += [_environments(sections), _reproduction(judgement)]
    return blocks


def _runner_sections(judgement: Judgement) -> list[_RunnerSection]:
    """Gives a section for each runner that sent a result, the worst first."""
    tested = [runner for runner in judgement.runners if runner.tested]
    tested.sort(key=lambda runner: WORST_FIRST.index(runner.verdict))
    controls = judgement.run.plan.controls
    return [
        _RunnerSection(runner, runners.describe_suites(runner, tested[:place], controls))
        for place, runner in enumerate(tested)
    ]


def _is_fleet(judgement: Judgement) -> bool:
    """Whether the report needs a table of runners, and their names."""
    only_builds = judgement.runners[0].planned.build_only and not judgement.is_inspection
    return len(judgement.runners) > 1 or only_builds


def _first_lines(judgement: Judgement) -> list[Text]:
    run = judgement.run
    findings = [headline.correctness(judgement), growth_warning(judgement.suites), coverage_phrase(judgement)]
    verdict = joined([bold(headline.title(judgement)), *findings], " · ")
    compared = joined([_revision(run.base), _revision(run.head)], " → ")
    return [Text(verdict), Text(joined([compared, *headline.context(judgement)], " · "))]


def _revision(revision: Revision) -> Markdown:
    return code(figures.revision_name(revision)[:200])


def _results(section: _RunnerSection, judgement: Judgement, folds: bool) -> list[Block]:
    blocks: list[Block] = [*_problems(section.runner.problems)]
    for suite in section.suites:
        blocks.append(Text(Markdown(f"{bold(suite.name)} · {as_text(suite.summary)}")))
        blocks += suite.tables
        if not folds:
            blocks += suite.quiet_tables
        blocks.append(Text(bullets(note[:500] for note in suite.notes), brief=NOTHING))
    for line in cause_lines(section.runner, judgement.run):
        blocks.append(Text(_labelled("Cause", line[:500]), brief=NOTHING))
    for label, line in explanation.runner_lines(section.runner):
        if line:
            blocks.append(Text(_labelled(label, line[:900]), brief=_labelled(label, line[:200])))
    if _is_fleet(judgement):
        return [Group(Markdown(f"#### {as_text(section.runner.name)}"), blocks)]
    return blocks


def _labelled(label: str, line: str) -> Markdown:
    return joined([bold(label), line])


def _problems(problems: Sequence[Problem]) -> Iterator[Text]:
    for problem in problems[:_MAX_PROBLEMS]:
        where = f"{as_text(problem.suite)}: " if problem.suite else ""
        yield Text(Markdown(f"{_PROBLEM_MARKS[problem.effect]} {where}{as_text(problem.message[:600])}"))
        if problem.excerpt:
            yield Text(fenced(problem.excerpt[:2500]), brief=NOTHING)
        if problem.log:
            yield Text(Markdown(f"Log: {code(problem.log[:400])}"), brief=NOTHING)
    if len(problems) > _MAX_PROBLEMS:
        yield Text(as_text(f"… and {figures.counted(len(problems) - _MAX_PROBLEMS, 'more problem')}."))


def _all_cells(sections: Sequence[_RunnerSection], judgement: Judgement) -> Fold:
    groups = []
    for section in sections:
        for suite in section.suites:
            names = [section.runner.name, suite.name] if _is_fleet(judgement) else [suite.name]
            tables: list[Table] = [*suite.quiet_tables, *suite.detail_tables]
            groups.append(Group(bold(joined(names, ", ")), tables))
    return Fold("All cells", groups)


def _environments(sections: Sequence[_RunnerSection]) -> Fold:
    tables = []
    if any(runners.environment(section.runner) for section in sections):
        tables = [Text(runners.environment_table(section.runner), brief=NOTHING) for section in sections]
    return Fold("Environment", tables)


def _reproduction(judgement: Judgement) -> Fold:
    command = shlex.join(judgement.run.reproduce)
    return Fold("Reproduce", [Text(fenced(command[:3000]))] if command else [])
