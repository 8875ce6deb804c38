"""The findings as markdown to paste, for a terminal, or as JSON."""

import json
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace

from jinja2 import PackageLoader
from rich.console import Console
from rich.table import Table

from .. import __version__
from ..process.environment import redact
from ..progress import as_log_line
from ..report.figures import counted
from ..report.markdown import TEMPLATES
from .findings import Finding, is_fit

_FORMAT_VERSION = 1
_MARKS = {"ok": "✅", "warning": "🟡", "problem": "❌", "skipped": "⚪"}
_PIPED_WIDTH = 140


def render(findings: Sequence[Finding], runner: str, output_format: str) -> str:
    findings = [replace(each, detail=redact(each.detail)) for each in findings]
    if output_format == "json":
        listed = [asdict(each) for each in findings]
        document = {"format": _FORMAT_VERSION, "runner": runner, "fit": is_fit(findings), "findings": listed}
        return json.dumps(document, indent=2) + "\n"
    if output_format == "markdown":
        template = TEMPLATES.overlay(loader=PackageLoader(__package__)).get_template("doctor.md.j2")
        return template.render(
            title=_title(findings, runner), findings=findings, marks=_MARKS, version=__version__
        )
    return _for_terminal(findings, runner)


def _title(findings: Sequence[Finding], runner: str) -> str:
    counts = Counter[str](each.status for each in findings)
    words = [counted(counts[status], status) for status in ("problem", "warning") if counts[status]]
    state = f"{_MARKS['ok']} Runner {runner} is fit" if is_fit(findings) else f"❌ Runner {runner} is unfit"
    return f"{state}: {', '.join(words)}" if words else state


def _for_terminal(findings: Sequence[Finding], runner: str) -> str:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for each in findings:
        lines = [each.detail, *([f"Fix: {each.fix}"] if each.fix else [])]
        grid.add_row(f"{_MARKS[each.status]} {each.check}", "\n".join(map(as_log_line, lines)))
    width = shutil.get_terminal_size((_PIPED_WIDTH, 0)).columns
    console = Console(width=width, markup=False, highlight=False, emoji=False)
    with console.capture() as drawn:
        console.print(grid)
    return "\n".join([_title(findings, runner), "", *map(str.rstrip, drawn.get().splitlines()), ""])
