"""The dashboard and the HTML report, opened from disk in Chromium."""

import pytest
from playwright.sync_api import expect, sync_playwright
from support import records
from support.programs import require
from support.years import REPOSITORY, SUBJECT, commit, write_history

from kerneldelta.record import storage

SLOWED = "mul_mat: MUL_MAT type=iq4_nl m=1024 n=1"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    chromium = require("chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as made:
        yield made


@pytest.fixture
def page(browser):
    """Fails the test on a script error, or on a request for anything but a file."""
    with browser.new_context(offline=True, viewport={"width": 1280, "height": 1600}) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.startswith("http") and faults.append(request.url))
        yield page
    assert faults == []


@pytest.fixture
def address(kd, history, tmp_path):
    write_history(history, runners=["gfx1151", "gfx906"])
    assert kd("site", "--history", history, "--out", tmp_path / "the site").code == 0
    return (tmp_path / "the site/index.html").as_uri()


def test_it_opens_on_the_regression_with_its_commit_and_its_change_point(page, address):
    page.goto(address)
    expect(page.locator("#regressions h2")).to_have_text("Open regressions: 1")
    expect(page.locator("#regressions article")).to_contain_text(SUBJECT)
    expect(page.locator("#regressions code a")).to_have_attribute("href", f"{REPOSITORY}/commit/{commit(20)}")
    expect(page.locator("#maps h3")).to_have_text(["gfx1151", "gfx906"])
    expect(page.locator("#maps .square")).to_have_count(80)
    expect(page.locator("#maps .square", has_text="▼")).to_have_count(1)
    expect(page.locator("[data-view=cell]")).to_have_value(SLOWED)
    expect(page.locator("#events tr")).to_contain_text(["2026-01-21▼ Change point: −20", "ROCm: 7.0 → 7.1"])
    expect(page.locator("#legend")).to_contain_text("95% interval")


def test_a_night_of_the_plot_leads_to_its_commit(page, address):
    page.goto(f"{address}#show=times")
    expect(page.locator("#legend")).to_contain_text("Dotted: the anchor")
    page.select_option("[data-view=show]", "")
    expect(page.locator("#legend")).to_contain_text("95% interval")
    expect(page.locator("#series .bk-Figure")).to_have_count(1)
    place = """async () => {
        const view = await shownPlot, time = Date.parse(overview.runners[0].nights[20].created);
        return { x: view.frame.x_scale.compute(time), y: 100 };
    }"""
    page.locator("#series").click(position=page.evaluate(place))
    expect(page.locator("#night code a")).to_have_attribute("href", f"{REPOSITORY}/commit/{commit(20)}")


def test_a_view_can_be_filtered_and_linked_to(page, address):
    page.goto(address)
    page.select_option("[data-view=arch]", "gfx906")
    expect(page.locator("#maps h3")).to_have_text(["gfx906"])
    page.fill("[data-view=filter]", "q4_0")
    page.keyboard.press("Enter")
    expect(page.locator("#maps .square")).to_have_count(8)
    page.locator("#maps .square").nth(3).click()
    expect(page.locator("[data-view=cell]")).to_have_value("mul_mat: MUL_MAT type=q4_0 m=1024 n=64")
    link = page.url
    page.goto("about:blank")
    page.goto(link)
    expect(page.locator("#maps .square")).to_have_count(8)
    expect(page.locator("[data-view=cell]")).to_have_value("mul_mat: MUL_MAT type=q4_0 m=1024 n=64")
    expect(page.locator("[data-view=runner]")).to_have_value("gfx906")


def test_the_theme_follows_the_system_unless_one_is_chosen(page, address):
    def background():
        return page.evaluate("colour('page')")

    page.goto(address)
    light = background()
    page.emulate_media(color_scheme="dark")
    assert background() != light
    page.select_option("[data-view=theme]", "light")
    expect(page.locator("html")).to_have_attribute("data-theme", "light")
    assert background() == light


def test_one_run_as_a_page(page, kd, tmp_path):
    cells = [*records.grid({("iq4_nl", 64): 6.5}), records.cell_record(type="</script><i>", m=4096, n=48)]
    storage.save(records.run(records.part(cells)), tmp_path)
    (tmp_path / "run.html").write_text(kd("report", tmp_path, "--format", "html").out)
    page.goto((tmp_path / "run.html").as_uri())
    expect(page.locator(".report")).to_contain_text("Slower: 1 of 13 shapes")
    expect(page.locator(".square", has_text="▼")).to_have_text("▼6.5×")
    expect(page.locator(".map th", has_text="</script><i>")).to_have_count(1)


def test_another_site_is_not_overwritten(kd, history, tmp_path):
    write_history(history, nights=1)
    (tmp_path / "index.html").write_text("mine")
    assert "belongs to another site" in kd("site", "--history", history, "--out", tmp_path).err
    assert (tmp_path / "index.html").read_text() == "mine"
    assert "no history at" in kd("site", "--history", "nowhere").err
