"""Compares pairs of commits on one runner, on everything or on a few subjects."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ..build.sources import ArmSpec
from ..engine.comparison import Job, compare
from ..engine.plan import Selection, make_work
from ..history.readings import BUILD, UNREAD, Readings, Subject, first_problem, read
from ..judge.results import RunnerResult
from ..judge.verdict import judge
from ..progress import Progress
from ..record import Run
from ..record.cells import Cell

_NO_MEASURING = 1e-9  # seconds


@dataclass(frozen=True)
class Comparison:
    run: Run
    result: RunnerResult
    readings: Readings


class Comparer:
    def __init__(self, job: Job, progress: Progress) -> None:
        """`job` says what there is to measure; its revisions are not used."""
        self.job, self.progress = job, progress
        self.suites = [plan.suite.name for plan in job.assignment.suites]
        self.made: list[Comparison] = []

    def covers(self, subject: Subject) -> bool:
        """Whether its suite is still measured, and it is not muted."""
        plans = [plan for plan in self.job.assignment.suites if plan.suite.name == subject.suite]
        return subject == BUILD or any(
            not (subject.cell and plan.rules_for(subject.cell)[1]) for plan in plans
        )

    def everything(self, base: str, head: str, suites: Sequence[str] = ()) -> Comparison:
        return self._compare(self._narrowed(suites) if suites else self.job, base, head)

    def only(
        self,
        base: str,
        head: str,
        subjects: Iterable[Subject],
        threshold: float | None = None,
        deadline: float | None = None,
    ) -> Readings:
        """A fresh measurement of these subjects, each of which gets a reading."""
        wanted = list(subjects)
        readings = dict.fromkeys(wanted, UNREAD)
        cells: dict[str, list[Cell]] = defaultdict(list)
        for subject in wanted:
            if subject.cell and subject.suite in self.suites:
                cells[subject.suite].append(subject.cell)
        whole = [each.suite for each in wanted if not each.cell and each.suite in self.suites]
        left = None if deadline is None else max(deadline - time.monotonic(), _NO_MEASURING)
        if BUILD in readings:
            job = replace(self.job, budget_seconds=_NO_MEASURING)
            readings |= self._read(job, base, head, [BUILD])
        if whole:
            job = replace(self._narrowed(whole, None, threshold), budget_seconds=left)
            readings |= self._read(job, base, head, list(map(Subject, whole)))
        if cells:
            job = replace(self._narrowed(list(cells), cells, threshold), budget_seconds=left)
            readings |= self._read(job, base, head, [each for each in wanted if each.cell])
        return readings

    def _read(self, job: Job, base: str, head: str, subjects: Sequence[Subject]) -> Readings:
        made = self._compare(job, base, head)
        missing = replace(UNREAD, detail=first_problem(made.result) or UNREAD.detail)
        return {subject: made.readings.get(subject, missing) for subject in subjects}

    def _narrowed(
        self, suites: Sequence[str], only: dict[str, list[Cell]] | None = None, threshold: float | None = None
    ) -> Job:
        plans = [plan for plan in self.job.assignment.suites if plan.suite.name in suites]
        settings = self.job.settings.model_copy(update={"suite": tuple(plan.suite for plan in plans)})
        given = next((plan.threshold for plan in plans if not plan.own_thresholds), None)
        selection = Selection([self.job.runner], suites, threshold=threshold or given, shards=1, only=only)
        return replace(self.job, work=make_work(settings, selection))

    def _compare(self, job: Job, base: str, head: str) -> Comparison:
        folder = job.out / "runs" / f"{len(self.made) + 1:02}-{base[:8]}-{head[:8]}"
        target = replace(job.target, base=ArmSpec(base), head=ArmSpec(head))
        settings = job.settings.model_copy(update={"energy": False, "inspect": False})
        run = compare(replace(job, settings=settings, target=target, out=folder), self.progress)
        if not run.parts[0].finished:
            raise KeyboardInterrupt  # the pipeline absorbs it to save its record
        result = judge(run).runners[0]
        self.made.append(Comparison(run, result, read(result)))
        return self.made[-1]
