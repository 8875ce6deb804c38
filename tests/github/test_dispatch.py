import pytest
from support.github_server import Fault


def test_two_revisions_are_reported_in_the_summary_and_the_exit_code(github, workflow, project, propose):
    head = propose()
    planned = workflow.dispatch(head="topic", suites="mul_mat", grid="n=48, 64")
    pinned = planned.plan_output.revisions
    assert pinned.base == project.first
    assert pinned.head == head
    assert pinned.untrusted is False
    reported = workflow.finish(planned, slowdown=2)
    assert reported.code == 1
    assert "Slower" in reported.summary
    assert not github.comments
    assert not github.checks


def test_a_commit_is_trusted_only_on_the_default_branch(github, workflow, project, propose):
    number = github.open_pull(head := propose(), fork=True)
    for name in (head, f"refs/pull/{number}/head"):
        assert workflow.dispatch(head=name).plan_output.revisions.untrusted
    assert workflow.dispatch(base=head, head="main").plan_output.revisions.untrusted
    assert not workflow.dispatch(base=project.first, head=project.commit()).plan_output.revisions.untrusted


def test_an_upstream_pull_request_gets_one_issue_here(github, workflow, propose):
    number = github.open_pull(propose())
    early, late = (workflow.dispatch(repository="upstream/kernels", pr=f"#{number}") for _ in range(2))
    assert late.plan_output.revisions.untrusted
    assert late.plan_output.revisions.url.endswith("upstream/kernels.git")
    github.faults.append(Fault("issues/create", stored=True))
    workflow.finish(late, slowdown=2)
    workflow.finish(early)
    [issue] = [each for key, each in github.issues.items() if key != number]
    assert issue["title"].startswith(f"upstream/kernels PR {number}: 🔴 Slower")
    assert "--sandbox" in issue["body"]
    assert not github.comments


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"pr": "twelve"}, "not a pull request's number"),
        ({"pr": "99"}, "does not exist"),
        ({"pr": "1", "base": "main"}, "leave base empty"),
        ({"repository": "https://example.invalid/x"}, "OWNER/NAME"),
        ({"head": "nowhere"}, "no branch, tag or commit 'nowhere'"),
        ({}, "give a base as well"),
        ({"head": "topic", "suites": "mulmat"}, "did you mean 'mul_mat'"),
    ],
)
def test_bad_inputs(workflow, propose, inputs, message):
    propose()
    step = workflow.dispatch(**inputs)
    assert step.code == 2
    assert step.outputs == {}
    assert message in step.err
