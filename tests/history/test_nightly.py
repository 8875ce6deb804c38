import pytest
from support.project import PYTHON

import kerneldelta

SLOW = {"type=iq4_nl n=64": 1.25}


def regressions(result, *keys):
    return [tuple(each[key] for key in keys) for each in result.json["regressions"]]


def test_a_step_is_bisected_once_and_followed_until_it_recovers(nightly, project, history):
    assert nightly().json["verdict"] == "same"
    project.commit(files={"notes": "1"})
    culprit = project.commit(SLOW)
    project.commit(files={"notes": "2"})
    found = nightly()
    assert found.code == 1
    assert regressions(found, "culprit", "new") == [(culprit, True)]
    again = nightly()
    assert again.code == 0
    assert regressions(again, "status", "new") == [("open", False)]
    project.commit({})
    assert regressions(nightly(), "status") == [("recovered",)]
    frame = kerneldelta.load_history(history)
    assert len(frame) == 16
    slowed = frame.query("param_type == 'iq4_nl' and param_n == '64'")
    assert list(slowed.drift_pct) == pytest.approx([0, -20, -20, 0], abs=0.5)
    assert list(slowed.anchor) == pytest.approx([100] * 4, rel=0.01)


def test_two_culprits_of_one_day_are_two_regressions(nightly, project):
    nightly()
    first, second = project.commit(SLOW), project.commit(SLOW | {"type=q4_0 n=48": 1.5})
    assert regressions(nightly(), "culprit") == [(second,), (first,)]


def test_a_loss_near_the_threshold_waits_for_a_second_night(nightly, project):
    nightly()
    culprit = project.commit({"type=q4_0 n=48": 1.03})
    first = nightly()
    assert first.code == 0
    assert len(first.json["unconfirmed"]) == 1
    assert regressions(nightly(), "culprit") == [(culprit,)]


def test_a_broad_loss_below_the_threshold_shows_in_the_mean(nightly, project):
    nightly()
    culprit = project.commit({"MUL_MAT": 1.016})
    nightly()
    (found,) = nightly().json["regressions"]
    assert found["culprit"] == culprit
    assert [cell["op"] for cell in found["cells"]] == [None]


def test_a_broken_build_hides_nothing_that_came_with_it(nightly, project):
    nightly()
    slow = project.commit(SLOW)
    broke = project.commit(files={"build.sh": "exit 1"})
    assert regressions(nightly(), "kind", "culprit") == [("broken", broke)]
    still = nightly()
    assert still.code == 1
    assert regressions(still, "new") == [(False,)]
    project.commit(files={"build.sh": "true"})
    assert regressions(nightly(), "status", "culprit") == [("open", slow), ("recovered", broke)]


def test_a_search_that_runs_out_of_time_goes_on_the_next_night(nightly, project):
    nightly()
    culprit = project.commit(SLOW)
    project.commit(files={"notes": "1"})
    project.configure("[nightly]\nbisect_budget = 0.001\n")
    assert regressions(nightly(), "culprit", "reason") == [(None, "the budget ran out")]
    project.configure()
    assert regressions(nightly(), "culprit", "new") == [(culprit, False)]


def test_a_pinned_anchor_shows_what_came_before_the_first_night(nightly, project, kd, history):
    culprit = project.commit(SLOW)
    project.configure(f'[nightly]\nanchor = "{project.first}"\n')
    ((name, found),) = regressions(nightly(), "id", "culprit")
    assert found == culprit
    assert kd("nightly", "accept", "0000", "--reason", "x", "--history", history).code == 2
    assert kd("nightly", "accept", name, "--reason", "needed", "--history", history).code == 0
    assert regressions(nightly()) == []


def test_rewritten_history_is_compared_from_where_it_forked(nightly, project):
    nightly()
    project.commit(files={"notes": "1"})
    nightly()
    project.git("reset", "--hard", project.first)
    culprit = project.commit(SLOW)
    assert regressions(nightly(), "culprit") == [(culprit,)]


def test_a_night_that_measures_nothing_is_no_pass(nightly, project):
    project.commit({"start": "crash"})
    result = nightly()
    assert result.code == 3
    assert result.json["verdict"] == "unmeasured"
    assert result.json["problems"]
    head = project.commit({})
    assert nightly().json["anchor"] == head


def test_bad_input_writes_nothing(nightly, project, history, monkeypatch, kd):
    project.configure('[nightly]\nanchor = "v9"\n')
    assert "[nightly] anchor: no revision 'v9'" in nightly().err
    assert "cannot write" in kd("nightly", "--history", "build.sh").err
    monkeypatch.setenv("GITHUB_EVENT_NAME", "pull_request")
    refused = nightly()
    assert refused.code == 2
    assert "cannot write the history" in refused.err
    assert not list(history.iterdir())


@pytest.mark.parametrize("name", ["term", "markdown", "csv", "html"])
def test_every_format_shows_the_regression(kd, nightly, project, name):
    project.commit(SLOW)
    project.configure(f'[nightly]\nanchor = "{project.first}"\nbisect_budget = 0.001\n')
    shown = kd("nightly", "--format", name, "--set", "type=iq4_nl", "--set", "n=64")
    assert shown.code == 1
    assert "type=iq4_nl n=64" in shown.out


def test_a_suite_that_never_works_does_not_hide_the_others(nightly, project):
    project.configure(f'[[suite]]\nname = "new"\ncommand = "{PYTHON} -S probe.py"\nop = "ROPE"\n')
    project.commit({"ROPE": "unsupported"})
    assert nightly().code == 3
    culprit = project.commit({"ROPE": "unsupported"} | SLOW)
    assert regressions(nightly(), "culprit") == [(culprit,)]


def test_a_cell_that_head_cannot_run_is_named(nightly, project):
    nightly()
    project.commit({"type=q4_0 n=48": "busy"})
    night = nightly().json
    assert night["verdict"] == "inconclusive"
    assert "type=q4_0 n=48" in night["problems"][0]


def test_a_renamed_suite_has_not_recovered(nightly, project):
    assert "First night of local" in nightly("--format", "markdown").out
    project.commit(SLOW)
    nightly()
    project.configure(replace=("mul_mat", "products"))
    shown = nightly("--format", "markdown").out
    assert "No longer measured" in shown
    assert "Recovered" not in shown


def test_a_last_commit_that_is_gone_is_said(nightly, project, tmp_path, monkeypatch):
    nightly()
    project.commit(files={"notes": "1"})
    nightly()
    project.git("reset", "--hard", project.first)
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("gc", "--prune=now")
    monkeypatch.setenv("KERNELDELTA_CACHE", str(tmp_path / "another cache"))
    assert "is gone" in nightly().json["problems"][0]
