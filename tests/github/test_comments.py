"""Whole comments, as maintainers see them. UPDATE_EXPECTED=1 rewrites the files in comments/."""

import os
from pathlib import Path

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options
from support import records

from kerneldelta.record import Build, Diagnostic, storage

EXPECTED = Path(__file__).with_name("comments")
SLOWER = {("iq4_nl", 64): 6.5, ("iq4_nl", 96): 5.4}
ERROR = "src/mmq.cuh:12:3: error: no member named 'load' in 'tile<16, 8>'"
FAILED = Build(
    "failed",
    reason="'cmake --build build' exited with code 1",
    excerpt=ERROR,
    log="bench-gfx1151-1/logs/build-head.log",
    diagnostics=[Diagnostic("src/mmq.cuh", 12, "no member named 'load'")],
)


def runner(name, arch, extra=""):
    return f'[[runner]]\nname = "{name}"\narch = "{arch}"\n{extra}\n'


ONE = runner("gfx1151", "gfx1151")
FOUR = (
    runner("strix-a", "gfx1151")
    + runner("strix-b", "gfx1151")
    + runner("mi50", "gfx906", "required = false")
    + runner("windows", "gfx1100", "build_only = true")
)
CASES = {
    "regression": (ONE, [records.part(records.grid(SLOWER), "gfx1151")]),
    "all-clear": (ONE, [records.part(records.grid(), "gfx1151")]),
    "broken-build": (ONE, [records.part([], "gfx1151", builds={"base": Build("built"), "head": FAILED})]),
    "four-runners": (
        FOUR,
        [
            records.part(records.grid(SLOWER), "strix-a"),
            records.part(records.grid({("iq4_nl", 64): 6.1, ("iq4_nl", 96): 5.2}), "strix-b"),
            records.part([], "windows", builds={"base": FAILED, "head": Build("built")}),
        ],
    ),
}


@pytest.fixture
def publish(github, workflow, project, propose):
    def run(config, parts):
        project.configure(config)
        number = github.open_pull(head := propose())
        planned = workflow.push(number)
        github.jobs |= dict.fromkeys(planned.jobs, "cancelled")
        workflow.hand_in(planned, *parts)
        reported = workflow.report(planned)
        [comment] = github.said(number)
        text = comment.partition("\n")[2].replace(github.url, "https://github.invalid")
        for commit, fixed in ((planned.plan_output.revisions.base, "a1b2c3d4"), (head, "e4f5a6b7")):
            text = text.replace(commit, fixed * 5).replace(commit[:8], fixed)
        return text, reported

    return run


@pytest.mark.parametrize("name", CASES)
def test_the_comment_reads_as_expected(publish, name):
    text, _ = publish(*CASES[name])
    if os.environ.get("UPDATE_EXPECTED"):
        (EXPECTED / f"{name}.md").write_text(text)
    assert text == (EXPECTED / f"{name}.md").read_text()


def test_ten_thousand_cells_fit_and_the_worst_are_kept(publish, workflow):
    cells = [
        records.cell_record(6.5 if (m, n) == (777, 3) else 1.2 if n % 2 else 1, m=m, n=n)
        for m in range(1, 1001)
        for n in range(1, 11)
    ]
    text, reported = publish(ONE, [records.part(cells, "gfx1151")])
    (workflow.folder / "comment.md").write_text(text)
    assert "Slower: 5,000 of 10,000 shapes, up to 6.5×" in text
    assert "6.5× slower" in text
    assert "Left out for length" in text
    assert len(text) < len(reported.summary.encode()) < 2**20
    assert len(storage.load(workflow.folder / "report").parts[0].suites[0].cells) == 10_000
    assert "Left out" not in (workflow.folder / "report/report.md").read_text()


def test_outside_text_stays_text_from_one_revision_to_the_next(publish, github, workflow):
    nasty = "<!-- end of report --> <img src=x> @owner [a](b)"
    failed = Build("failed", reason=nasty, excerpt=f"```\n{nasty}\nthe last line")
    publish(ONE, [records.part([], "gfx1151", builds={"base": Build("built"), "head": failed})])
    workflow.command(1, f"/bench accept {nasty}")
    html = cmarkgfm.github_flavored_markdown_to_html(github.said(1)[0], Options.CMARK_OPT_UNSAFE)
    assert "the last line\n</code></pre>" in html
    assert "<img" not in html
    assert 'href="b"' not in html


def test_the_comment_on_a_real_measurement_says_what_the_change_touched(github, workflow, propose):
    kernel = "void load_tiles() {\n    int width = 64;\n}\n"
    number = github.open_pull(propose({"n=64": 3}, {"src/mmq.cuh": kernel}))
    planned = workflow.push(number)
    workflow.bench(planned)
    workflow.report(planned)
    [comment] = github.said(number)
    assert "**🔴 Slower: 2 of 4 shapes, up to 3.0×** · results correct (4/4 on both arms)" in comment
    assert "**Scope** 2 files, +4 −1 lines: mmq.cuh, behaviour.json, in load_tiles · suites" in comment
    assert "| src/mmq.cuh |" in comment
