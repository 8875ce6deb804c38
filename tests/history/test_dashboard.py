"""The dashboard in Chromium, of histories that `nightly` made, served under a sub-path."""

import itertools
import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect
from support.browser import serving
from support.project import PYTHON
from support.years import REPOSITORY, SUBJECT, commit, write_history

RUNNERS = ("gfx1151", "gfx906")
SUITES = {
    "mul_mat": """grid = { type = ["q4_0", "iq4_nl"], m = [1024, 4096], n = [48, 64, 96, 128] }
        table = { rows = "n", columns = "type" }""",
    "decode": 'grid = { type = ["q8_0"], n = [1, 2] }',
    "widths": 'grid = { type = ["q6_K"], k = [7], n = ["1..80"] }',
}
CONFIG = '[build]\nsteps = ["sh build.sh"]\n' + "".join(
    f'[[suite]]\nname = "{name}"\ncommand = "{PYTHON} probe.py"\nop = "MUL_MAT"\n{keys}\n'
    for name, keys in SUITES.items()
)
CONFIG += "".join(f'[[runner]]\nname = "{name}"\narch = "like-{name}"\n' for name in RUNNERS)
DECODE = "decode: MUL_MAT type=q8_0 n=1"


@pytest.fixture
def night(nightly, project):
    """Commits a behaviour, if there is one, and runs a night on some runners. Gives the commit."""
    project.commit(files={"kerneldelta.toml": CONFIG})

    def run(behaviour=None, runners=RUNNERS[:1], options=(), files=None):
        made = project.commit(behaviour, files, message=SUBJECT)
        for runner in runners:
            nightly("--runner", runner, *options)
        return made

    return run


@pytest.fixture
def visit(kd, history, tmp_path, page):
    with serving(tmp_path / "pages") as server:

        def go(**view):
            assert kd("site", "--history", history, "--out", tmp_path / "pages/kernels").code == 0
            page.goto("about:blank")
            page.goto(f"{server}/kernels/#{urlencode(view)}")
            expect(page.locator("#legend")).not_to_be_empty()

        yield go


def texts(page, selector):
    return page.locator(selector).all_inner_texts()


def test_one_commit_s_losses_on_two_runners_and_in_three_suites(night, visit, page, kd, history):
    night(runners=RUNNERS)
    losses = {"arch=like-gfx1151 m=1024": 1.25, "arch=like-gfx906 m=4096 n=64 type=q4_0": 4}
    night(losses | {"arch=like-gfx1151 n=2": 1.1} | {f"k=7 n={n}": 1.5 for n in range(49, 65)}, RUNNERS)
    visit()
    assert texts(page, "#tiles th[scope=row]") == ["mul_mat", "widths", "decode"]
    expect(page.locator("#tiles tr:nth-child(2) .square")).to_contain_text(
        ["▼ 8 slower, up to 20.", "by 4.0×"]
    )
    assert texts(page, "#maps h4")[:2] == ["mul_mat: MUL_MAT m=4096", "mul_mat: MUL_MAT m=1024"]
    assert texts(page, "#maps .map >> nth=0 >> th[scope=col]") == ["type=q4_0", "type=iq4_nl"]
    expect(page.locator("#maps .slower:not([title*=mean])")).to_have_count(9)
    entry = page.locator("#regressions article")
    expect(entry).to_contain_text(SUBJECT)
    expect(entry.locator(".part").nth(0)).to_contain_text("8 more")
    expect(entry.locator(".part").nth(1)).to_contain_text("type=q4_0 m=4096 n=64 4.0× slower")
    expect(entry.locator(".part").nth(1)).to_contain_text("k=7 n=49–64 −33.")

    for command in texts(page, "#regressions .part code"):
        assert kd(*command.split()[1:4], "--reason", "meant", "--history", history).code == 0
    visit()
    expect(page.locator("#regressions h2")).to_have_text("Open regressions: none")


def test_what_is_broken_is_counted_apart_named_and_marked_on_later_nights(night, visit, page):
    night()
    night({"m=1024": 1.25, "type=q8_0 n=1": "wrong", "k=7 n=16": "wrong", "k=7 n=24": "wrong"})
    night()
    visit(against="step", filter="n=16")
    expect(page.locator("#regressions h3")).to_contain_text("3 broken, 8 slower by up to 20.")
    expect(page.locator("#regressions")).to_contain_text("n=16–24 fail: error 0.5")
    expect(page.locator("#maps .square")).to_have_text(["✖ broken"])
    page.get_by_role("link", name=DECODE).click()
    expect(page.locator("#shape")).to_have_text(DECODE)
    expect(page.locator("#readings")).to_contain_text("error 0.5")
    expect(page.locator("#maps .broken")).to_have_text("✖ wrong")
    expect(page.locator("#events")).to_contain_text("✖ Broken")


def test_a_link_or_a_choice_never_shows_another_shape(night, visit, page):
    night(runners=RUNNERS[:1])
    night({"type=q8_0 n=1": 2.5})
    night(runners=RUNNERS[1:], options=("--suite", "mul_mat"))
    visit(arch="like-gfx906", filter="iq4_nl")
    page.get_by_role("link", name=DECODE).click()
    expect(page.locator("#shape")).to_have_text(DECODE)
    expect(page.locator("[data-view=runner]")).to_have_value("gfx1151")
    page.select_option("[data-view=runner]", "gfx906")
    expect(page.locator("#legend")).to_have_text(f"gfx906 has no shape {DECODE}.")
    expect(page.locator("#shape")).to_have_text(DECODE)
    expect(page.locator("#series svg")).to_have_count(0)


