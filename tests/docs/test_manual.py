"""The manual's commands, configs, links and example, held to the product."""

import re
import runpy
import shlex

import pytest
from markdown_it import MarkdownIt
from support import records
from support.programs import ROOT, require
from support.project import git
from typer.main import get_command

from kerneldelta.cli.main import app
from kerneldelta.config.load import parse
from kerneldelta.judge.verdict import judge
from kerneldelta.report import data

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    tokens = MarkdownIt().parse(page.read_text())
    return [token.content for token in tokens if token.type == "fence" and token.info == language]


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.replace("\\\n", " ").splitlines())
    return [shlex.split(line, comments=True) for line in lines if line.startswith("kerneldelta ")]


def each(find):
    return [pytest.param(item, id=page.stem) for page in PAGES for item in find(page)]


@pytest.mark.parametrize("words", each(commands))
def test_a_command_has_only_options_that_exist(words):
    command, arguments = get_command(app), words[1 : words.index(">") if ">" in words else None]
    while hasattr(command, "commands") and not arguments[0].startswith("-"):
        command = command.commands[arguments.pop(0)]
    assert command.make_context(command.name, arguments).args == []


@pytest.mark.parametrize("text", each(lambda page: blocks(page, "toml")))
def test_a_config_loads(text):
    assert parse(text.encode(), "the example").model_fields_set


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    broken = []
    for target, anchor in re.findall(r"\]\((?!http)([^)# ]*)#?([^) ]*)\)", page.read_text()):
        file = page.parent / target if target else page
        if not file.exists() or (anchor and anchor not in anchors(file)):
            broken.append(f"{target}#{anchor}")
    assert broken == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)", PAGES[0].read_text()))
    assert listed == {page.name for page in PAGES[1:]}


def test_the_reference_is_that_of_today_s_schema():
    generator = runpy.run_path(str(ROOT / "docs/configuration.py"))
    assert generator["PAGE"].read_text() == generator["page"](), "run python docs/configuration.py"


def test_every_json_field_is_described():
    report = data.document(judge(records.run(records.part(records.grid()))))
    fields = {
        *report,
        *report["base"],
        *(key for name in ("runners", "suites", "cells", "checks") for key in report[name][0]),
    }
    described = set(re.findall(r"`(\w+)`", (ROOT / "docs/formats.md").read_text()))
    assert fields - described == set()


def test_the_probe_example_catches_a_kernel_that_skips_its_tail(kd, tmp_path, monkeypatch):
    require("c++")
    page, root = ROOT / "docs/probes.md", tmp_path / "saxpy"
    kernel, probe = blocks(page, "cpp")
    config = blocks(page, "toml")[0]
    root.mkdir()
    monkeypatch.chdir(root)
    for name, text in {"saxpy.hpp": kernel, "probe.cpp": probe, "kerneldelta.toml": config}.items():
        (root / name).write_text(text)
    git(root, "init")
    git(root, "add", "--all")
    git(root, "commit", "--message", "Add saxpy")
    (root / "saxpy.hpp").write_text(kernel.replace("i < n;", "i < n / 16 * 16;"))
    result = kd("run", "--format", "json")
    outcomes = {check["params"]["n"]: (check["base"], check["head"]) for check in result.json["checks"]}
    assert outcomes == {"1000": ("pass", "fail"), "100000": ("pass", "pass")}
    assert result.code == 1
    assert result.json["verdict"] == "broken"
