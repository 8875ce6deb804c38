"""Plays the workflow's jobs in this process, each with the permissions that the template gives it."""

import functools
import io
import json
import zipfile
from dataclasses import dataclass

import yaml

from kerneldelta.config.load import load
from kerneldelta.engine.plan import make_jobs
from kerneldelta.github.plan_output import PlanOutput
from kerneldelta.record import storage

from . import records
from .programs import ROOT

TEMPLATES = ROOT / "bot/github/templates/workflows"


@functools.cache
def _jobs(file):
    return yaml.safe_load((TEMPLATES / file).read_text())["jobs"]


def permissions(job, file="kerneldelta.yml"):
    return dict(_jobs(file)[job]["permissions"])


def zipped(content, name="run.json"):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


def push_event(github, number):
    return {"action": "synchronize", "pull_request": {"number": number, "head": {"sha": github.head(number)}}}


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


def fork_run_event(github, number):
    source = {"full_name": github.pulls[number]["source"]}
    run = {"event": "pull_request", "head_sha": github.head(number), "head_branch": "topic"}
    return {"action": "completed", "workflow_run": run | {"head_repository": source}}


def dispatch_event(**inputs):
    return {"ref": "refs/heads/main", "inputs": inputs}


@dataclass
class Step:
    code: int
    err: str
    outputs: dict
    summary: str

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
    def __init__(self, github, kd, monkeypatch, folder):
        self.github, self._kd, self._monkeypatch, self.folder = github, kd, monkeypatch, folder
        github.tokens |= {job: permissions(job) for job in ("plan", "bench", "report")}
        github.tokens["status"] = permissions("plan", "kerneldelta-forks.yml")
        github.tokens["fork"] = dict.fromkeys(permissions("plan"), "read")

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
        return Step(
            result.code, result.err, dict(line.split("=", 1) for line in outputs.splitlines()), summary
        )

    def plan(self, name, event, token="plan"):
        (path := self.folder / "event.json").write_text(json.dumps(event))
        return self._step(token, "plan", GITHUB_EVENT_NAME=name, GITHUB_EVENT_PATH=path)

    def push(self, number):
        return self.plan("pull_request", push_event(self.github, number))

    def command(self, number, body, author="maintainer"):
        return self.plan("issue_comment", comment_event(self.github, number, body, author))

    def dispatch(self, **inputs):
        return self.plan("workflow_dispatch", dispatch_event(**inputs))

    def bench(self, planned):
        """Really builds and measures."""
        for job in json.loads(planned.outputs["matrix"]):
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

    def report(self, planned):
        out = self.folder / "report"
        step = self._step("report", "report", "--out", out, KERNELDELTA_PLAN=planned.outputs["plan"])
        self.github.jobs.clear()
        self.github.artifacts.clear()
        return step

    def finish(self, planned, slowdown=1):
        """For the one runner of the project's own config."""
        self.hand_in(planned, records.part(records.grid({("iq4_nl", 64): slowdown})))
        return self.report(planned)
