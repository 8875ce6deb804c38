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


def render(findings: Sequence[Finding], name: str, output_format: str, kind: str = "runner") -> str:
    """Returns the findings on a runner or a repository in the given format, with their secrets masked."""
    findings = [replace(finding, detail=redact(finding.detail)) for finding in findings]
    if output_format == "json":
        return _as_json(findings, kind, name)
    title = _title(findings, f"{kind.capitalize()} {name}")
    if output_format == "markdown":
        return _as_markdown(findings, title)
    return _for_terminal(findings, title)


def _as_json(findings: Sequence[Finding], kind: str, name: str) -> str:
    document = {
        "format": _FORMAT_VERSION,
        kind: name,
        "fit": is_fit(findings),
        "findings": [asdict(finding) for finding in findings],
    }
    return json.dumps(document, indent=2) + "\n"


def _as_markdown(findings: Sequence[Finding], title: str) -> str:
    template = with_templates_of(__package__).get_template("doctor.md.j2")
    return template.render(title=title, findings=findings, marks=_MARKS, version=__version__)


def _title(findings: Sequence[Finding], subject: str) -> str:
    if is_fit(findings):
        state = f"{_MARKS['ok']} {subject} is fit"
    else:
        state = f"{_MARKS['problem']} {subject} is unfit"
    counts = Counter[str](finding.status for finding in findings)
    totals = [counted(counts[status], status) for status in ("problem", "warning") if counts[status]]
    if not totals:
        return state
    return f"{state}: {', '.join(totals)}"


def _for_terminal(findings: Sequence[Finding], title: str) -> str:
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
    return f"{title}\n\n{table}"
