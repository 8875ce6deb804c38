"""The findings as markdown to paste, for a terminal, or as JSON."""

import json
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace

from rich.console import Console
from rich.table import Table

from .. import __version__
from ..process.environment import redact
from ..progress import as_log_line
from ..report.figures import counted
from ..report.templating import with_templates_of
from .findings import Finding, is_fit

_FORMAT_VERSION = 1
_MARKS = {"ok": "✅", "warning": "🟡", "problem": "❌", "skipped": "⚪"}
_PIPED_WIDTH = 140


def render(findings: Sequence[Finding], runner: str, output_format: str) -> str:
    """Returns the findings in the given format, with their secrets masked."""
    findings = [replace(finding, detail=redact(finding.detail)) for finding in findings]
    if output_format == "json":
        return _as_json(findings, runner)
    if output_format == "markdown":
        return _as_markdown(findings, runner)
    return _for_terminal(findings, runner)


def _as_json(findings: Sequence[Finding], runner: str) -> str:
    document = {
        "format": _FORMAT_VERSION,
        "runner": runner,
        "fit": is_fit(findings),
        "findings": [asdict(finding) for finding in findings],
    }
    return json.dumps(document, indent=2) + "\n"


def _as_markdown(findings: Sequence[Finding], runner: str) -> str:
    template = with_templates_of(__package__).get_template("doctor.md.j2")
    title = _title(findings, runner)
    return template.render(title=title, findings=findings, marks=_MARKS, version=__version__)


def _title(findings: Sequence[Finding], runner: str) -> str:
    if is_fit(findings):
        state = f"{_MARKS['ok']} Runner {runner} is fit"
    else:
        state = f"{_MARKS['problem']} Runner {runner} is unfit"
    counts = Counter[str](finding.status for finding in findings)
    totals = [counted(counts[status], status) for status in ("problem", "warning") if counts[status]]
    if not totals:
        return state
    return f"{state}: {', '.join(totals)}"


def _for_terminal(findings: Sequence[Finding], runner: str) -> str:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for finding in findings:
        text = as_log_line(finding.detail)
        if finding.fix:
            text += "\n" + as_log_line(f"Fix: {finding.fix}")
        grid.add_row(f"{_MARKS[finding.status]} {finding.check}", text)
    width = shutil.get_terminal_size((_PIPED_WIDTH, 0)).columns
    console = Console(width=width, markup=False, highlight=False, emoji=False)
    with console.capture() as drawn:
        console.print(grid)
    table = "".join(f"{line.rstrip()}\n" for line in drawn.get().splitlines())
    return f"{_title(findings, runner)}\n\n{table}"
