"""Gathers the records of the bench jobs that have ended, and knows which are still awaited."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from time import monotonic

from github.Artifact import Artifact
from github.Repository import Repository
from github.WorkflowJob import WorkflowJob
from github.WorkflowRun import WorkflowRun

from ..config.github import GitHubSettings
from ..engine.plan import Job
from ..errors import InputError
from ..judge.verdict import judge
from ..record import Part, Scope
from . import actions, artifacts, client
from .client import variable, with_retries
from .findings import Findings
from .plan_output import PlanOutput

_LONGEST_PAUSE = 60  # seconds; all of a repository's jobs share 1,000 requests an hour
_ENDINGS = {"cancelled": "was cancelled", "success": "ended", "timed_out": "ran out of time"}


class Fleet:
    def __init__(self, repository: Repository, plan_output: PlanOutput, jobs: Sequence[Job]) -> None:
        self._repository = repository
        self._plan_output = plan_output
        self._plan = jobs[0].plan
        self._pending = {actions.job_name(job.runner.name, job.shard): job for job in jobs}
        self._running: set[str] = set()
        self._parts: list[Part] = []
        self._scope: Scope | None = None  # only the runners have the two commits
        self._notes: list[str] = []
        self.lost_a_job = False

    def watch(self, settings: GitHubSettings) -> Iterator[Findings]:
        """Polls, and gives the findings so far whenever a runner is done while others are not."""
        started = monotonic()
        last_busy = 0.0
        awaited = self._awaited()
        while True:
            self.look()
            seconds = monotonic() - started
            if seconds > 60 * settings.wait_minutes:
                self.give_up(f"no result within {settings.wait_minutes:g} minutes")
            # A job may be queued behind another of this run, so the queue's clock starts after the last.
            if self._running:
                last_busy = seconds
            if seconds - last_busy > 60 * settings.queue_minutes:
                self.give_up(
                    f"no runner took the job within {settings.queue_minutes:g} minutes. "
                    "If it was only busy, ask again, or raise queue_minutes"
                )
            if not self._pending:
                return
            if awaited != self._awaited():
                awaited = self._awaited()
                yield self.findings()
            client.pause(min(1 + seconds / 10, _LONGEST_PAUSE))

    def give_up(self, reason: str) -> None:
        self._notes += [f"{_label(job)}: {reason}" for job in self._pending.values()]
        self._pending.clear()

    def findings(self) -> Findings:
        """Judges the runners that are done."""
        awaited = self._awaited()
        parts = [part for part in self._parts if part.runner not in awaited]
        parts.sort(key=lambda part: (part.runner, part.shard))
        awaits_a_required_runner = any(job.runner.required for job in self._pending.values())
        settled = not awaited or not (awaits_a_required_runner or self._running)
        done = [runner for runner in self._plan.runners if runner.name not in awaited]
        # Builds alone must not read as `same`, and a settled gate must name the runners that it lacks.
        is_of_whole_plan = settled or all(runner.build_only for runner in done)
        plan = self._plan if is_of_whole_plan else replace(self._plan, runners=done)
        run = self._plan_output.run(plan, parts, self._scope)
        return Findings(judge(run), list(self._notes), awaited, settled)

    def _awaited(self) -> list[str]:
        return list(dict.fromkeys(job.runner.name for job in self._pending.values()))

    @cached_property
    def _workflow(self) -> WorkflowRun:
        run_id = int(variable("GITHUB_RUN_ID"))
        return with_retries(
            lambda: self._repository.get_workflow_run(run_id), "read the run", "actions: read"
        )

    def look(self, known_to_have_ended: str = "") -> None:
        """Takes in the jobs that have ended. GitHub's list may lag behind the job that was just awaited."""
        workflow = self._workflow
        latest = {}
        for listed in with_retries(lambda: list(workflow.jobs()), "list the jobs", "actions: read"):
            name = listed.name.rpartition(" / ")[2]  # a reusable workflow's have the caller's name in front
            if name in self._pending:
                latest[name] = listed
        states = {name: listed.status for name, listed in latest.items()}
        if known_to_have_ended in self._pending:
            states[known_to_have_ended] = "completed"
        self._running = {name for name, state in states.items() if state == "in_progress"}
        ended = [name for name, state in states.items() if state == "completed"]
        if not ended:
            return
        uploaded = with_retries(lambda: list(workflow.get_artifacts()), "list the artifacts", "actions: read")
        newest = {artifact.name: artifact for artifact in sorted(uploaded, key=lambda artifact: artifact.id)}
        for name in ended:
            if name in newest:
                self._take_in(self._pending[name], newest[name])
            else:
                self._note_loss(self._pending[name], latest.get(name))
            del self._pending[name]

    def _take_in(self, job: Job, artifact: Artifact) -> None:
        expected = self._plan_output.run(self._plan, self._parts, self._scope)
        try:
            run = artifacts.run_in(artifacts.download(artifact), job.runner.name, job.shard, expected)
        except InputError as error:
            self._notes.append(f"{_label(job)}: its artifact was refused: {error}")
        else:
            self._parts += run.parts
            self._scope = self._scope or run.scope

    def _note_loss(self, job: Job, listed: WorkflowJob | None) -> None:
        conclusion = (listed and listed.conclusion) or ""
        if conclusion == "failure":
            self.lost_a_job = True
        ending = _ENDINGS.get(conclusion, "failed or was lost")
        if listed and conclusion == "cancelled" and not listed.runner_name:
            ending = "was cancelled before a runner took it, as happens after 24 hours"
        self._notes.append(f"{_label(job)}: the job {ending}, and left no result")


def _label(job: Job) -> str:
    return f"{job.runner.name}, shard {job.shard}" if job.shards > 1 else job.runner.name
