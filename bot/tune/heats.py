"""Measures candidates that are built already, as many at once as the memory allows."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from ..engine.building import Builds
from ..engine.context import sensor_for
from ..engine.measuring import measure
from ..engine.plan import Job
from ..engine.schedule import ScheduleMaker, plain_schedule
from ..engine.workspace import Workspace
from ..formats import symptoms
from ..hardware.lanes import fitting_arms
from ..measure.budget import Budget
from ..measure.shortage import ONLY_ALONE
from ..record import Part, Run
from .confirmation import within


class Heats:
    def __init__(self, workspace: Workspace, builds: Builds) -> None:
        self._workspace = workspace
        self._builds = builds
        self._most = fitting_arms(sensor_for(workspace.job.runner, workspace.job.runner.cards[0])) - 1
        self._numbers = itertools.count(1)

    def measure(self, job: Job, candidates: Sequence[str], make_schedule: ScheduleMaker) -> dict[str, Run]:
        clock = Budget(job.budget_seconds)
        clock.start()
        runs: dict[str, Run] = {}
        left = list(candidates)
        while left:
            heat = left[: self._most]
            done = self._measure(within(job, clock, len(heat) / len(left)), heat, make_schedule)
            if len(heat) > 1 and any(_was_crowded(run.parts[0]) for run in done.values()):
                self._most = len(heat) // 2
                self._workspace.progress.say(f"Memory is short, so the candidates go {self._most} at a time")
            else:
                runs |= done
                del left[: len(heat)]
        return runs

    def _measure(self, job: Job, heat: Sequence[str], make_schedule: ScheduleMaker) -> dict[str, Run]:
        is_a_race = make_schedule is not plain_schedule
        out = self._workspace.out / f"{next(self._numbers)}-{'screening' if is_a_race else 'confirmation'}"
        workspace = replace(self._workspace.for_another_job(job, heat, out), make_schedule=make_schedule)
        arms = [arm for arm in self._builds.candidates if arm.name in heat]
        measure(workspace, replace(self._builds, candidates=arms), only_verdicts=is_a_race)
        for part in workspace.parts.values():
            part.finished = True
        workspace.save()
        return workspace.runs


def _was_crowded(part: Part) -> bool:
    launches = [launch for suite in part.suites for record in suite.cells for launch in record.launches]
    if any(ONLY_ALONE in (launch.base.detail, launch.head.detail) for launch in launches):
        return True
    return any(symptoms.lack_of_memory(f"{problem.message}\n{problem.excerpt}") for problem in part.problems)
