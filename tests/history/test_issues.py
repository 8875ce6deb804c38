import pytest
from support.act import act, write_workflows
from support.github_server import Fault
from support.project import git
from support.workflow import Workflow

from kerneldelta.github.nightly import offline_runners

SLOW = {"type=iq4_nl n=64": 1.25}
WRITES = ("issues/create", "issues/update", "issues/create-comment")


@pytest.fixture
def regressed(nightly, project, github):
    """A merged pull request has slowed a cell, and a night has found it."""
    nightly()
    project.git("switch", "--create", "topic")
    culprit = project.commit(SLOW, message="Tell @everyone")
    number = github.open_pull(culprit)
    project.git("switch", "main")

    def merge():
        project.git("merge", "topic")
        github.merge(number, culprit)
        nightly()
        return culprit

    return number, merge


def test_an_issue_is_opened_once_and_closed_on_recovery(regressed, nightly, publish, project, github):
    number, merge = regressed
    culprit = merge()
    github.faults.append(Fault("issues/create", stored=True))
    assert publish().code == 0
    _, issue = github.issues.values()
    assert issue["title"].startswith(
        f"Slower on local since {culprit[:8]}: mul_mat: MUL_MAT type=iq4_nl n=64"
    )
    assert f"{culprit}, from #{number}" in issue["body"]
    assert "@everyone" not in issue["body"]
    github.requests.clear()
    nightly(), publish()
    assert not set(WRITES) & set(github.requests)
    project.commit({})
    nightly(), publish(), publish()
    assert len(github.issues) == 2
    assert issue["state"] == "closed"
    assert ["Recovered by" in text for text in github.said(2)] == [True]


def test_what_was_accepted_on_the_pull_request_gets_no_issue(
    regressed, publish, nightly, github, kd, monkeypatch, tmp_path
):
    number, merge = regressed
    workflow = Workflow(github, kd, monkeypatch, tmp_path)
    workflow.finish(workflow.push(number), slowdown=1.25)
    workflow.command(number, "/bench accept decode gains more")
    merge()
    assert publish().code == 0
    assert list(github.issues) == [number]
    assert nightly().json["regressions"] == []


def test_closing_the_issue_as_not_planned_accepts_it(regressed, publish, nightly, github):
    regressed[1]()
    publish()
    github.issues[2] |= {"state": "closed", "state_reason": "not_planned"}
    publish()
    assert nightly().json["regressions"] == []
    assert len(github.issues) == 2
    assert github.issues[2]["state"] == "closed"


def test_a_silent_runner_is_said_once(nightly, publish, calendar, github):
    nightly(), publish()
    assert not github.issues
    for _ in range(3):
        calendar.wait(2)
        publish()
    (issue,) = github.issues.values()
    assert issue["title"] == "Runner local has stopped reporting"
    assert issue["state"] == "open"
    nightly(), publish()
    assert len(github.issues) == 1
    assert issue["state"] == "closed"


def test_a_missing_permission_is_named_and_the_night_is_kept(regressed, publish, github, remote):
    regressed[1]()
    github.tokens = dict.fromkeys(
        github.tokens, dict.fromkeys(["contents", "issues", "pull-requests"], "read")
    )
    refused = publish()
    assert refused.code != 0
    assert "issues: write" in refused.err
    assert git(remote, "ls-tree", "-r", "--name-only", "kerneldelta-history").count("nights/") == 2


def test_without_issues_a_regression_is_in_the_summary_until_they_are_on(
    regressed, publish, github, kd, monkeypatch, tmp_path
):
    github.has_issues = False
    for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"):
        monkeypatch.setenv(name, str(tmp_path / name))
    assert kd("nightly", "plan").out.startswith("::warning::Issues are off")
    culprit = regressed[1]()
    assert publish().code == 0
    assert f"**Culprit** {culprit}" in (tmp_path / "GITHUB_STEP_SUMMARY").read_text()
    github.has_issues = True
    publish()
    assert culprit in github.issues[2]["body"]


def test_an_offline_runner_does_not_hold_up_the_others(github, project, kd, monkeypatch, tmp_path):
    project.configure('[[runner]]\nname = "up"\n[[runner]]\nname = "down"\n')
    monkeypatch.setenv("GITHUB_OUTPUT", str(output := tmp_path / "output"))
    monkeypatch.setattr(offline_runners, "_LOOKS_FOR_A_START", 2)
    github.jobs |= {"bench-up-1": "success", "bench-down-1": "queued"}
    assert kd("nightly", "wait").out == "Not started: bench-down-1\n"
    assert output.read_text() == "verdict=unmeasured\n"


@pytest.mark.parametrize("gate", ["status", "check"])
def test_the_scheduled_workflow_under_act(github, project, kd, gate):
    project.configure(f'[nightly]\nanchor = "{project.first}"\n')
    write_workflows(kd, project, gate)
    culprit = project.commit(SLOW)
    workflow = project.root / ".github/workflows/kerneldelta-nightly.yml"
    for night, has_issues in enumerate([False, True] if gate == "status" else [True], 1):
        github.has_issues = has_issues
        outcome = act(github, workflow, "schedule", {})
        assert outcome.code == 0, outcome.log
        assert project.git("ls-tree", "-r", "--name-only", "kerneldelta-history").count("nights/") == night
        assert set(github.artifacts) == {"night-local", "site-local-1" if gate == "status" else "artifact"}
        assert [culprit in issue["body"] for issue in github.issues.values()] == [True] * has_issues
