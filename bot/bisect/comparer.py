"""Compares pairs of commits on one runner, on everything or on a few subjects."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ..build.cache import Cache
from ..build.repository import Repository, open_repository
from ..build.sources import SourceSpec, two_revisions
from ..engine.comparison import compare, only_build
from ..engine.plan import Job, narrowed, with_budget
from ..engine.suites import why_muted
from ..history.readings import BUILD, UNREAD, Readings, Subject
from ..judge.results import RunnerResult
from ..judge.verdict import judge
from ..progress import Progress
from ..record import Cell, Run
from .reduction import first_problem, readings_of

_Stages = Callable[[Job, SourceSpec, Path, Progress], list[Run]]


@dataclass(frozen=True)
class Comparison:
    run: Run
    result: RunnerResult
    readings: Readings

    def readings_for(self, subjects: Iterable[Subject]) -> Readings:
        """Gives a reading for each subject; for one that was not reached, it says why."""
        missing = replace(UNREAD, detail=first_problem(self.result) or UNREAD.detail)
        return {subject: self.readings.get(subject, missing) for subject in subjects}


class Comparer:
    def __init__(
        self, job: Job, location: str, repository: Repository, out: Path, progress: Progress
    ) -> None:
        """`location` is the repository as the user named it."""
        speed_only = job.settings.model_copy(update={"energy": False, "inspect": False, "budget": None})
        self.job = replace(job, settings=speed_only)
        self._explaining = speed_only.model_copy(update={"inspect": job.settings.inspect})
        self.repository = repository
        self.out = out
        self.progress = progress
        self.suites = [suite.name for suite in job.suites]
        self.made: list[Comparison] = []
        self._location = location

    def covers(self, subject: Subject) -> bool:
        """Whether its suite is still measured, and it is not muted."""
        for suite in self.job.suites:
            if suite.name == subject.suite:
                return not (subject.cell and why_muted(suite, subject.cell))
        return subject == BUILD

    def everything(self, base: str, head: str, suites: Sequence[str] = ()) -> Comparison:
        """Measures all of these suites, or all of the job's."""
        is_all = not suites or set(suites) == set(self.suites)
        job = self.job if is_all else narrowed(self.job, suites)
        return self._run(compare, job, base, head)

    def only(
        self,
        base: str,
        head: str,
        subjects: Iterable[Subject],
        threshold: float | None = None,
        deadline: float | None = None,
        traced: bool = False,
    ) -> Readings:
        """Measures these subjects afresh, and gives each of them a reading."""
        readings = dict.fromkeys(subjects, UNREAD)
        measurable = [subject for subject in readings if subject.suite in self.suites]
        whole_suites = [subject for subject in measurable if not subject.cell]
        single_cells = [subject for subject in measurable if subject.cell]
        if BUILD in readings:
            readings |= self._run(only_build, self.job, base, head).readings_for([BUILD])
        for group in (whole_suites, single_cells):
            if group:
                job = narrowed(self.job, [subject.suite for subject in group], _cells_of(group), threshold)
                job = with_budget(job, _seconds_until(deadline))
                if traced:
                    job = replace(job, settings=self._explaining, request=replace(job.request, full=True))
                readings |= self._run(compare, job, base, head).readings_for(group)
        return readings

    def _run(self, stages: _Stages, job: Job, base: str, head: str) -> Comparison:
        folder = self.out / "runs" / f"{len(self.made) + 1:02}-{base[:8]}-{head[:8]}"
        (run,) = stages(job, two_revisions(self._location, base, head), folder, self.progress)
        result = judge(run).runners[0]
        comparison = Comparison(run, result, readings_of(result))
        self.made.append(comparison)
        return comparison


@contextmanager
def open_comparer(job: Job, location: str, out: Path, progress: Progress) -> Iterator[Comparer]:
    cache = Cache(job.settings.cache.max_gb, progress)
    with open_repository(location, cache.root, progress) as repository:
        yield Comparer(job, location, repository, out, progress)


def _cells_of(subjects: Sequence[Subject]) -> dict[str, list[Cell]] | None:
    """Gives the cells by suite; None for subjects that are whole suites."""
    cells: dict[str, list[Cell]] = defaultdict(list)
    for subject in subjects:
        if subject.cell:
            cells[subject.suite].append(subject.cell)
    return cells or None


def _seconds_until(deadline: float | None) -> float | None:
    return None if deadline is None else max(deadline - time.monotonic(), 0)