def test_a_first_night_a_quiet_sweep_and_a_failed_build(night, visit, page):
    night()
    visit(suite="widths")
    expect(page.locator("#notices")).to_contain_text("no history yet")
    expect(page.locator("#maps .curve svg")).to_have_count(1)
    expect(page.locator("#series svg")).to_have_count(0)
    night(files={"build.sh": "echo 'tile.c:1:1: error: no' >&2; exit 1"})
    visit()
    expect(page.locator("#notices")).to_contain_text("nothing on 2026-03-03")
    expect(page.locator("#notices")).to_contain_text("figures are of 2026-03-02")
    expect(page.locator("#tiles .square").first).to_contain_text("as of 2026-03-02")


def test_a_cell_that_the_judge_left_undecided_is_not_called_faster(night, visit, page):
    night()
    night({"type=q8_0 n=1": "two speeds"})
    visit(cell=DECODE)
    expect(page.locator("#maps .undecided").first).to_have_text(re.compile(r"^\+\d+\.\d \?$"))
    expect(page.locator(".faster")).to_have_count(0)


def test_a_change_point_has_its_culprit_and_outlives_its_anchor(night, visit, page, project):
    for _ in range(3):
        night()
    culprit = project.commit({"type=q8_0 n=1": 1.25})
    for _ in range(2):
        anchor = night()
    for _ in range(2):
        night(files={"kerneldelta.toml": f'nightly.anchor = "{anchor}"\n{CONFIG}'})
    visit(runner="gfx1151", cell=DECODE)
    new_anchor, change = texts(page, "#events tr")
    assert f"New anchor: {anchor[:8]}" in new_anchor
    assert re.search(rf"2026-03-05\s+▼ Change point: −(20|19)\.\d%\s+{culprit[:8]}", change)

    box = page.locator("#series .nights_marks line").nth(3).bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 100)
    expect(page.locator("#vg-tooltip-element")).to_contain_text(
        re.compile(r"2026-03-05.*% \(−.* to −.*\).* µs")
    )
    page.mouse.down()
    page.mouse.up()
    expect(page.locator("#night")).to_contain_text("2026-03-05")


def test_a_loss_of_the_environment_shows_the_measured_values(night, visit, page, monkeypatch):
    for factor in (1, 1, 1, 1.3, 1.3, 1.3):
        monkeypatch.setenv("TIME_FACTOR", str(factor))
        night(options=("--suite", "decode"))
    visit()
    expect(page.locator("#tiles .slower")).to_have_text("▼ 2 slower by the environment")
    page.get_by_role("link", name=DECODE).click()
    expect(page.locator("#legend")).to_contain_text("Dotted: the anchor")
    expect(page.locator("#night")).to_contain_text(re.compile(r"1(30|29)\.\d+ µs"))


@pytest.fixture
def a_month(history):
    """Made up, and without runs, as a history may be whose runs are lost."""
    write_history(history, runners=["gfx1151", "gfx906", "gfx942", "gfx1201"])


def test_a_phone_and_a_keyboard(a_month, visit, page):
    page.set_viewport_size({"width": 390, "height": 800})
    visit()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    labels = page.locator("#series .role-axis-label text:not([opacity='0'])", has_text="2026").all()
    spans = sorted((box["x"], box["x"] + box["width"]) for box in (label.bounding_box() for label in labels))
    assert len(spans) > 1
    assert all(left[1] < right[0] for left, right in itertools.pairwise(spans))
    page.focus("[data-view=night]")
    for day in range(29, 20, -1):
        page.keyboard.press("ArrowDown")
        expect(page.locator("#night")).to_contain_text(f"2026-01-{day}")
    expect(page.locator("#night code a")).to_have_attribute("href", f"{REPOSITORY}/commit/{commit(20)}")


def test_addresses_of_the_first_release_still_work(a_month, visit, page):
    cell = "mul_mat: MUL_MAT type=q4_0 m=1024 n=64"
    view = {"against": "step", "arch": "gfx906", "filter": "q4_0", "show": "times", "theme": "dark"}
    visit(table="mul_mat: MUL_MAT m=1024", runner="gfx906", cell=cell, **view)
    assert texts(page, "#maps h3") == ["gfx906"]
    expect(page.locator("#maps .square")).to_have_count(8)
    expect(page.locator("#shape")).to_have_text(cell)
    expect(page.locator("#legend")).to_contain_text("Dotted: the anchor")
    assert page.evaluate("colour('page')") == "#0f1318"


def test_it_opens_from_disk_on_the_worst_shape(a_month, kd, history, tmp_path, page):
    kd("site", "--history", history, "--out", tmp_path / "the site")
    page.goto((tmp_path / "the site/index.html").as_uri())
    expect(page.locator("#shape")).to_have_text("mul_mat: MUL_MAT type=iq4_nl m=1024 n=1")
    expect(page.locator("#maps .slower")).to_have_count(1)
    expect(page.locator("#events tr")).to_contain_text(["2026-01-21▼ Change point: −20", "ROCm: 7.0 → 7.1"])


def test_another_site_is_not_overwritten(kd, history, tmp_path):
    write_history(history, nights=1)
    (tmp_path / "index.html").write_text("mine")
    assert "belongs to another site" in kd("site", "--history", history, "--out", tmp_path).err
    assert (tmp_path / "index.html").read_text() == "mine"
    assert "no history at" in kd("site", "--history", "nowhere").err
