"""The charts of a run: in its folder, on its page, and in its comment."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect
from support import logs, records
from support.programs import TOOLS, missing

from kerneldelta.record import storage

HOSTILE = '</script><i>"]%%{init}\x07'


@pytest.fixture
def swept(judge_head, project, no_probe_processes):
    def run(behaviour):
        project.configure(replace=("[48, 64]", '["1..512"]'))
        judge_head(behaviour, "--out", "out")
        return Path("out/report.md").read_text()

    return run


def band(factor, first, last):
    return {f"type=q4_0 n={n}": factor for n in range(first, last + 1)}


def mermaid_in(report):
    (source,) = re.findall(r"```mermaid\n(.*?)\n```", report, re.DOTALL)
    return source


def described(svg):
    return [each.get("aria-label", "") for each in ElementTree.parse(svg).iter()]


def test_a_sweep_is_drawn_with_both_arms_and_the_change_the_worst_first(swept):
    swept(band(1.25, 49, 64))
    svg, quiet = sorted(Path("out/charts").glob("*.svg"))
    assert ("q4_0" in svg.name, "iq4_nl" in quiet.name) == (True, True)
    assert svg.with_suffix(".png").read_bytes().startswith(b"\x89PNG")
    labels = described(svg)
    assert any(re.match(r"x: 56; µs: 12[45]\.?\d*; arm: head", label) for label in labels)
    assert any(re.search(r"n: 56; % faster: −(20|19\.9).*slower: .* \(−.* to −", label) for label in labels)
    assert any(re.search(r"n: 400;.*screened", label) for label in labels)


def test_the_comment_has_one_short_chart_that_keeps_a_narrow_band(swept):
    source = mermaid_in(swept(band(2.5, 201, 208)))
    changes = [float(each) for each in source.rpartition("[")[2].rstrip("]").split(",")]
    assert [place * 8 for place, change in enumerate(changes) if change < -50] == [200, 208]
    assert len(source) < 1000


def test_a_quiet_run_has_no_chart_in_its_comment_and_leaves_no_earlier_chart(swept, judge_head, project):
    assert "mermaid" not in swept({})
    assert len(list(Path("out/charts").iterdir())) == 4
    project.configure()
    judge_head({}, "--out", "out")
    assert list(Path("out/charts").iterdir()) == []


def test_the_page_shows_a_wrong_result_and_a_band_in_its_maps(swept, kd, page):
    swept(band(1.25, 49, 64) | {"type=iq4_nl n=16": "wrong"})
    Path("run.html").write_text(kd("report", "out", "--format", "html").out)
    page.goto(Path("run.html").resolve().as_uri())
    expect(page.locator(".square.broken")).to_have_text("✖ wrong")
    expect(page.locator(".map", has=page.locator(".slower")).locator("th[scope=col]").nth(1)).to_have_text(
        "n=49–64"
    )
    assert page.locator("#charts img").evaluate_all("all => all.map(each => each.naturalWidth > 0)") == [
        True,
        True,
    ]
    expect(page.locator("body")).not_to_contain_text("xychart")


def test_llama_bench_is_drawn_against_depth_and_micro_batch(kd):
    for name, rate in (("old", 100), ("new", 80)):
        rows = [
            logs.bench_records({(512, 0, depth): rate for depth in (0, 4096, 8192)}, n_ubatch=size)
            for size in (16, 64, 512)
        ]
        Path(name).write_text(logs.as_jsonl([row for some in rows for row in some]))
    kd("compare", "old", "new", "--out", "out")
    axes = [path.stem.rpartition("-")[2] for path in Path("out/charts").glob("*.svg")]
    assert sorted(axes) == ["depth"] * 3 + ["n_ubatch"] * 3


@pytest.fixture
def hostile_run(tmp_path):
    cells = [records.cell_record(1 + n // 64, type=HOSTILE, n=n) for n in (16, 32, 64, 128)]
    storage.save(records.run(records.part(cells)), tmp_path)
    return tmp_path


def test_negative_values_and_fractions_are_drawn(judge_head, project, no_probe_processes):
    project.configure(replace=("[48, 64]", "[-4, 0.25, 0.5, 8]"))
    judge_head({"type=q4_0 n=-4": 1.25}, "--out", "out")
    assert '"n" ["-4", "0.25", "0.5", "8"]' in mermaid_in(Path("out/report.md").read_text())


def test_a_name_stays_text_on_the_page_and_in_a_file_s_name(hostile_run, kd, page):
    Path("run.html").write_text(kd("report", hostile_run, "--format", "html", "--out", "out").out)
    page.goto(Path("run.html").resolve().as_uri())
    expect(page.locator("#maps")).to_contain_text("</script><i>")
    expect(page.locator("i")).to_have_count(0)
    (svg,) = Path("out/charts").glob("*.svg")
    assert any("</script>" in label for label in described(svg))


def test_the_real_mermaid_draws_both_kinds_of_chart(hostile_run, swept, kd, page):
    if not (TOOLS / "github/mermaid.min.js").exists():
        missing("needs Mermaid, which `make test` fetches with npm")
    reports = [kd("report", hostile_run, "--format", "markdown").out, swept(band(1.25, 49, 64))]
    page.add_script_tag(path=TOOLS / "github/mermaid.min.js")
    for report in reports:
        svg = page.evaluate("async source => (await mermaid.render('chart', source)).svg", mermaid_in(report))
        assert (svg.count('class="line-plot'), "% faster" in svg) == (2, True)
