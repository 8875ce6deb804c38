"""Runs a workflow with act, in a network namespace that holds nothing but the fake GitHub."""

import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass, field
from pathlib import Path

from .fake_github import REPOSITORY, TOKEN
from .github_server import serve
from .programs import ROOT, require, require_namespaces
from .workflow import WORKFLOWS

ACTION = "example/kerneldelta@" + "0123456789" * 4  # for `init --action`; it stands for this checkout
_STAND_INS = Path(__file__).with_name("actions")
# Runs inside the namespace, and hands a listening socket out to the test.
_ENTER = """
import os, socket, subprocess, sys
channel, port, ip, *command = sys.argv[1:]
subprocess.run([ip, "link", "set", "lo", "up"], check=True)
listener = socket.create_server(("127.0.0.1", int(port)))
with socket.socket(fileno=int(channel)) as outside:
    socket.send_fds(outside, [b"."], [listener.fileno()])
os.execv(command[0], command)
"""


@dataclass
class Outcome:
    code: int = 0
    jobs: dict = field(default_factory=dict)  # the result of each that ran, by name
    log: str = ""


def write_workflows(kd, project, gate):
    """As today's `init` writes them, or for the gate `check` as the first release's did."""
    if gate == "status":
        assert kd("init", "--action", ACTION, "--force").code == 0
        return
    for path in WORKFLOWS[gate].iterdir():
        text = path.read_text().replace("__ACTION__", ACTION).replace("__CONFIG__", "kerneldelta.toml")
        project.write(files={f".github/workflows/{path.name}": text})


def act(github, workflow, event_name, event, *, labels=(), env=None, on_job=lambda name, state: None):
    """`on_job` hears of each job's start and end. `labels` are further ones that have a runner."""
    require_namespaces()
    github.jobs.clear()
    github.artifacts.clear()
    with tempfile.TemporaryDirectory() as scratch:
        event = {"repository": {"full_name": REPOSITORY, "default_branch": "main"}, **event}
        Path(scratch, "event.json").write_text(json.dumps(event))
        command = [
            require("act"),
            event_name,
            "--workflows",
            workflow,
            "--eventpath",
            f"{scratch}/event.json",
        ]
        command += _options(github, Path(workflow), Path(scratch), labels, env or {})
        ours, theirs = socket.socketpair()
        enter = [sys.executable, "-c", _ENTER, str(theirs.fileno()), str(github.port), require("ip")]
        with ours, theirs:
            child = subprocess.Popen(
                [require("unshare"), "--net", "--map-root-user", *enter, *command],
                cwd=github.root,
                env={"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "HOME": scratch}
                | {"ACT_DISABLE_VERSION_CHECK": "1"},
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            theirs.close()
            server = serve(github, socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0]))
        deadline = threading.Timer(300, child.terminate)
        deadline.start()
        try:
            with child:
                return _follow(child, github, on_job)
        finally:
            deadline.cancel()
            server.shutdown()
            server.server_close()


def _options(github, workflow, scratch, labels, env):
    options = ["--json", "--container-daemon-socket", "-", "--no-cache-server", "--action-offline-mode"]
    options += ["--concurrent-jobs", "8", "--secret", f"GITHUB_TOKEN={TOKEN}", "--no-skip-checkout"]
    for label in ("ubuntu-latest", "ubuntu-24.04", "self-hosted", *labels):
        options += ["--platform", f"{label}=-self-hosted"]
    own = scratch / "action"
    (own / "bot/github").mkdir(parents=True)
    for name in ("action.yml", "bot/github/bootstrap.py"):
        (own / name).write_bytes((ROOT / name).read_bytes())
    texts = "".join(path.read_text() for path in workflow.parent.iterdir())
    for used in set(re.findall(r"uses: (\S+@\S+)", texts)):
        folder = own if used == ACTION else _STAND_INS / re.split("[/@]", used)[1].replace("-pages-", "-")
        options += ["--local-repository", f"{used}={folder}"]
    inherited = {
        name: value for name, value in os.environ.items() if name.startswith(("KERNELDELTA_", "GIT_"))
    }
    variables = github.environment | inherited | {"KERNELDELTA_PYTHON": sys.executable} | env
    del variables["GITHUB_TOKEN"]  # a step gets it only by asking
    return options + [word for name, value in variables.items() for word in ("--env", f"{name}={value}")]


def _name_of(entry):
    """act calls a called workflow's job CALLER/WORKFLOW/JOB, and pads the names."""
    if entry.get("jobID") in ("bench", "rest"):
        return re.search(r"bench-\w+-\d+(-rest)?", entry["job"])[0]
    return (entry.get("matrix") or {}).get("name") or entry.get("jobID")


def _follow(child, github, on_job):
    """Tells the fake GitHub how the jobs stand, as the real one would know."""
    outcome = Outcome()
    for line in child.stdout:
        entry = json.loads(line) if line.startswith("{") else {"msg": line}
        name = _name_of(entry)
        outcome.log += f"[{name}] {entry['msg'].rstrip()}\n"
        state = entry.get("jobResult") or outcome.jobs.get(name, "in_progress")
        if name and state != "skipped" and outcome.jobs.get(name) != state:
            on_job(name, state)
            with github.lock:
                outcome.jobs[name] = github.jobs[name] = state
    outcome.code = child.wait()
    return outcome
