"""The workflows that `init` writes, run by act from event to comment."""

import pytest
from support.act import act, write_workflows
from support.project import PYTHON
from support.workflow import (
    branch_push_event,
    comment_event,
    dispatch_event,
    ended_run_event,
    first_release,
    push_event,
)

SLOWER = {"type=iq4_nl n=64": 6.5}
ALL_JOBS = dict.fromkeys(["plan", "bench-local-1", "report"], "success")


@pytest.fixture
def run(github, kd, project, gate):
    project.configure(replace=(PYTHON, "/usr/bin/python3"))  # one that the sandbox holds
    write_workflows(kd, project, gate)
    project.commit()

    def run_workflow(name, event, file="kerneldelta.yml", skipped=False, **options):
        outcome = act(github, project.root / ".github/workflows" / file, name, event, **options)
        # act, unlike GitHub, cannot evaluate a matrix that comes from a skipped job.
        assert outcome.code == 0 or (skipped and "evaluating matrix" in outcome.log), outcome.log
        return outcome.jobs

    return run_workflow


def test_a_pull_request(run, github, propose):
    number = github.open_pull(head := propose(SLOWER))
    assert run("pull_request", push_event(github, number)) == ALL_JOBS
    [comment] = github.said(number)
    assert "Slower: 1 of 4 shapes, by 6.5×" in comment
    assert "bubblewrap" not in comment
    assert github.check(head)["conclusion"] == "failure"
    assert set(github.artifacts) == {"bench-local-1", "report"}


@first_release
def test_the_first_release_s_workflows_and_then_an_upgrade(run, github, propose, kd, project):
    number = github.open_pull(head := propose(SLOWER))
    assert run("pull_request", push_event(github, number)) == ALL_JOBS
    assert (github.merge_box(head), github.statuses[head]) == ("failure", [])
    write_workflows(kd, project, "status")
    run("issue_comment", comment_event(github, number, "/bench accept worth it"))
    assert (github.merge_box(head), len(github.statuses[head])) == ("success", 1)
    assert len(github.said(number)) == 1


def test_a_fleet_with_a_runner_that_is_offline(run, github, propose, project):
    runners = '[[runner]]\nname = "up"\n[[runner]]\nname = "down"\nlabels = ["nobody"]\n'
    project.configure(runners)
    number = github.open_pull(head := propose(SLOWER))

    def expire(*_):  # act skips the job at once, where GitHub takes a day
        github.jobs["bench-down-1"] = "expired"

    run("pull_request", push_event(github, number), on_job=expire)
    assert "Slower: 1 of 4 shapes" in github.said(number)[0]
    assert "not tested: down" in github.said(number)[0]
    assert github.merge_box(head) == "failure"


def test_the_default_branch_is_built_ahead_on_a_machine_without_a_card(
    run, github, propose, project, tmp_path
):
    fleet = (
        f'[[runner]]\nname = "local"\ncompile_on = ["builder"]\n[cache]\nremote = "file:{tmp_path}/objects"'
    )
    project.configure(fleet, replace=(PYTHON, "/usr/bin/python3"))
    project.commit()
    jobs = run("push", branch_push_event(project, forks=1), labels=["builder"])
    assert jobs == dict.fromkeys(["plan", "compile", "bench-local-1"], "success")
    assert len(list(tmp_path.glob("the cache/builds/*"))) == 2  # the second is confined, for forks
    number = github.open_pull(head := propose(), fork=True)
    assert run("issue_comment", comment_event(github, number, f"/bench {head}")) == ALL_JOBS
    assert len(list(tmp_path.glob("the cache/builds/*"))) == 3


def test_a_loss_is_told_before_a_long_run_ends(run, github, propose, project):
    slow_suite = '[[suite]]\nname = "long"\nkind = "test-backend-ops"\nrequired = false\ncommand = "true"\n'
    project.configure("".join(slow_suite.replace("long", f"long{index}") for index in range(8)))
    number = github.open_pull(head := propose({"type=iq4_nl n=64": "wrong"}))
    meanwhile = []

    def read_the_comment(job, state):
        if (job, state) == ("last-report", "in_progress"):
            meanwhile.extend(github.said(number))

    jobs = run("pull_request", push_event(github, number), on_job=read_the_comment)
    assert jobs == ALL_JOBS | dict.fromkeys(["bench-local-1-rest", "last-report"], "success")
    assert ["Broken" in text and "Still waiting" in text for text in meanwhile] == [True]
    (comment,) = github.said(number)
    assert ("Broken" in comment, "Still waiting" in comment) == (True, False)
    assert github.merge_box(head) == "failure"


def test_a_draft_a_label_and_a_cancelled_run(run, github, propose, project):
    project.configure("[github]\ndrafts = false")
    number = github.open_pull(head := propose(), draft=True)
    label = {"label": {"name": "documentation"}}
    assert not run("pull_request", push_event(github, number, "labeled") | label, skipped=True)
    assert not run("workflow_run", ended_run_event(github, number), "kerneldelta-forks.yml")
    run("workflow_run", ended_run_event(github, number, "cancelled"), "kerneldelta-forks.yml")
    assert github.merge_box(head) == "failure"
    assert run("pull_request", push_event(github, number)) == {"plan": "success"}
    assert github.check(head)["output"]["title"] == "Not measured until it is ready for review"


def test_a_fork_with_a_command(run, github, propose):
    number = github.open_pull(head := propose(SLOWER), fork=True)
    assert run("pull_request", push_event(github, number)) == {"plan": "success"}
    run("workflow_run", ended_run_event(github, number), "kerneldelta-forks.yml")
    command = github.check(head)["output"]["title"].removeprefix("To measure, comment ")
    assert run("issue_comment", comment_event(github, number, command)) == ALL_JOBS
    [comment] = github.said(number)
    assert "Slower: 1 of 4 shapes" in comment
    assert "| sandbox | bubblewrap |" in comment


def test_an_unauthorised_command(run, github, propose):
    number = github.open_pull(head := propose(), fork=True)
    assert not run("issue_comment", comment_event(github, number, "Looks good"), skipped=True)
    event = comment_event(github, number, f"/bench {head}", "contributor")
    assert run("issue_comment", event) == {"plan": "success"}
    assert "no write permission" in github.said(number)[0]


def test_a_dispatch_for_an_upstream_pull_request(run, github, propose):
    number = github.open_pull(propose(SLOWER))
    event = dispatch_event(repository="upstream/kernels", pr=str(number), grid="n=64")
    assert run("workflow_dispatch", event) == ALL_JOBS
    assert "Slower: 1 of 2 shapes" in github.issues[number + 1]["title"]
    assert "| sandbox | bubblewrap |" in github.issues[number + 1]["body"]


def test_a_force_push_during_a_run(run, github, propose):
    old, new = propose(SLOWER), propose()
    number = github.open_pull(old)

    def force_push(job, state):
        if (job, state) == ("bench-local-1", "success"):
            github.push(number, new)

    run("pull_request", push_event(github, number), on_job=force_push)
    assert f"moved on to `{new[:8]}`" in github.said(number)[0]
    assert github.check(new) is None
    assert github.issues[number]["labels"] == []
    run("pull_request", push_event(github, number))
    [comment] = github.said(number)
    shown, _, earlier = comment.partition("Earlier runs")
    assert "Same: 4 shapes" in shown
    assert "Slower" not in shown
    assert "Slower" in earlier
    assert [github.check(head)["conclusion"] for head in (old, new)] == ["failure", "success"]
