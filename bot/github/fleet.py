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
from ..judge.verdict import judge, worst
from ..record import Part, Run, Scope
from . import actions, artifacts, client
from .client import variable, with_retries
from .findings import Findings
from .plan_output import PlanOutput

_LONGEST_PAUSE = 60  # seconds; all of a repository's jobs share 1,000 requests an hour
_ENDINGS = {"cancelled": "was cancelled", "success": "ended", "timed_out": "ran out of time"}
_REST = "-rest"  # ends the name of the job that follows one which told of a loss early


class Fleet:
    def __init__(self, repository: Repository, plan_output: PlanOutput, jobs: Sequence[Job]) -> None:
        self._repository = repository
        self._plan_output = plan_output
        self._plan = jobs[0].plan
        self._pending = {actions.job_name(job.runner.name, job.shard): job for job in jobs}
        self._running: set[str] = set()
        self._told_early: dict[str, Run] = {}  # by the name of the job that measures the rest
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
        self._parts += [run.parts[0] for name, run in self._told_early.items() if name in self._pending]
        self._pending.clear()

    def findings(self) -> Findings:
        """Judges the runners that are done."""
        awaited = self._awaited()
        early = [run.parts[0] for name, run in self._told_early.items() if name in self._pending]
        hidden = set(awaited) - {part.runner for part in early}
        parts = [part for part in (*self._parts, *early) if part.runner not in hidden]
        parts.sort(key=lambda part: (part.runner, part.shard))
        awaits_a_required_runner = any(job.runner.required for job in self._pending.values())
        settled = not awaited or not (awaits_a_required_runner or self._running or early)
        done = [runner for runner in self._plan.runners if runner.name not in hidden]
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
        listing = with_retries(lambda: list(workflow.jobs()), "list the jobs", "actions: read")
        # A reusable workflow's jobs have the caller's name in front.
        latest = {listed.name.rpartition(" / ")[2]: listed for listed in listing}
        states = {name: listed.status for name, listed in latest.items()}
        states |= dict.fromkeys([known_to_have_ended, known_to_have_ended.removesuffix(_REST)], "completed")
        uploaded: list[Artifact] | None = None
        while ended := [name for name in self._pending if states.get(name) == "completed"]:
            if uploaded is None:
                uploaded = with_retries(
                    lambda: list(workflow.get_artifacts()), "list the artifacts", "actions: read"
                )
            newest = {artifact.name: artifact for artifact in sorted(uploaded, key=lambda each: each.id)}
            for name in ended:
                job = self._pending[name]
                if name not in newest:
                    self._note_loss(job, latest.get(name))
                self._take_in(name, self._run_in(job, newest[name]) if name in newest else None)
        self._running = {name for name in self._pending if states.get(name) == "in_progress"}

    def _run_in(self, job: Job, artifact: Artifact) -> Run | None:
        expected = self._plan_output.run(self._plan, self._parts, self._scope)
        try:
            return artifacts.run_in(artifacts.download(artifact), job.runner.name, job.shard, expected)
        except InputError as error:
            self._notes.append(f"{_label(job)}: its artifact was refused: {error}")
            return None

    def _take_in(self, name: str, run: Run | None) -> None:
        job, early = self._pending.pop(name), self._told_early.get(name)
        if run:
            self._scope = self._scope or run.scope
        if run and run.parts[0].goes_on and not early:
            self._told_early[name + _REST], self._pending[name + _REST] = run, job
            return
        if early and run and _is_milder(run, than=early):
            self._notes.append(f"{_label(job)}: a second, longer measurement did not repeat this")
            run = None
        if run := run or early:
            self._parts += run.parts

    def _note_loss(self, job: Job, listed: WorkflowJob | None) -> None:
        conclusion = (listed and listed.conclusion) or ""
        if conclusion == "failure":
            self.lost_a_job = True
        ending = _ENDINGS.get(conclusion, "failed or was lost")
        if listed and conclusion == "cancelled" and not listed.runner_name:
            ending = "was cancelled before a runner took it, as happens after 24 hours"
        self._notes.append(f"{_label(job)}: the job {ending}, and left no result")


def _is_milder(run: Run, than: Run) -> bool:
    """A fault that comes and goes must not be forgotten because it went."""
    first, second = judge(than).verdict, judge(run).verdict
    return first in ("broken", "slower") and worst([second, first], default=first) != second


def _label(job: Job) -> str:
    return f"{job.runner.name}, shard {job.shard}" if job.shards > 1 else job.runner.name
