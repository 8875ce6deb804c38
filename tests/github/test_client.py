import time

import pytest
from support.fake_github import TOKEN
from support.github_server import Fault

from kerneldelta.github import bot_comment
from kerneldelta.github.client import GitHubError, connect, with_retries


def test_an_issue_is_opened_found_answered_and_closed(github, project):
    github.merge(github.open_pull(project.first), project.first)
    repository = connect()
    repository.create_issue("Slower", "text", labels=["nightly"])
    [issue] = repository.get_issues(labels=["nightly"])
    github.faults.append(Fault("issues/create-comment", stored=True))
    bot_comment.reply(issue, "once", "Mended")
    issue.edit(state="closed")
    assert len(github.said(issue.number)) == 1
    assert not list(repository.get_issues(state="open"))
    [pull] = repository.get_commit(project.first).get_pulls()
    assert bot_comment.acceptance(pull) is None


@pytest.mark.parametrize(
    ("fault", "waits"),
    [
        ({"status": 502, "times": 3}, [1, 2, 4]),
        ({"status": None}, [1]),
        ({"status": 429, "headers": {"Retry-After": "7"}}, [7]),
        ({"status": 403, "message": "You have exceeded a secondary rate limit", "times": 2}, [60, 120]),
    ],
)
def test_waits_as_github_asks(github, fault, waits):
    github.faults.append(Fault("repos/get", **fault))
    assert connect().default_branch == "main"
    assert github.pauses == waits


def test_waits_for_the_hourly_limit_to_be_renewed(github):
    headers = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": int(time.time()) + 900}
    github.faults.append(Fault("repos/get", 403, headers=headers))
    connect()
    assert github.pauses == [pytest.approx(900, abs=30)]


def test_gives_up_on_a_lasting_fault(github):
    github.faults.append(Fault("repos/get", 503, times=99))
    with pytest.raises(GitHubError, match="503 Server Error, 6 times"):
        connect()


def test_a_refusal_names_the_permission_and_is_not_repeated(github):
    github.tokens[TOKEN] = {"contents": "read"}
    repository = connect()
    with pytest.raises(GitHubError, match="needs `issues: write`"):
        with_retries(lambda: repository.create_issue("Slower"), "open an issue", "issues: write")
    assert not github.pauses


def test_the_fake_notices_a_request_that_the_description_forbids(github, project):
    repository = connect()
    with pytest.raises(GitHubError):
        with_retries(lambda: repository.create_check_run("x", project.first, conclusion="fine"), "write", "")
    assert "'fine' is not one of" in github.violations.pop()
