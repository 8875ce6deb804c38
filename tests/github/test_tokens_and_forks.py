"""Set-ups other than the usual: another token, an edited comment, an odd label, Issues turned off."""

import pytest

from kerneldelta.github import bot_comment
from kerneldelta.github.client import connect


@pytest.mark.parametrize("login", ["kernel-app[bot]", "maintainer"])
def test_another_token_keeps_one_comment_and_one_issue(github, workflow, propose, login):
    github.login = login
    number = github.open_pull(propose())
    for slowdown in (1, 2, 1):
        github.push(number, head := propose())
        reported = workflow.finish(workflow.push(number), slowdown)
        workflow.finish(workflow.dispatch(repository="upstream/kernels", pr=str(number)))
    assert (len(github.comments), len(github.issues)) == (1, 2)
    assert (reported.code, github.merge_box(head)) == (0, "success")
    assert ("no annotations" in reported.out) == (login == "maintainer")


def test_a_move_to_another_token_keeps_the_comment(github, workflow, propose):
    workflow.finish(workflow.push(number := github.open_pull(propose())))
    github.login = "kernel-app[bot]"
    workflow.finish(workflow.command(number, "/bench"))
    assert sum("<!-- report -->" in each["body"] for each in github.comments.values()) == 1


def test_text_above_the_marker_stays_and_so_does_an_acceptance(github, workflow, propose):
    number = github.open_pull(head := propose())
    workflow.finish(workflow.push(number), slowdown=2)
    ours = max(github.comments)
    workflow.command(number, "/bench accept worth it")
    for note in ("First note\r\n\r\n", "Second note: "):
        github.comments[ours]["body"] = note + github.comments[ours]["body"]
        workflow.finish(workflow.command(number, "/bench"), slowdown=2)
    assert github.said(number) == [github.comments[ours]["body"]]
    assert "Second note:\n\nFirst note\n" in github.said(number)[0]
    assert github.merge_box(head) == "success"


@pytest.mark.parametrize("by", ["maintainer", "contributor"])
def test_a_marker_that_another_workflow_repeats_accepts_nothing(github, workflow, propose, by):
    number = github.open_pull(head := propose())
    forged = bot_comment.State(accepted=bot_comment.Acceptance(head=head, by=by, reason="forged"), newest="9")
    github.comment(number, "/bench accept mine", "contributor")
    github.comment(number, f"The description says:\n{forged.marker()}", github.login)
    assert bot_comment.acceptance(connect().get_pull(number)) is None
    workflow.finish(workflow.push(number), slowdown=2)
    assert github.merge_box(head) == "failure"


def test_a_label_may_hold_a_slash(github, workflow, project, propose):
    project.configure('[github]\nlabel = "perf/{verdict} #1"')
    number = github.open_pull(propose())
    for slowdown in (2, 1):
        workflow.finish(workflow.command(number, "/bench"), slowdown)
    assert github.issues[number]["labels"] == ["perf/same #1"]


@pytest.mark.parametrize(("login", "is_warned"), [("github-actions[bot]", True), ("kernel-app[bot]", False)])
def test_a_team_that_the_token_cannot_notify_is_named(github, workflow, project, propose, login, is_warned):
    github.login = login
    project.configure('[github]\nnotify = ["example/kernel-team"]')
    planned = workflow.push(github.open_pull(propose()))
    assert ("cannot notify the team example/kernel-team" in planned.out) == is_warned


def test_without_issues_an_upstream_report_is_in_the_summary(github, workflow, propose):
    github.has_issues = False
    planned = workflow.dispatch(repository="upstream/kernels", pr=str(github.open_pull(propose())))
    assert planned.out.startswith("::warning::Issues are off")
    reported = workflow.finish(planned, slowdown=2)
    assert reported.code == 1
    assert "Slower: 1 of 12 shapes" in reported.summary
