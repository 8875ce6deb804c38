"""The report as one web page that needs no network, and the parts that the dashboard shares with it."""

from collections.abc import Sequence
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt

from ..judge.results import Judgement
from . import headline, markdown
from .data import Fields

SHARED_FILES = ("style.css", "heat_map.js")
_TEMPLATES = Environment(loader=PackageLoader(__package__), undefined=StrictUndefined, autoescape=True)


def shared_file(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text(encoding="utf-8")


def page(title: str, text: str, suites: Sequence[Fields] = ()) -> str:
    """`text` is markdown from our templates, in which whatever came from outside is escaped already."""
    return _TEMPLATES.get_template("page.html.j2").render(
        title=title,
        body=MarkdownIt("commonmark").enable("table").render(text),
        style=shared_file("style.css"),
        suites=suites,
        scripts=[shared_file("heat_map.js"), shared_file("run.js")] if suites else [],
    )


def render(judgement: Judgement) -> str:
    suites = [
        {"name": f"{runner.name} · {suite.name}", "cells": cells}
        for runner in judgement.runners
        for suite in runner.suites
        if (
            cells := [
                {"op": each.cell.op, "params": list(each.cell.params.items()), "pct": each.change.faster_pct}
                | {"verdict": "muted" if each.muted else each.change.verdict}
                for each in suite.cells
                if not each.from_sweep
            ]
        )
    ]
    return page(headline.title(judgement), markdown.render(judgement), suites)
