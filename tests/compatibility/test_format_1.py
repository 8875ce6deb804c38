"""What format 1 stored must open in every later release. Never rewrite the files in `format-1`.

The run is ggml's commit 8b1828c6 on an H100. The history is two nights of the scripted probe.
"""

from pathlib import Path

import pytest

import kerneldelta
from kerneldelta.history.timeline import read_history

STORED = Path(__file__).with_name("format-1")


def test_the_run_is_judged_as_it_was(kd):
    result = kd("report", STORED, "--format", "json")
    assert result.code == 0
    assert result.json["verdict"] == "faster"
    assert len(result.json["cells"]) == 24
    assert {name.split()[0] for name in result.cells("faster")} == {"iq2_xxs", "iq2_xs", "iq3_xxs"}
    assert len(result.cells("same")) == 15
    first = result.json["cells"][0]
    figures = (first["base"], first["faster_pct"], first["joules"]["more_pct"])
    assert figures == pytest.approx((21.05, 20.9, -10.6), abs=0.05)
    assert result.json["scope"]["count"] == 2
    assert "CUDA device code" in result.json["unread"][0]["reason"]


def test_the_history_opens_whole(kd):
    history = read_history(STORED / "history")
    (regression,) = history.regressions.values()
    assert history.damaged == []
    assert regression.culprit_subject == "Use wider tiles"
    assert history.accepted(regression) == "decode gains more"
    frame = kerneldelta.load_history(STORED / "history")
    assert len(frame) == 8
    assert frame.drift_pct.min() == pytest.approx(-20, abs=0.2)
    assert {kd("report", run).code for run in STORED.glob("history/runs/*/*")} == {0, 1}
    assert kd("site", "--history", STORED / "history").code == 0


def test_the_dashboard_shows_the_first_release_s_history(kd, tmp_path, page):
    history = Path(__file__).with_name("format-1") / "history"
    assert kd("site", "--history", history, "--out", tmp_path / "site").err == ""
    page.goto((tmp_path / "site/index.html").as_uri())
    page.wait_for_selector("#series svg")
    assert page.locator("#tiles .slower, #tiles .broken").count() == 1
