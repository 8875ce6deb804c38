"""Chooses a format, and keeps the markdown and the charts beside the record."""

from collections.abc import Callable
from pathlib import Path

from ..judge.results import Judgement
from ..record.storage import write_atomically
from . import data, html, markdown, spreadsheet, terminal
from .charts import MOST_CHARTS, chart_of, save_charts
from .curves import curves_of

REPORT_FILE = "report.md"
RENDERERS: dict[str, Callable[[Judgement], str]] = {
    "term": terminal.render,
    "markdown": markdown.render,
    "json": data.render_json,
    "csv": spreadsheet.render_csv,
    "html": html.render,
}


def save_report(judgement: Judgement, folder: Path) -> None:
    write_atomically(folder / REPORT_FILE, markdown.render(judgement).encode())
    save_charts([chart_of(curve) for curve in curves_of(judgement)[:MOST_CHARTS]], folder)
