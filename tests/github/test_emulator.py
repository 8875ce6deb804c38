"""Publishes to a GitHub emulator that others wrote, in case the fake shares a mistake with the bot."""

import json
import socket
import subprocess

import pytest
from support import records
from support.openapi import NODE_MODULES
from support.programs import TOOLS, missing

from kerneldelta.engine.request import Request
from kerneldelta.github import bot_comment, revisions
from kerneldelta.github.client import connect
from kerneldelta.github.findings import Findings
from kerneldelta.github.identity import JOB_LOGIN
from kerneldelta.github.plan_output import PlanOutput
from kerneldelta.github.planner import Planner, Workflow
from kerneldelta.judge.verdict import judge

SEED = {
    "tokens": {"token": {"login": JOB_LOGIN, "scopes": ["repo", "user"]}},
    "github": {
        "users": [{"login": JOB_LOGIN}],
        "orgs": [{"login": "example", "members": [{"login": JOB_LOGIN, "role": "admin"}]}],
        "repos": [{"owner": "example", "name": "kernels", "auto_init": True}],
    },
}
SERVE = """
import { createEmulator } from 'emulate'
await createEmulator(JSON.parse(process.argv[1]))
console.log('ready')
"""


@pytest.fixture
def emulator(monkeypatch, tmp_path):
    if not (NODE_MODULES / "emulate").exists():
        missing("needs npm's emulate, which `make test` installs")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    options = {"service": "github", "hostname": "127.0.0.1", "port": port, "baseUrl": url, "seed": SEED}
    variables = {"API_URL": url, "TOKEN": "token", "REPOSITORY": "example/kernels", "RUN_ID": "1"}
    for name, value in variables.items():
        monkeypatch.setenv(f"GITHUB_{name}", value)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    command = [TOOLS / "github/bin/node", "--input-type=module", "--eval", SERVE, json.dumps(options)]
    with subprocess.Popen(command, cwd=NODE_MODULES.parent, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert "ready\n" in server.stdout
            yield connect()
        finally:
            server.kill()


def test_a_verdict_is_published_and_accepted(emulator):
    config = '[[suite]]\nname = "mul_mat"\ncommand = "probe"\nop = "MUL_MAT"\n'
    base = emulator.create_file("kerneldelta.toml", "Add the config", config)["commit"].sha
    emulator.create_git_ref("refs/heads/topic", base)
    head = emulator.create_file("mmq.cuh", "Tune", "tiles", branch="topic")["commit"].sha
    pull = emulator.create_pull("main", "topic", title="Tune the tiles")
    planner = Planner.trusting_default_branch(emulator, Workflow("kerneldelta.toml"))
    plan_output = PlanOutput(
        config=planner.config, revisions=revisions.of_pull(emulator, pull), request=Request()
    )
    assert plan_output.revisions.base == base
    assert plan_output.revisions.head == head
    assert plan_output.revisions.untrusted is False

    def conclusions():
        return sorted(check.conclusion for check in emulator.get_commit(head).get_check_runs(filter="all"))

    display = planner.display(pull)
    display.announce(plan_output, ["local"])
    run = records.run(records.part(records.grid({("q4_0", 64): 2})), base=base, head=head)
    display.deliver(plan_output, Findings(judge(run)))
    assert conclusions() == ["failure"]
    assert [label.name for label in pull.get_labels()] == ["kerneldelta: slower"]
    display.accept(bot_comment.Acceptance(head=head, by="maintainer", reason="worth it"))
    [comment] = pull.get_issue_comments()
    assert "Slower: 1 of 12 shapes" in comment.body
    assert bot_comment.acceptance(pull).reason == "worth it"
    assert conclusions() == ["failure", "success"]
