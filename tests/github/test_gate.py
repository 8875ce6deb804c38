"""The status that a branch rule requires: it cannot vanish, and is never left pending."""

import pytest
from support import records
from support.github_server import Fault

REQUIRED = '[[runner]]\nname = "a"\n[[runner]]\nname = "b"\n'


@pytest.mark.parametrize(("gate", "shown"), [("status", "success"), ("check", "expected")])
def test_only_a_status_outlasts_a_second_run_on_its_commit(github, workflow, propose, shown):
    number = github.open_pull(head := propose())
    workflow.finish(workflow.push(number), slowdown=2)
    assert github.merge_box(head) == "failure"
    github.suites[head] += 1  # the description is edited, and every job of that run is skipped
    workflow.command(number, f"/bench accept 🚀 {'a long reason ' * 20}")
    assert github.merge_box(head) == shown


def test_an_upgrade_in_mid_flight_leaves_no_failed_check_in_the_way(github, workflow, propose):
    workflow.install("check")
    number = github.open_pull(head := propose())
    workflow.finish(workflow.push(number), slowdown=2)
    workflow.install("status")
    planned = workflow.command(number, "/bench")
    assert github.merge_box(head) == "failure"
    workflow.finish(planned)
    assert github.merge_box(head) == "success"
    [comment] = github.said(number)
    assert "Slower" in comment.partition("Earlier runs")[2]


@pytest.mark.parametrize("event", ["pull_request", "issue_comment"])
def test_a_run_that_is_cancelled_after_its_plan_ends_as_not_tested(github, workflow, propose, event):
    number = github.open_pull(head := propose())
    planned = workflow.push(number) if event == "pull_request" else workflow.command(number, "/bench")
    workflow.after_run(number, "cancelled", event, 2)  # another run
    assert github.merge_box(head) == "pending"
    workflow.after_run(number, "cancelled", event)
    assert github.merge_box(head) == "failure"
    assert "Not tested" in github.said(number)[0]
    workflow.finish(planned)  # its jobs are re-run
    assert github.merge_box(head) == "success"
    assert "Not tested" not in github.said(number)[0]
    workflow.after_run(number, "failure", event)
    assert github.merge_box(head) == "success"


def test_a_plan_that_fails_leaves_no_gate_expected_and_can_be_re_run(github, workflow, project, propose):
    project.configure(before='paths = ["/kernels/**"]\n')
    number = github.open_pull(head := propose())
    github.faults.append(Fault("pulls/list-files", times=6))
    assert workflow.push(number).code == 2
    workflow.after_run(number, "failure")
    assert github.merge_box(head) == "failure"
    workflow.push(number)
    assert github.merge_box(head) == "success"


def test_a_pass_that_is_written_just_after_a_later_run_s_failure_is_undone(github, workflow, propose):
    number = github.open_pull(head := propose())
    early = workflow.push(number)
    workflow.finish(workflow.command(number, "/bench"), slowdown=2)
    later = github.statuses[head][1:]
    del github.statuses[head][1:]
    post = github.repos_create_commit_status

    def lose_the_race(sha, body):
        github.statuses[sha] += later
        later.clear()
        return post(sha, body)

    github.repos_create_commit_status = lose_the_race
    workflow.finish(early)
    assert [each["state"] for each in github.statuses[head][-2:]] == ["success", "failure"]


@pytest.mark.parametrize(
    ("required", "meanwhile", "at_last"), [("true", "pending", "failure"), ("false", "success", "success")]
)
def test_no_job_waits_for_an_offline_runner(github, workflow, project, propose, required, meanwhile, at_last):
    project.configure(f"{REQUIRED}required = {required}\n")
    planned = workflow.push(number := github.open_pull(head := propose()))
    workflow.hand_in(planned, records.part(records.grid(), "a"))
    github.jobs |= {"bench-a-1": "in_progress", "bench-b-1": "queued"}  # the list lags behind
    assert workflow.report_after(planned, "bench-a-1").code == 0
    assert "Still waiting" in github.said(number)[0]
    assert "Same: 12 shapes" in github.said(number)[0]
    assert github.merge_box(head) == meanwhile
    github.jobs |= {"bench-a-1": "success", "bench-b-1": "expired"}
    workflow.report_after(planned, "bench-b-1")
    assert "b: the job was cancelled before a runner took it" in github.said(number)[0]
    assert "not tested: b" in github.said(number)[0]
    assert (github.merge_box(head), github.pauses) == (at_last, [])


def test_a_loss_on_an_optional_runner_counts_after_a_long_queue(github, workflow, project, propose):
    project.configure(f"{REQUIRED}required = false\n")
    planned = workflow.push(github.open_pull(head := propose()))
    workflow.hand_in(planned, records.part(records.grid(), "a"))
    github.jobs["bench-b-1"] = "queued"
    workflow.report_after(planned, "bench-a-1")
    workflow.hand_in(planned, records.part(records.grid({("q4_0", 64): 2}), "b"))
    workflow.report(planned)
    assert github.merge_box(head) == "failure"


@pytest.mark.parametrize("state", ["queued", "in_progress", "expired"])
def test_a_build_alone_never_reads_same(github, workflow, project, propose, state):
    project.configure(REQUIRED.replace('"a"', '"a"\nbuild_only = true') + "required = false\n")
    planned = workflow.push(number := github.open_pull(head := propose()))
    workflow.hand_in(planned, records.part([], "a"))
    github.jobs["bench-b-1"] = state
    assert workflow.report_after(planned, "bench-a-1").outputs["verdict"] == "unmeasured"
    assert "Same" not in github.said(number)[0]
    assert github.check(head)["conclusion"] == (None if state == "in_progress" else "neutral")
