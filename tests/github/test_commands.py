import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import records
from support.project import CONFIG
from support.workflow import comment_event, either_gate, push_event

from kerneldelta.config.load import parse
from kerneldelta.engine.plan import make_jobs
from kerneldelta.errors import InputError
from kerneldelta.github import bot_comment, commands
from kerneldelta.github.client import connect

SETTINGS = parse(CONFIG.encode(), "config")


@pytest.mark.parametrize(
    "body",
    [
        "/bench mul_mat n=48,96",
        "/Bench  mul_mat\u00a0n = 48, 96 \r\n\r\nThanks!",
        "/bench `mul_mat` `n=48,96`",
        '/bench mul_mat n="48,96".',
        "/bench n=[48, 96], mul_mat",
    ],
)
def test_a_command_as_people_type_it(body):
    assert commands.is_command(body)
    request = commands.parse(body, SETTINGS).request
    assert request.suites == ["mul_mat"]
    assert request.grid == {"n": ("48", "96")}


@given(
    st.lists(
        st.sampled_from(["accept", "mul_mat", "n", "=", ",", " ", "\n", "control:", "1..9", "`", "a" * 40])
    )
)
def test_any_command_is_read_or_refused_clearly(pieces):
    try:
        assert make_jobs(SETTINGS, commands.parse("/bench " + "".join(pieces), SETTINGS).request)
    except InputError as error:
        assert str(error)


def test_a_grid_and_a_control_reach_the_runner(github, workflow, propose):
    number = github.open_pull(head := propose({"type=iq4_nl n=96": 2}))
    planned = workflow.command(number, "/bench mul_mat n=48,96,128 control:type=q4_0")
    workflow.bench(planned)
    workflow.report(planned)
    [comment] = github.said(number)
    assert "Slower: 1 of 6 shapes" in comment
    assert "q4_0 (control)" in comment
    assert github.check(head)["conclusion"] == "failure"
    assert [sign for _, sign in github.reactions] == ["rocket"]


@pytest.mark.parametrize("words", ["budget=10m full", "full budget: 600s", "budget 10m, full"])
def test_a_budget_reaches_the_runner_with_the_suites_that_the_paths_chose(github, workflow, propose, words):
    planned = workflow.command(github.open_pull(propose()), f"/bench {words}").plan_output
    assert (planned.request.budget_seconds, planned.request.full) == (600, True)
    assert (planned.request.by_paths, planned.partial) == (True, "")


@either_gate
def test_a_partial_run_cannot_pass_the_check(github, workflow, propose):
    number = github.open_pull(head := propose())
    workflow.finish(workflow.push(number), slowdown=2)
    workflow.finish(workflow.command(number, "/bench n=48"))
    assert "can fail the check but not pass it" in github.said(number)[0]
    assert github.check(head)["conclusion"] == "failure"
    assert github.issues[number]["labels"] == ["kerneldelta: slower"]


def test_a_partial_run_does_not_stand_in_the_way_of_the_whole(github, workflow, propose):
    number = github.open_pull(head := propose())
    whole, part = workflow.push(number), workflow.command(number, "/bench n=48")
    assert whole.outputs["matrix"] != part.outputs["matrix"]  # or one would cancel the other
    workflow.finish(part)
    workflow.finish(whole)
    assert github.check(head)["conclusion"] == "success"


@pytest.mark.parametrize(
    ("body", "answer"),
    [
        ("/bench mulmat", "did you mean 'mul_mat'?"),
        ("/bench acept it is fine", "did you mean 'accept'?"),
        ("/bench nn=4", "did you mean 'n'?"),
        ("/bench n=1..999999", "over the limit"),
        ("/bench accept", "give a reason"),
        ("/bench budget=soon", "is not a time such as"),
        ("/bench =4", "is not a name"),
        ("/bench accept,\n1048576 is rare", " 1048576 is rare\n"),
        ("/bench accept too early", "shows no result"),
        ("/bench 1234567", "is not the head"),
        ("/bench <b>@everyone", "\\<b\\>@\u200beveryone"),
        ("/bench help", "Suites: mul_mat"),
    ],
)
def test_replies(github, workflow, propose, body, answer):
    number = github.open_pull(propose())
    assert not workflow.command(number, body).outputs
    assert answer in github.said(number)[0]
    assert not github.checks


def test_other_comments_are_left_alone(github, workflow, propose):
    number = github.open_pull(propose())
    for body in ("/benchmarks are nice", "> /bench\n\nwhy?"):
        assert not workflow.command(number, body).outputs
    assert not github.requests


