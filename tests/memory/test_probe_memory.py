"""A cell's memory, and running out of it, with probes that share a made-up card."""

import shutil
from pathlib import Path

import pytest

from kerneldelta.engine import selection

MIB = 2**20


@pytest.fixture
def on_card(project, judge_head, tmp_path, monkeypatch):
    """Judges a behaviour on cells of these sizes."""
    (tmp_path / "card").mkdir()
    monkeypatch.setenv("CARD", str(tmp_path / "card"))
    monkeypatch.setattr(selection, "_self_check_cells", lambda *_: [])  # two processes on the card, not three
    shutil.copy(Path(__file__).with_name("crowded_probe.py"), "probe.py")

    def run(sizes, head, base=None):
        project.configure(replace=('type = ["q4_0", "iq4_nl"], n = [48, 64]', f"n = {sizes}"))
        project.commit(base or {})
        return judge_head(head, "--out", tmp_path / "out")

    return run


def statuses(result):
    return {check["params"]["n"]: check["status"] for check in result.json["checks"]}


def test_growth_is_reported_for_its_own_cell_and_sets_no_verdict(on_card, tmp_path):
    result = on_card([10, 20, 30], {"more": {"20": 300, "30": 4}})
    assert result.json["verdict"] == "same"
    assert [cell["memory_bytes"] for cell in result.json["cells"]] == [
        {"base": 10 * MIB, "head": 10 * MIB},
        {"base": 20 * MIB, "head": 320 * MIB},
        {"base": 30 * MIB, "head": 34 * MIB},
    ]
    assert [(grown["params"], grown["of"]) for grown in result.json["growth"]] == [
        ({"n": "20"}, "memory_bytes")
    ]
    report = (tmp_path / "out/report.md").read_text()
    assert "head needs more memory" in report.splitlines()[0]
    assert "**Memory** head holds 300 MiB more on MUL_MAT n=20, 20 MiB → 320 MiB" in report


def test_growth_at_a_point_that_is_only_screened_is_reported(on_card):
    result = on_card(["9..41"], {"more": {"24": 100}})
    assert [grown["params"] for grown in result.json["growth"]] == [{"n": "24"}]


def test_a_head_that_does_not_fit_even_alone_is_broken(on_card, tmp_path):
    result = on_card([10, 20], {"more": {"20": 2000}})
    assert result.code == 1
    assert statuses(result) == {"10": "correct", "20": "broken"}
    assert "(out of memory: 1)" in (tmp_path / "out/report.md").read_text()


@pytest.mark.parametrize("size", [500, 700])  # head's leak crowds base out at times, or always
def test_a_head_that_leaks_until_it_runs_out_is_broken(on_card, size):
    assert statuses(on_card([10, 11, size], {"leak": 300}))[str(size)] == "broken"


@pytest.mark.parametrize("when_full", ["refuse", "abort", "killed"])
def test_a_card_that_is_only_too_small_for_both_arms_blames_nobody(on_card, when_full):
    behaviour = {"when full": when_full}
    result = on_card([600], behaviour, base=behaviour)
    assert result.json["verdict"] in ("inconclusive", "unmeasured")
    assert statuses(result) != {"600": "broken"}


def test_a_head_that_aborts_even_alone_is_broken(on_card):
    assert on_card([10], {"more": {"10": 2000}, "when full": "abort"}).json["checks"][0]["head"] == "crash"


def test_a_head_that_fits_only_alone_is_still_checked(on_card):
    assert on_card([600], {"wrong": 0.5}).json["checks"][0]["head"] == "fail"


def test_a_cell_that_neither_arm_fits_is_missing(on_card):
    result = on_card([10, 2000], {})
    assert result.json["verdict"] == "unmeasured"
    assert result.json["completeness"]["missing"] == 1


def test_lanes_that_do_not_fit_give_way_to_one(on_card, project, monkeypatch):
    configure = project.configure
    runner = '[[runner]]\nname = "card"\nlanes = 3\n'
    monkeypatch.setattr(project, "configure", lambda **changes: configure(runner, **changes))
    result = on_card([10, 400, 20], {})
    assert (result.json["verdict"], result.json["completeness"]["decided"]) == ("same", 3)
    assert [cell["memory_bytes"]["head"] // MIB for cell in result.json["cells"]] == [10, 400, 20]
