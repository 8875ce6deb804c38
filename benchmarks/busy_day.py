"""A simulated day of 30 pull requests with three pushes each, on one card.

    python benchmarks/busy_day.py [SEED]

The real plan and report jobs run against the tests' fake GitHub, which `make test` sets up. Only the
clock, the queue and the measuring are simulated. It compares the first release's workflows and path
rules with today's.
"""

import contextlib
import heapq
import io
import itertools
import math
import os
import random
import sys
import tempfile
import threading
from collections import Counter, deque
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import records
from support.fake_github import fake_github
from support.project import Project
from support.workflow import Workflow

from kerneldelta.cli.main import app

PULL_REQUESTS, PUSHES = 30, 3
WORKING_DAY = 10 * 3600  # all times are in seconds
BETWEEN_PUSHES = 40 * 60  # on average
ON_THE_CARD = 5 * 60  # a one-file build and the preset, on an H100
JOB_START = 30  # of a hosted job
DRAFTS, REWORDINGS = 0.3, 0.15  # assumed shares: of the pull requests, and of their later pushes
# What a pull request changes, by the count among ggml's last 300 commits.
AS_IN_GGML = {"ggml-cuda": 89, "ggml-vulkan": 49, "docs": 162}
PATHS = {
    "check": 'paths = ["/src/ggml*"]\n',
    "status": 'paths = ["/src/ggml*", { ignore = "**/ggml-vulkan/**", unless = ["VULKAN"] }]\n',
}
RUNNER = '[[runner]]\nname = "gfx1151"\narch = "gfx1151"\n'
JOB = "bench-gfx1151-1"


@dataclass
class Run:
    number: int  # of its pull request
    identity: int
    planned: object = None
    jobs: dict = field(default_factory=dict)
    artifacts: dict = field(default_factory=dict)
    taken_at: float = 0


class Clock:
    """Runs each job in a thread of its own, one at a time, so that a job can sleep in simulated time."""

    def __init__(self):
        self.now = 0.0
        self._due, self._order, self._yielded = [], itertools.count(), threading.Semaphore(0)
        self._failures = []

    def at(self, time, action):
        def run():
            try:
                action()
            except BaseException as error:
                self._failures.append(error)
            self._yielded.release()

        self._wake_at(time, threading.Thread(target=run, daemon=True).start)

    def sleep(self, seconds):
        woken = threading.Event()
        self._wake_at(self.now + seconds, woken.set)
        self._yielded.release()
        woken.wait()

    def run(self):
        while self._due:
            self.now, _, wake = heapq.heappop(self._due)
            wake()
            self._yielded.acquire()
            if self._failures:
                raise self._failures[0]

    def _wake_at(self, time, wake):
        heapq.heappush(self._due, (time, next(self._order), wake))


def command_line(*arguments):
    code = app(list(map(str, arguments)), standalone_mode=False)
    return SimpleNamespace(code=code, err="", out="")


