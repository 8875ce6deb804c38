"""Plays the workflow's jobs in this process, each with the permissions that the template gives it."""

import functools
import io
import json
import zipfile
from dataclasses import dataclass

import pytest
import yaml

from kerneldelta.config.load import load
from kerneldelta.engine.plan import make_jobs
from kerneldelta.github.plan_output import PlanOutput
from kerneldelta.record import storage

from . import records
from .fake_github import REPOSITORY
from .programs import ROOT

# By the gate that they set. The check's are those of the first release, which must keep working.
WORKFLOWS = {
    "status": ROOT / "bot/github/templates/workflows",
    "check": ROOT / "tests/compatibility/workflows",
}

either_gate = pytest.mark.parametrize("gate", WORKFLOWS)
first_release = pytest.mark.parametrize("gate", ["check"])


@functools.cache
def _jobs(gate, *files):
    paths = [WORKFLOWS[gate] / file for file in files if (WORKFLOWS[gate] / file).exists()]
    return {name: job for path in paths for name, job in yaml.safe_load(path.read_text())["jobs"].items()}


def zipped(content, name="run.json"):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


def push_event(github, number, action="synchronize"):
    return {"action": action, "pull_request": {"number": number, "head": {"sha": github.head(number)}}}


def comment_event(github, number, body, author="maintainer"):
    comment = {
        "id": github.comment(number, body, author),
        "body": body,
        "user": {"login": author, "type": "User"},
    }
    return {
        "action": "created",
        "issue": {"number": number, "pull_request": {"url": "x"}},
        "comment": comment,
    }


def ended_run_event(github, number, conclusion="success", event="pull_request", run_id=1):
    source = {"full_name": github.pulls[number]["source"]}
    run = {"event": event, "head_sha": github.head(number), "head_branch": "topic"}
    run |= {"id": run_id, "conclusion": conclusion, "display_title": "Tune the tiles"}
    if event != "pull_request":
        run |= {"head_sha": "0" * 40, "head_branch": "main", "display_title": f"Pull request {number}"}
    return {"action": "completed", "workflow_run": run | {"head_repository": source}}


def branch_push_event(project, branch="main", forks=0):
    before, after = project.git("rev-parse", "HEAD^", "HEAD").split()
    repository = {"full_name": REPOSITORY, "default_branch": "main", "forks_count": forks}
    return {"ref": f"refs/heads/{branch}", "before": before, "after": after, "repository": repository}


def dispatch_event(**inputs):
    return {"ref": "refs/heads/main", "inputs": inputs}


@dataclass
class Step:
    code: int
    err: str
    outputs: dict
    summary: str
    out: str

    @property
    def plan_output(self):
        return PlanOutput.model_validate_json(self.outputs["plan"])

    @property
    def plan(self):
        return make_jobs(load(), self.plan_output.request)[0].plan

    @property
    def jobs(self):
        return [job["name"] for job in json.loads(self.outputs.get("matrix", "[]"))]


class Workflow:
    def __init__(self, github, kd, monkeypatch, folder, gate="status"):
        self.github, self._kd, self._monkeypatch, self.folder = github, kd, monkeypatch, folder
        self.install(gate)

    def install(self, gate):
        self.gate = gate
        jobs = _jobs(gate, "kerneldelta.yml", "kerneldelta-runner.yml")
        tokens = self.github.tokens
        tokens |= {job: dict(jobs[job]["permissions"]) for job in ("plan", "bench", "report")}
        tokens["status"] = _jobs(gate, "kerneldelta-forks.yml")["plan"]["permissions"]
        tokens["fork"] = dict.fromkeys(tokens["plan"], "read")

    def _step(self, token, *arguments, **variables):
        files = {name: self.folder / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
        for path in files.values():
            path.write_text("")
        with self._monkeypatch.context() as patch:
            for name, value in {
                **files,
                **variables,
                "GITHUB_TOKEN": token,
                "GIT_CONFIG_PARAMETERS": "",
            }.items():
                patch.setenv(name, str(value))
            result = self._kd("ci", *arguments)
        outputs, summary = (path.read_text() for path in files.values())
        by_name = dict(line.split("=", 1) for line in outputs.splitlines())
        return Step(result.code, result.err, by_name, summary, result.out)

    def plan(self, name, event, token="plan"):
        (path := self.folder / "event.json").write_text(json.dumps(event))
        if name == "pull_request":
            self.github.suites[event["pull_request"]["head"]["sha"]] += 1
        options = ["--gate", "status"] * (self.gate == "status")
        return self._step(token, "plan", *options, GITHUB_EVENT_NAME=name, GITHUB_EVENT_PATH=path)

    def push(self, number, action="synchronize"):
        return self.plan("pull_request", push_event(self.github, number, action))

    def after_run(self, number, *details):
        return self.plan("workflow_run", ended_run_event(self.github, number, *details), token="status")

    def command(self, number, body, author="maintainer"):
        return self.plan("issue_comment", comment_event(self.github, number, body, author))

    def dispatch(self, **inputs):
        return self.plan("workflow_dispatch", dispatch_event(**inputs))

    def bench(self, planned, offline=()):
        """Really builds and measures."""
        for job in json.loads(planned.outputs["matrix"]):
            if job["name"] in offline:
                self.github.jobs[job["name"]] = "expired"
                continue
            out = self.folder / job["name"]
            options = ["--runner", job["runner"], "--shard", job["shard"], "--out", out]
            step = self._step("bench", "bench", *options, KERNELDELTA_PLAN=planned.outputs["plan"])
            assert step.code == 0, step.err
            self.upload(job["name"], zipped((out / "run.json").read_bytes()))

    def record(self, planned, *parts):
        plan_output = planned.plan_output
        return plan_output.run(planned.plan, list(parts), scope=None)

    def packed(self, run):
        storage.save(run, self.folder)
        return zipped((self.folder / "run.json").read_bytes())

    def hand_in(self, planned, *parts):
        """In place of measuring."""
        for part in parts:
            self.upload(f"bench-{part.runner}-{part.shard}", self.packed(self.record(planned, part)))

    def upload(self, job, archive):
        self.github.artifacts[job], self.github.jobs[job] = archive, "success"

    def report_after(self, planned, job):
        options = ["--out", self.folder / "report", *(["--after", job] if self.gate == "status" else [])]
        return self._step("report", "report", *options, KERNELDELTA_PLAN=planned.outputs["plan"])

    def report(self, planned):
        """The run's last job."""
        step = self.report_after(planned, planned.jobs[-1])
        self.github.jobs.clear()
        self.github.artifacts.clear()
        return step

    def finish(self, planned, slowdown=1):
        """For the one runner of the project's own config."""
        self.hand_in(planned, records.part(records.grid({("iq4_nl", 64): slowdown})))
        return self.report(planned)
