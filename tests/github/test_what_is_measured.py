"""Which pushes cost the card any time: drafts, labels, requests, and trees that were measured before."""

import pytest
from support import records


def test_a_draft_waits_until_it_is_ready(github, workflow, project, propose):
    project.configure("[github]\ndrafts = false")
    number = github.open_pull(head := propose(), draft=True)
    assert not workflow.push(number).jobs
    assert (github.merge_box(head), github.said(number)) == ("pending", [])
    assert github.check(head)["output"]["title"] == "Not measured until it is ready for review"
    github.pulls[number]["draft"] = False
    workflow.finish(workflow.push(number, "ready_for_review"))
    assert github.merge_box(head) == "success"


def test_a_config_that_does_not_say_measures_drafts_and_ignores_the_label(github, workflow, propose):
    number = github.open_pull(propose(), draft=True)
    planned = workflow.push(number)
    assert not workflow.push(number, "ready_for_review").jobs  # it would cancel the run under way
    workflow.finish(planned)
    assert not workflow.push(number, "labeled").jobs


def test_a_label_turns_measuring_on_but_not_for_a_fork(github, workflow, project, propose):
    project.configure('[github]\nrun = "label"')
    own, fork = (github.open_pull(propose(), fork=is_fork) for is_fork in (False, True))
    assert not workflow.push(own).jobs
    for number in (own, fork):
        github.issues[number]["labels"].append("Bench")
    assert workflow.push(own, "labeled").jobs
    assert not workflow.push(fork, "labeled").jobs
    github.push(own, propose())
    assert workflow.push(own).jobs


def test_on_request_a_push_takes_the_last_pass_away(github, workflow, project, propose):
    project.configure('[github]\nrun = "request"')
    number = github.open_pull(first := propose())
    assert not workflow.push(number).jobs
    workflow.finish(workflow.command(number, "/bench"))
    github.push(number, second := propose())
    assert not workflow.push(number).jobs
    assert (github.merge_box(first), github.merge_box(second)) == ("success", "pending")
    assert "is not measured until somebody comments /bench" in github.said(number)[0]
    assert github.issues[number]["labels"] == []


@pytest.fixture
def reword(github, project):
    """Pushes the same files as another commit."""

    def push(number, parent=None):
        old = github.head(number)
        new = project.git("commit-tree", f"{old}^{{tree}}", "-p", parent or f"{old}^", "-m", f"After {old}")
        github.push(number, new)
        return new

    return push


@pytest.mark.parametrize(("slowdown", "state"), [(1, "success"), (2, "failure")])
def test_a_reworded_commit_keeps_its_result(github, workflow, propose, reword, slowdown, state):
    number = github.open_pull(propose())
    workflow.finish(workflow.push(number), slowdown)
    comments = set(github.comments)
    for _ in range(2):
        head = reword(number)
        assert not workflow.push(number).jobs
        assert github.merge_box(head) == state
    assert f"`{head[:8]}` and its base have the same files" in github.said(number)[0]
    assert set(github.comments) == comments
    assert workflow.command(number, "/bench").jobs


def test_an_acceptance_and_a_fork_s_result_carry_over(github, workflow, propose, reword):
    number = github.open_pull(head := propose(), fork=True)
    workflow.finish(workflow.command(number, f"/bench {head}"), slowdown=2)
    workflow.command(number, "/bench accept worth it")
    head = reword(number)
    workflow.after_run(number)
    assert github.check(head)["output"]["title"] == "Accepted by maintainer: worth it"


@pytest.mark.parametrize("reason", ["base", "config", "re-run", "unmeasured", "partial", "absent runner"])
def test_the_same_head_is_measured_again_for(github, workflow, project, propose, reword, monkeypatch, reason):
    project.configure('[[runner]]\nname = "local"\n[[runner]]\nname = "b"\nrequired = false\n')
    number = github.open_pull(propose())
    planned = workflow.command(number, "/bench n=48,64" if reason == "partial" else "/bench")
    runners = {"unmeasured": ["b"], "absent runner": ["local"]}.get(reason, ["local", "b"])
    github.jobs |= dict.fromkeys(planned.jobs, "expired")
    workflow.hand_in(planned, *(records.part(records.grid(), name) for name in runners))
    workflow.report(planned)
    if reason == "config":
        config = (project.root / "kerneldelta.toml").read_text()
        project.commit(files={"kerneldelta.toml": f"threshold = 1\n{config}"})
    if reason == "re-run":
        monkeypatch.setenv("GITHUB_RUN_ATTEMPT", "2")
    reword(number, project.commit(files={"src/other.cuh": "faster"}) if reason == "base" else None)
    assert workflow.push(number).jobs
