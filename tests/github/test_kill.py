import os
import signal
import subprocess
import sys

import pytest
from support import records


@pytest.mark.parametrize(
    "after", ["issues/create-comment", "issues/delete-comment", "repos/create-commit-status"]
)
def test_a_report_job_that_is_killed_passes_nothing_and_can_run_again(
    github, workflow, propose, tmp_path, after
):
    number = github.open_pull(head := propose())
    planned = workflow.push(number)
    workflow.hand_in(planned, records.part(records.grid({("iq4_nl", 64): 2})))
    perform = github.perform

    def perform_then_kill(operation, *rest):
        reply = perform(operation, *rest)
        if operation == after:
            job.kill()
        return reply

    github.perform = perform_then_kill
    command = [sys.executable, "-m", "kerneldelta", "ci", "report", "--out", tmp_path / "killed"]
    command += ["--after", "bench-local-1"]
    files = {name: str(tmp_path / name) for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
    job = subprocess.Popen(command, env=os.environ | files | {"KERNELDELTA_PLAN": planned.outputs["plan"]})
    assert job.wait() == -signal.SIGKILL
    assert github.check(head).get("conclusion") in (None, "failure")
    assert "Slower" in (tmp_path / "killed/report.md").read_text()
    github.perform = perform
    assert workflow.report(planned).code == 0
    assert ["Slower" in comment for comment in github.said(number)] == [True]
    assert github.check(head)["conclusion"] == "failure"
    assert github.issues[number]["labels"] == ["kerneldelta: slower"]
