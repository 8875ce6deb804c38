"""Watches the bench jobs. `needs` would let one offline runner hold everything up for 24 hours."""

from collections.abc import Iterator
from dataclasses import replace
from time import monotonic

from github.Repository import Repository

from ..config.github import GitHubSettings
from ..engine.plan import Work
from ..errors import InputError
from ..judge.verdict import judge
from ..record import Part
from . import actions, artifacts, client
from .client import variable, with_retries
from .plan_output import PlanOutput
from .pull_request import Findings

_LONGEST_PAUSE = 60  # seconds; all of a repository's jobs share 1,000 requests an hour
_ENDINGS = {"cancelled": "was cancelled", "success": "ended", "timed_out": "ran out of time"}


class Fleet:
    def __init__(self, repository: Repository, plan_output: PlanOutput, work: Work) -> None:
        self._repository, self._plan_output, self._work = repository, plan_output, work
        self._pending = {job["name"]: (job["runner"], job["shard"]) for job in actions.matrix(work)}
        self._running: set[str] = set()
        self._parts: list[Part] = []
        self._notes: list[str] = []
        self.lost_a_job = False

    def watch(self, settings: GitHubSettings) -> Iterator[Findings]:
        """Gives the findings so far whenever a runner is done while others are not."""
        identity = int(variable("GITHUB_RUN_ID"))
        self._run = with_retries(
            lambda: self._repository.get_workflow_run(identity), "read the run", "actions: read"
        )
        started, busy_at, awaited = monotonic(), 0.0, self._awaited()
        while True:
            self._poll()
            seconds = monotonic() - started
            if seconds > 60 * settings.wait_minutes:
                self.give_up(f"no result within {settings.wait_minutes:g} minutes")
            # A job may be queued behind another of this run, so the queue's clock starts after the last.
            busy_at = seconds if self._running else busy_at
            if seconds - busy_at > 60 * settings.queue_minutes:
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
        self._notes += [f"{self._label(name)}: {reason}" for name in self._pending]
        self._pending.clear()

    def findings(self) -> Findings:
        """Of the runners that are done."""
        awaited, plan = self._awaited(), self._work.plan
        done = replace(plan, runners=[each for each in plan.runners if each.name not in awaited])
        parts = [part for part in self._parts if part.runner not in awaited]
        parts.sort(key=lambda part: (part.runner, part.shard))
        run = self._plan_output.run(replace(self._work, plan=done), parts)
        needed = any(each.required for each in plan.runners if each.name in awaited)
        settled = not awaited or not (needed or self._running)
        return Findings(judge(run), list(self._notes), awaited, settled)

    def _awaited(self) -> list[str]:
        return list(dict.fromkeys(runner for runner, _ in self._pending.values()))

    def _label(self, name: str) -> str:
        runner, shard = self._pending[name]
        return f"{runner}, shard {shard}" if self._work.assignments[runner].shards > 1 else runner

    def _poll(self) -> None:
        listed = with_retries(lambda: list(self._run.jobs()), "list the jobs", "actions: read")
        # A reusable workflow's jobs have the caller's name in front.
        jobs = {name: job for job in listed if (name := job.name.rpartition(" / ")[2]) in self._pending}
        self._running = {name for name, job in jobs.items() if job.status == "in_progress"}
        if ended := {name: job.conclusion or "" for name, job in jobs.items() if job.status == "completed"}:
            self._collect(ended)

    def _collect(self, ended: dict[str, str]) -> None:
        listed = with_retries(lambda: list(self._run.get_artifacts()), "list the artifacts", "actions: read")
        found = {each.name: each for each in sorted(listed, key=lambda each: each.id)}
        for name, conclusion in ended.items():
            (runner, shard), label = self._pending[name], self._label(name)
            if name not in found:
                self.lost_a_job |= conclusion == "failure"
                self._notes.append(
                    f"{label}: the job {_ENDINGS.get(conclusion, 'failed or was lost')}, and left no result"
                )
            else:
                try:
                    expected = self._plan_output.run(self._work, self._parts)
                    self._parts.append(
                        artifacts.part_in(artifacts.download(found[name]), runner, shard, expected)
                    )
                except InputError as error:
                    self._notes.append(f"{label}: its artifact was refused: {error}")
            del self._pending[name]
