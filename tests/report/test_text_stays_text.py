"""Names and messages come from pull requests, logs and artifacts. None may act as markup or a command."""

import csv
import io
import json
import re
from html.parser import HTMLParser

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options
from hypothesis import given
from hypothesis import strategies as st
from support import records

from kerneldelta.judge.verdict import judge
from kerneldelta.record import ChangedFile, Problem, Scope
from kerneldelta.report import escaping
from kerneldelta.report.output import RENDERERS

AWKWARD = [
    "gemm<float>",
    "a|b",
    "`tick``",
    "</details><img src=x>",
    "[link](https://example.invalid)",
    "https://example.invalid",
    "@maintainers #12",
    "**bold** _slant_ ~~gone~~ $x$",
    "```\n# heading",
    "\n::error::x ##[error]y",
    "\x1b[31mred",
    "=1+1",
]
PIECES = [*"<>|`*_[]()#@&~$\\!:=-+. \n", "a", "1", "www", "http://", "&lt;"]


class Page(HTMLParser):
    """Markdown as GitHub draws it."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data.replace("\u200b", "")


def judged(text):
    cells = [records.cell_record(1.5, op=text, type=f"{text}{row}", n=n) for row in "ab" for n in (text, 2)]
    cells.append(records.cell_record(head="crash", op=text, type=text))
    cells[0].muted = cells[-1].launches[0].head.detail = text
    part = records.part(cells, problems=[Problem("warning", text, text, text, text)])
    part.machine.environment = {text: text}
    part.suites[0].processes.head.device = text
    run = records.run(part)
    run.head.environment, run.reproduce = {"NAME": text}, ["kerneldelta", text]
    run.scope = Scope(1, 1, 1, [ChangedFile(text, 1, 1, [text])])
    return judge(run)


@pytest.mark.parametrize("text", AWKWARD)
def test_a_report_keeps_its_structure(text):
    markdown = RENDERERS["markdown"](judged(text))
    assert Page(markdown).tags == Page(RENDERERS["markdown"](judged("plain"))).tags


@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_a_value_reads_the_same_in_a_table_and_in_a_line(text):
    escaped, expected = escaping.as_text(text), " ".join(text.split())
    cell, line = Page(f"| {escaped} |\n|---|"), Page(escaped)
    assert cell.tags == ["table", "thead", "tr", "th"]
    assert cell.text.strip() == expected
    assert line.tags == (["p"] if expected else [])
    assert line.text.strip() == expected


@pytest.mark.parametrize("name", ["term", "markdown", "json", "csv"])
def test_no_format_gives_a_workflow_or_a_terminal_a_command(name, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")  # wraps the text at a command
    output = RENDERERS[name](judged("\n::error::x ##[error]y \x1b[31m"))
    assert "error" in output
    assert not re.search(r"^\s*::|##\[|\x1b", output, re.MULTILINE)


def test_json_keeps_the_very_text():
    text = " ".join(AWKWARD)
    assert json.loads(RENDERERS["json"](judged(text)))["cells"][0]["op"] == text


def test_a_spreadsheet_gets_no_formula_and_still_gets_numbers():
    row = next(csv.DictReader(io.StringIO(RENDERERS["csv"](judged("=1+1")))))
    assert row["op"] == "'=1+1"
    assert round(float(row["faster_pct"])) == -33
