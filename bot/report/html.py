"""The report as one web page that needs no network, and the parts that the dashboard shares with it."""

from collections.abc import Sequence
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt

from ..judge.results import CellResult, Judgement
from . import headline, markdown
from .data import Fields

SHARED_FILES = ("style.css", "heat_map.js")
_TEMPLATES = Environment(loader=PackageLoader(__package__), undefined=StrictUndefined, autoescape=True)


def shared_file(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text(encoding="utf-8")


def page(title: str, text: str, suites: Sequence[Fields] = ()) -> str:
    """Makes a page of our own markdown, in which whatever came from outside is escaped already."""
    return _TEMPLATES.get_template("page.html.j2").render(
        title=title,
        body=MarkdownIt("commonmark").enable("table").render(text),
        style=shared_file("style.css"),
        suites=suites,
        scripts=[shared_file("heat_map.js"), shared_file("run.js")] if suites else [],
    )


def render(judgement: Judgement) -> str:
    heat_maps = []
    for runner in judgement.runners:
        for suite in runner.suites:
            cells = [_square(result) for result in suite.cells if not result.from_sweep]
            if cells:
                heat_maps.append({"name": f"{runner.name} · {suite.name}", "cells": cells})
    return page(headline.title(judgement), markdown.render(judgement), heat_maps)


def _square(result: CellResult) -> Fields:
    return {
        "op": result.cell.op,
        "params": list(result.cell.params.items()),
        "pct": result.change.faster_pct,
        "verdict": "muted" if result.muted else result.change.verdict,
    }