def test_a_reader_is_refused_once(github, workflow, propose):
    number = github.open_pull(propose())
    for body in ("/bench", "/bench accept mine"):
        assert not workflow.command(number, body, "contributor").outputs
    [reply] = github.said(number)
    assert "contributor has no write permission" in reply
    assert not github.checks


@either_gate
def test_accepting_holds_for_that_head_only(github, workflow, propose):
    number = github.open_pull(head := propose())
    workflow.finish(workflow.push(number), slowdown=2)
    workflow.command(number, "/bench accept decode gains more")
    assert "by maintainer: decode gains more" in github.said(number)[0]
    assert bot_comment.acceptance(connect().get_pull(number)).by == "maintainer"
    workflow.finish(workflow.command(number, "/bench"), slowdown=2)
    assert github.check(head)["conclusion"] == "success"
    assert github.check(head)["output"]["title"] == "Accepted by maintainer: decode gains more"
    github.push(number, head := propose())
    planned = workflow.push(number)
    workflow.command(number, "/bench accept typed before the push landed")
    workflow.finish(planned, slowdown=2)
    assert github.check(head)["conclusion"] == "failure"
    assert bot_comment.acceptance(connect().get_pull(number)) is None


@pytest.mark.parametrize("who", [{"fork": True}, {"author": "dependabot[bot]"}])
@either_gate
def test_outside_code_waits_for_its_full_sha(github, workflow, propose, who):
    number = github.open_pull(head := propose(), **who)
    planned = workflow.plan("pull_request", push_event(github, number), token="fork")
    assert planned.code == 0
    assert planned.outputs == {}
    workflow.after_run(number)
    assert github.check(head)["conclusion"] == "action_required"
    assert github.check(head)["output"]["title"].endswith(f" /bench {head}")
    assert not github.said(number)
    for body in ("/bench mul_mat", f"/bench {head[:12]} mul_mat"):
        assert not workflow.command(number, body).outputs
        assert f"\n/bench {head} mul_mat\n" in github.said(number)[-1]
    assert "comes from outside" in workflow.dispatch(pr=str(number)).err
    assert workflow.command(number, f"/bench {head}").plan_output.revisions.untrusted
    workflow.after_run(number)
    assert github.check(head)["status"] == "in_progress"
    github.push(number, propose())
    assert not workflow.command(number, f"/bench {head}").outputs


def test_an_unrelated_fork_needs_no_command(github, workflow, project, propose):
    project.configure(before='paths = ["/kernels/**"]\n')
    number = github.open_pull(head := propose(), fork=True)
    workflow.after_run(number)
    assert github.check(head)["conclusion"] == "skipped"


@either_gate
def test_a_partial_run_s_regression_counts_although_a_whole_run_came_after(github, workflow, propose):
    number = github.open_pull(head := propose())
    part, whole = workflow.command(number, "/bench n=96"), workflow.command(number, "/bench")
    workflow.finish(whole)
    workflow.finish(part, slowdown=6)
    assert github.check(head)["conclusion"] == "failure"
    assert "Slower" in github.said(number)[0].partition("Earlier runs")[0]


@either_gate
def test_accepting_a_slowdown_does_not_cover_wrong_results(github, workflow, propose):
    def find_wrong_results(planned):
        workflow.hand_in(planned, records.part([records.cell_record(head="fail", type="q4_0", n=64)]))
        workflow.report(planned)

    number = github.open_pull(head := propose())
    workflow.finish(workflow.push(number), slowdown=2)
    under_way = workflow.command(number, "/bench")
    workflow.command(number, "/bench accept a fair price")
    before = set(github.comments)
    find_wrong_results(under_way)
    assert github.check(head)["conclusion"] == "failure"
    assert set(github.comments) != before
    workflow.command(number, "/bench accept the reference is at fault")
    find_wrong_results(workflow.command(number, "/bench"))
    assert github.check(head)["conclusion"] == "success"


def test_a_re_run_of_an_acceptance_does_not_accept_a_newer_push(github, workflow, propose, monkeypatch):
    number = github.open_pull(propose())
    event = comment_event(github, number, "/bench accept fine")
    github.push(number, head := propose())
    workflow.finish(workflow.push(number), slowdown=6)
    monkeypatch.setenv("GITHUB_RUN_ATTEMPT", "2")
    workflow.plan("issue_comment", event)
    assert github.check(head)["conclusion"] == "failure"


def test_a_command_that_was_deleted_meanwhile_still_runs(github, workflow, propose):
    event = comment_event(github, github.open_pull(propose()), "/bench")
    del github.comments[event["comment"]["id"]]
    planned = workflow.plan("issue_comment", event)
    assert planned.code == 0
    assert planned.jobs == ["bench-local-1"]
