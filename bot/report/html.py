"""The report as one web page that needs no network, and the parts that the dashboard shares with it."""

import base64
from collections.abc import Sequence
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt

from ..judge.results import Judgement
from . import headline, markdown
from .charts import MOST_CHARTS, Chart, chart_of
from .curves import curves_of
from .data import Fields
from .maps import mapped
from .outline import report_blocks
from .shapes import shapes_of

SHARED_FILES = ("style.css", "heat_map.js")
_TEMPLATES = Environment(loader=PackageLoader(__package__), undefined=StrictUndefined, autoescape=True)


def shared_file(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text(encoding="utf-8")


def page(title: str, text: str, charts: Sequence[Chart] = (), suites: Sequence[Fields] = ()) -> str:
    """Makes a page of our own markdown, in which whatever came from outside is escaped already."""
    results, fold, details = text.partition("\n<details>")
    to_html = MarkdownIt("commonmark").enable("table").render
    return _TEMPLATES.get_template("page.html.j2").render(
        title=title,
        results=to_html(results),
        details=to_html(fold + details),
        style=shared_file("style.css"),
        charts=[(chart.title, base64.b64encode(chart.svg().encode()).decode()) for chart in charts],
        suites=suites,
        scripts=[shared_file("heat_map.js"), shared_file("run.js")] if suites else [],
    )


def render(judgement: Judgement) -> str:
    suites = [
        {"runner": runner.name, **mapped(shapes_of(suite))}
        for runner in judgement.runners
        for suite in runner.suites
    ]
    charts = [chart_of(curve) for curve in curves_of(judgement)[:MOST_CHARTS]]
    return page(
        headline.title(judgement), markdown.write(report_blocks(judgement, chart=False)), charts, suites
    )
