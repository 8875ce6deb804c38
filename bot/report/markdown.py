"""The report as markdown, cut to a size if need be: the least important rows go, and are counted."""

import bisect
import shlex
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..judge.results import WORST_FIRST, Judgement, RunnerResult
from . import escaping, explanation, figures, headline, runners
from .sections import SuiteSection, describe_suite
from .tables import Row, Table

COMMENT_BYTES = 60_000  # GitHub refuses more than 65,535
_SHORTEST_ROW = 10  # bytes

TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    undefined=StrictUndefined,
    finalize=escaping.as_text,  # every value is text unless it is marked as markdown
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
TEMPLATES.filters |= {
    "code": escaping.code,
    "fenced": escaping.fenced,
    "table_row": escaping.table_row,
    "markdown": escaping.Markdown,
    "revision": figures.revision_name,
    "counted": figures.counted,
}


@dataclass(frozen=True)
class _RunnerSection:
    runner: RunnerResult
    suites: list[SuiteSection]
    environment: list[tuple[str, str]]
    lines: list[tuple[str, str]]
    tables: list[Table]  # the detail behind the lines


class Document:
    def __init__(self, judgement: Judgement, folds: bool = True) -> None:
        """Without folds, as for a terminal, quiet tables stand in the open and details are left out."""
        controls = judgement.run.plan.controls
        tested = [runner for runner in judgement.runners if runner.tested]
        sections = [
            _RunnerSection(
                runner,
                [describe_suite(suite, controls) for suite in runner.suites if suite.checks],
                [(name, value) for name, value in runners.environment(runner) if value],
                [(name, line) for name, line in explanation.runner_lines(runner, judgement) if line],
                explanation.runner_tables(runner),
            )
            for runner in sorted(tested, key=lambda runner: WORST_FIRST.index(runner.verdict))
        ]
        fleet = len(judgement.runners) > 1 or (
            judgement.runners[0].planned.build_only and not judgement.is_inspection
        )
        overview = [runners.runner_table(judgement), runners.dispute_table(judgement)] if fleet else []
        suites = [suite for section in sections for suite in section.suites]
        tables = [*overview, *(table for suite in suites for table in (*suite.tables, *suite.quiet_tables))]
        tables += [table for suite in suites for table in suite.detail_tables if folds]
        why = [explanation.scope_table(judgement), *(table for each in sections for table in each.tables)]
        tables += why if folds or judgement.is_inspection else []
        self._rows: list[Row] = sorted(
            (row for table in tables for row in table.rows), key=lambda row: row.rank
        )
        self._values = {
            "run": judgement.run,
            "title": headline.title(judgement),
            "correctness": headline.correctness(judgement),
            "context": list(filter(None, headline.context(judgement))),
            "overview": overview,
            "scope": explanation.scope_line(judgement),
            "why": [] if judgement.is_inspection else why,
            "inspected": why if judgement.is_inspection else [],
            "fleet": fleet,
            "sections": sections,
            "cells": sum(suite.cells for suite in suites),
            "reproduce": shlex.join(judgement.run.reproduce),
            "folds": folds,
        }

    def render(self, max_rows: int | None = None, brief: bool = False) -> str:
        kept = len(self._rows) if max_rows is None else max_rows
        for index, row in enumerate(self._rows):
            row.shown = index < kept
        hidden = self._rows[kept:]
        return TEMPLATES.get_template("report.md.j2").render(
            self._values,
            omitted_rows=len(hidden),
            omitted_cells=sum(row.cells for row in hidden),
            brief=brief,
        )

    def fitted(self, max_bytes: int) -> str:
        def size(rows: int, brief: bool) -> int:
            return len(self.render(rows, brief).encode())

        brief = size(0, brief=False) > max_bytes / 2  # logs and environments must not crowd out results
        counts = range(min(len(self._rows), max_bytes // _SHORTEST_ROW) + 1)
        fitting = bisect.bisect_right(counts, max_bytes, key=lambda rows: size(rows, brief))
        text = self.render(max(fitting - 1, 0), brief)
        return text.encode()[:max_bytes].decode(errors="ignore")


def render(judgement: Judgement, max_bytes: int | None = None) -> str:
    document = Document(judgement)
    return document.render() if max_bytes is None else document.fitted(max_bytes)