class Day:
    def __init__(self, gate, project, github, patch, folder):
        self.gate, self.project, self.github, self.folder = gate, project, github, folder
        self.clock, self.queue, self.on_card, self.current = Clock(), deque(), None, None
        self.totals, self.requests_by_hour, self.run_ids = Counter(), Counter(), itertools.count(1)
        self.longest_job = 0
        self.workflow = Workflow(github, command_line, patch, folder, gate)
        patch.setattr("kerneldelta.github.client.pause", self.pause)
        patch.setattr("kerneldelta.github.fleet.monotonic", lambda: self.clock.now)

    def enter(self, run):
        self.current = run
        self.github.jobs, self.github.artifacts = run.jobs, run.artifacts
        os.environ["GITHUB_RUN_ID"] = str(run.identity)

    def count_requests(self):
        self.requests_by_hour[self.clock.now // 3600] += len(self.github.requests)
        self.github.requests.clear()

    def pause(self, seconds):
        run, variables = self.current, dict(os.environ)
        self.count_requests()
        self.clock.sleep(seconds)
        os.environ.update(variables)
        self.enter(run)

    def hosted(self, run, job):
        """GitHub rounds each job up to whole minutes."""
        started = self.clock.now
        self.clock.sleep(JOB_START)
        self.enter(run)
        result = job()
        self.count_requests()
        minutes = math.ceil((self.clock.now - started) / 60)
        self.totals["hosted minutes"] += minutes
        self.longest_job = max(self.longest_job, minutes)
        return result

    def event(self, number, action):
        run = Run(number, next(self.run_ids))
        run.planned = self.hosted(run, lambda: self.workflow.push(number, action))
        if not run.planned.jobs:
            return
        for earlier in [each for each in (*self.queue, self.on_card) if each and each.number == number]:
            self.end(earlier, "cancelled")
        run.jobs[JOB] = "queued"
        self.queue.append(run)
        self.take_next()
        if self.gate == "check":
            self.report(run)

    def report(self, run):
        self.hosted(run, lambda: self.workflow.report_after(run.planned, JOB))
        if self.gate == "status" and run.jobs[JOB] == "cancelled":
            self.hosted(
                run, lambda: self.workflow.after_run(run.number, "cancelled", "pull_request", run.identity)
            )

    def take_next(self):
        if self.queue and not self.on_card:
            run = self.on_card = self.queue.popleft()
            run.jobs[JOB], run.taken_at = "in_progress", self.clock.now
            self.clock.at(self.clock.now + ON_THE_CARD, lambda: self.measured(run))

    def measured(self, run):
        if self.on_card is run:
            self.enter(run)
            self.workflow.hand_in(run.planned, records.part(records.grid(), "gfx1151"))
            self.end(run, "success")

    def end(self, run, conclusion):
        run.jobs[JOB] = conclusion
        if self.on_card is run:
            self.totals["card minutes"] += (self.clock.now - run.taken_at) / 60
            self.on_card = None
        else:
            self.queue.remove(run)
        self.take_next()
        if self.gate == "status":
            self.clock.at(self.clock.now, lambda: self.report(run))

    def author(self, rng, mix):
        """A draft is marked as ready after its last push."""
        (folder,) = rng.choices(list(mix), list(mix.values()))
        is_draft, number, files = rng.random() < DRAFTS, None, {}
        for push in range(PUSHES):
            if not files or rng.random() >= REWORDINGS:
                files = {f"src/{folder}/kernel.cu": str(rng.random())}
            self.project.git("switch", "--detach", "main")
            head = self.project.commit(files=files, message=f"Push {push}")
            number = number or self.github.open_pull(head, draft=is_draft)
            self.github.push(number, head)
            self.clock.at(self.clock.now, lambda number=number: self.event(number, "synchronize"))
            self.clock.sleep(rng.expovariate(1 / BETWEEN_PUSHES))
        self.github.pulls[number]["draft"] = False
        if is_draft and self.gate == "status":
            self.event(number, "ready_for_review")

    def play(self, seed, mix):
        for index in range(PULL_REQUESTS):
            rng = random.Random(f"{seed} {index}")
            self.clock.at(rng.uniform(0, WORKING_DAY), lambda rng=rng: self.author(rng, mix))
        self.clock.run()
        gates = Counter(self.github.merge_box(self.github.head(number)) for number in self.github.pulls)
        return {
            "card minutes": round(self.totals["card minutes"]),
            "hosted minutes": self.totals["hosted minutes"],
            "longest hosted job": self.longest_job,
            "requests": self.requests_by_hour.total(),
            "in the busiest hour": max(self.requests_by_hour.values()),
            "gates passed": gates["success"],
        }


def simulate(gate, seed, mix):
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        for role in ("AUTHOR", "COMMITTER"):
            patch.setenv(f"GIT_{role}_NAME", "test")
            patch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")
        project = Project(Path(scratch, "project"))
        project.configure(RUNNER + "[github]\ndrafts = false\n" * (gate == "status"), PATHS[gate])
        project.commit()
        patch.chdir(project.root)
        with fake_github(project.root, patch) as github, contextlib.redirect_stderr(io.StringIO()):
            variables = dict(os.environ)
            figures = Day(gate, project, github, patch, Path(scratch)).play(seed, mix)
            os.environ.clear()  # jobs that overlapped have restored each other's variables
            os.environ.update(variables)
            return figures


def main(seed):
    for title, mix in (("As in ggml", AS_IN_GGML), ("All change kernels", {"ggml-cuda": 1})):
        for label, gate in (("first release", "check"), ("today", "status")):
            print(f"{title}, {label}: {simulate(gate, seed, mix)}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 0)
