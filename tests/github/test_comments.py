"""Whole comments, from real runs through the real jobs. UPDATE_EXPECTED=1 rewrites the files in comments/."""

import os
import re
from pathlib import Path

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options
from support import records

from kerneldelta.record import Build, storage

EXPECTED = Path(__file__).with_name("comments")
SLOWER = {"type=iq4_nl n=64": 6.5, "type=iq4_nl n=96": 5.4}
GRID = ('["q4_0", "iq4_nl"], n = [48, 64]', '["iq4_nl", "q5_0", "q4_0"], n = [48, 64, 96, 128]')
ERROR = """echo "$PWD/src/mmq.cuh:12:3: error: no member named 'load' in 'tile<16, 8>'"; exit 1"""
ERROR_ON_WINDOWS = f'[ "$KERNELDELTA_ARCH" != windows ] || {{ {ERROR}; }}'


def runner(name, arch, extra=""):
    return f'[[runner]]\nname = "{name}"\narch = "{arch}"\n{extra}\n'


ONE = runner("epyc", "cpu")
FOUR = (
    runner("board-a", "cpu")
    + runner("board-b", "cpu")
    + runner("mi50", "gfx906", "required = false")
    + runner("windows", "windows", "build_only = true")
)
# The config, base's files, head's behaviour and head's files
CASES = {
    "regression": (ONE, {}, SLOWER, {}),
    "all-clear": (ONE, {}, {}, {}),
    "broken-build": (ONE, {}, {}, {"build.sh": ERROR}),
    "four-runners": (FOUR, {"build.sh": ERROR_ON_WINDOWS}, SLOWER, {"build.sh": "true"}),
}


@pytest.fixture
def publish(github, workflow, project, propose):
    def run(config, parts):
        project.configure(config)
        number = github.open_pull(propose())
        planned = workflow.push(number)
        workflow.hand_in(planned, *parts)
        reported = workflow.report(planned)
        return github.said(number)[0], reported

    return run


@pytest.mark.parametrize("name", CASES)
def test_the_comment_reads_as_expected(github, workflow, project, propose, name):
    config, base_files, behaviour, head_files = CASES[name]
    project.configure(config, "energy = false\n", GRID)
    steady_probe = (project.root / "probe.py").read_text().replace("random.gauss(1, 0.001)", "1")
    project.write(files={"probe.py": steady_probe, **base_files})
    kernel = {"src/mmq.cuh": "void load_tiles() {\n    int width = 64;\n}\n"}
    number = github.open_pull(head := propose(behaviour, kernel | head_files))
    planned = workflow.push(number)
    workflow.bench(planned, offline=["bench-mi50-1"])
    workflow.report(planned)

    text = github.said(number)[0].partition("\n")[2].replace(github.url, "https://github.invalid")
    for commit, fixed in ((planned.plan_output.revisions.base, "a1b2c3d4"), (head, "e4f5a6b7")):
        text = text.replace(commit, fixed * 5).replace(commit[:8], fixed)
    text = re.sub(r"(?s)(<summary>Environment</summary>).*?(</details>)", r"\1 (this machine's) \2", text)
    if os.environ.get("UPDATE_EXPECTED"):
        (EXPECTED / f"{name}.md").write_text(text)
    assert text == (EXPECTED / f"{name}.md").read_text()


def test_ten_thousand_cells_fit_and_the_worst_are_kept(publish, workflow):
    cells = [
        records.cell_record(6.5 if (m, n) == (777, 3) else 1.2 if n % 2 else 1, m=m, n=n)
        for m in range(1, 1001)
        for n in range(1, 11)
    ]
    text, reported = publish(ONE, [records.part(cells, "epyc")])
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
    publish(ONE, [records.part([], "epyc", builds={"base": Build("built"), "head": failed})])
    workflow.command(1, f"/bench accept {nasty}")
    html = cmarkgfm.github_flavored_markdown_to_html(github.said(1)[0], Options.CMARK_OPT_UNSAFE)
    assert "the last line\n</code></pre>" in html
    assert "<img" not in html
    assert 'href="b"' not in html
