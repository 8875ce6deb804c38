"""A loss is told before a long run ends, and the default branch is built before anybody asks."""

import json

import pytest
from support import records
from support.project import PYTHON
from support.workflow import branch_push_event, zipped

JOB = "bench-local-1"


def part(slowdown, goes_on=False):
    made = records.part(records.grid({("iq4_nl", 64): slowdown}))
    made.goes_on = goes_on
    return made


@pytest.fixture
def told_early(workflow, github, propose):
    number = github.open_pull(head := propose())
    planned = workflow.push(number)
    workflow.hand_in(planned, part(2.5, goes_on=True))
    github.jobs[f"{JOB}-rest"] = "in_progress"
    workflow.report_after(planned, JOB)
    return number, head, planned


def test_the_loss_shows_while_the_gate_waits_for_the_rest(workflow, github, told_early):
    number, head, planned = told_early
    (comment,) = github.said(number)
    assert "Still waiting" in comment
    assert "by 2.5×" in comment
    assert github.merge_box(head) == "pending"
    workflow.upload(f"{JOB}-rest", workflow.packed(workflow.record(planned, part(3))))
    workflow.report_after(planned, f"{JOB}-rest")
    (comment,) = github.said(number)
    assert ("Still waiting" in comment, "by 3.0×" in comment) == (False, True)
    assert github.merge_box(head) == "failure"


@pytest.mark.parametrize("ending", ["did not repeat this", "left no result", "was refused"])
def test_a_loss_that_was_told_is_not_taken_back(workflow, github, told_early, ending):
    number, head, planned = told_early
    github.jobs[f"{JOB}-rest"] = "cancelled"
    if ending != "left no result":
        whole = workflow.packed(workflow.record(planned, part(1)))
        workflow.upload(f"{JOB}-rest", whole if "repeat" in ending else zipped("{}"))
    workflow.report_after(planned, f"{JOB}-rest")
    (comment,) = github.said(number)
    assert "by 2.5×" in comment
    assert ending in comment
    assert github.merge_box(head) == "failure"


def test_only_a_measured_change_of_the_default_branch_is_built(workflow, github, project):
    project.configure(before='paths = ["/src/**"]\n')
    project.commit()
    for files, ref, jobs in (
        ("README.md", "main", []),
        ("src/a.cu", "develop", []),
        ("src/b.cu", "main", [JOB]),
    ):
        project.commit(files={files: ""})
        assert workflow.plan("push", branch_push_event(project, ref)).jobs == jobs


def test_a_compiling_machine_is_for_trusted_code_alone(workflow, github, project, propose):
    runner = '[[runner]]\nname = "card"\ncompile_on = ["builder"]\n[cache]\nremote = "redis://cache.invalid"'
    project.configure(runner, replace=(PYTHON, "python3"))
    own, fork = github.open_pull(propose()), github.open_pull(head := propose(), fork=True)
    plans = [workflow.push(own), workflow.command(fork, f"/bench {head}")]
    assert [json.loads(plan.outputs["matrix"])[0].get("compile_on") for plan in plans] == [
        '["builder"]',
        None,
    ]
