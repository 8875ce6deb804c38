"""Nights that are partial, misdated or on a new anchor lose no regression."""

import pytest
from support.project import CONFIG

SECOND_SUITE = (
    CONFIG[CONFIG.index("[[suite]]") :].replace('"mul_mat"', '"decode"').replace("[48, 64]", "[1, 2]")
)


def found(result, *keys):
    return [tuple(regression[key] for key in keys) for regression in result.json["regressions"]]


@pytest.mark.parametrize("narrowing", [["--suite", "mul_mat"], ["--set", "n=1"]])
def test_a_narrowed_night_does_not_become_the_base_of_what_it_left_out(nightly, project, narrowing):
    project.configure(SECOND_SUITE)
    project.commit({"n=2": "unsupported"})  # so that the anchor cannot show the loss
    nightly()
    project.commit({})
    nightly()
    culprit = project.commit({"n=2": 2})
    assert nightly(*narrowing).code == 0
    project.commit(files={"notes": "1"})
    assert found(nightly(), "culprit", "new") == [(culprit, True)]
    project.commit(files={"notes": "2"})
    assert found(nightly(), "culprit", "new") == [(culprit, False)]


def test_a_suite_with_a_gap_keeps_its_base_while_the_others_move_on(nightly, project):
    project.configure(SECOND_SUITE)
    project.commit({"n=2": "unsupported"})
    nightly()
    project.commit({})
    nightly()
    culprit = project.commit({"n=2": 2})
    assert nightly("--budget", "0.000001s").json["verdict"] == "unmeasured"
    project.commit(files={"notes": "1"})
    assert found(nightly(), "culprit") == [(culprit,)]


@pytest.mark.parametrize("days", [365, -365])
def test_one_wrong_clock_does_not_reorder_the_nights(nightly, project, calendar, days):
    nightly()
    project.commit({"n=48": "wrong"})
    calendar.wait(days)
    assert nightly().code == 1
    calendar.wait(-days)
    fixed = project.commit({})
    assert found(nightly(), "status") == [("recovered",)]
    again = project.commit({"n=48": "wrong"})
    result = nightly()
    assert result.json["previous"] == fixed
    assert found(result, "culprit", "new") == [(again, True)]


def test_a_new_anchor_s_times_do_not_end_a_loss_of_the_environment(nightly, project, monkeypatch):
    for _ in range(3):
        nightly()
    monkeypatch.setenv("TIME_FACTOR", "1.3")
    assert [nightly().code for _ in range(3)] == [0, 0, 1]

    quicker = project.commit({"MUL_MAT": 0.25})
    project.configure(f'[nightly]\nanchor = "{quicker}"\n')
    (regression,) = nightly().json["regressions"]
    assert regression["status"] == "open"
    assert [cell["faster_pct"] for cell in regression["cells"]] == pytest.approx([-23] * 4, abs=0.5)

    monkeypatch.delenv("TIME_FACTOR")
    assert found(nightly(), "status") == [("recovered",)]
