"""The plan stage: turns a request into jobs, and gives each suite its share of the error budget."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..config.load import load
from ..config.settings import Runner, Settings
from ..config.suites import AnySuite
from ..errors import InputError
from ..hardware.cards import architectures_in_use
from ..record import Plan, PlannedRunner
from .layout import least_cells
from .repeats import cells_to_repeat
from .request import Request
from .runners import chosen_runners, runner_for_this_machine
from .suites import CellsBySuite, chosen_suites, expected_cells, reserve_suites, with_only, with_threshold

ERROR_BUDGET = 0.01  # the chance that a whole report flags a change that is not there


@dataclass(frozen=True)
class Job:
    """One runner's shard of a plan, with nothing left to look up."""

    settings: Settings
    request: Request
    plan: Plan  # of all the jobs, as the record holds it
    runner: Runner
    suites: list[AnySuite]  # with their final grids and thresholds
    error_budgets: dict[str, float]  # by suite
    only: CellsBySuite | None = None  # of the cells that the suites turn out to hold
    shard: int = 1
    shards: int = 1
    reserve: Sequence[AnySuite] = ()  # may give cells for changed code that the others do not run

    @property
    def budget_seconds(self) -> float | None:
        return self.settings.budget if self.request.budget_seconds is None else self.request.budget_seconds


def make_jobs(settings: Settings, request: Request) -> list[Job]:
    """Gives a job for each shard of each runner that has work. They share one plan."""
    runners = chosen_runners(settings, request.runners)
    only = cells_to_repeat(request.only_moved) if request.only_moved else None
    suites = chosen_suites(settings, request, only)
    suites_of = {runner.name: _suites_on(runner, suites, settings, request) for runner in runners}
    runners = [runner for runner in runners if runner.build_only or suites_of[runner.name]]
    if not runners:
        raise InputError(f"nothing to measure: the config {_why_no_work(settings, suites, only)}")
    if any(runner.build_only for runner in runners) and not settings.build.steps:
        raise InputError("a build_only runner needs [build] steps")
    controls = [{key: list(values) for key, values in control.items()} for control in request.controls]
    plan = Plan([_planned(runner, suites_of[runner.name], request.shards) for runner in runners], controls)
    in_reserve = reserve_suites(settings, request, suites)
    everything = [suite for own in suites_of.values() for suite in own]
    jobs = []
    for runner, planned in zip(runners, plan.runners, strict=True):
        own = suites_of[runner.name]
        reserve = _suites_on(runner, in_reserve, settings, request)
        planned.reserve = [suite.name for suite in reserve]
        job = Job(
            settings, request, plan, runner, own, _error_budgets(own, everything), only, reserve=reserve
        )
        jobs += [replace(job, shard=index + 1, shards=planned.shards) for index in range(planned.shards)]
    return jobs


def job_for_this_machine(request: Request) -> Job:
    """Loads the request's config, and plans the one job that is to run here."""
    settings = load(request.config)
    runners = request.runners or [runner_for_this_machine(settings, architectures_in_use("", os.environ))]
    jobs = make_jobs(settings, replace(request, runners=runners))
    job = jobs[0] if jobs[0].runner.build_only else jobs[request.shard - 1]
    return replace(job, request=request)


def narrowed(
    job: Job, suite_names: Sequence[str], only: CellsBySuite | None = None, threshold: float | None = None
) -> Job:
    """The job for some of its suites or cells, as a plan of its own with the whole error budget."""
    known = {suite.name: suite for suite in job.suites}
    suites = [with_threshold(known[name], threshold) for name in dict.fromkeys(suite_names)]
    if only is not None:
        suites = with_only(suites, only)
    plan = Plan([_planned(job.runner, suites, shards=1)])
    return Job(job.settings, job.request, plan, job.runner, suites, _error_budgets(suites, suites), only)


def with_budget(job: Job, seconds: float | None) -> Job:
    return replace(job, request=replace(job.request, budget_seconds=seconds))


def _suites_on(
    runner: Runner, suites: Sequence[AnySuite], settings: Settings, request: Request
) -> list[AnySuite]:
    """The suites that a runner measures. This is the one place where their thresholds are settled."""
    if runner.build_only:
        return []
    own = [suite for suite in suites if not suite.runners or runner.name in suite.runners]
    own = [suite for suite in own if len(runner.cards) >= suite.min_devices]
    if runner.is_cpu and request.is_standing:
        own = [suite.model_copy(update={"grid": suite.cpu_grid or suite.grid}) for suite in own]
    return [with_threshold(suite, request.threshold, runner.threshold or settings.threshold) for suite in own]


def _why_no_work(settings: Settings, suites: Sequence[AnySuite], only: CellsBySuite | None) -> str:
    if only is not None:
        return "has none of the stored run's cells in the chosen suites"
    if settings.suite and not suites:
        return "has only suites that run nightly or on request; name one with --suite"
    return "has no [[suite]] for the chosen runners"


def _planned(runner: Runner, suites: Sequence[AnySuite], shards: int | None) -> PlannedRunner:
    return PlannedRunner(
        name=runner.name,
        suites=[suite.name for suite in suites],
        arch=runner.arch,
        build_only=runner.build_only,
        required=runner.required,
        shards=1 if runner.build_only else shards or runner.shards,
        cells={suite.name: least_cells(suite) for suite in suites},
    )


def _error_budgets(suites: Sequence[AnySuite], everything: Sequence[AnySuite]) -> dict[str, float]:
    """Shares the budget by size. One-shot tools, with few cells and launches, get half between them."""
    budgets = {}
    for suite in suites:
        alike = [other for other in everything if other.one_shot == suite.one_shot]
        pot = ERROR_BUDGET if len(alike) == len(everything) else ERROR_BUDGET / 2
        budgets[suite.name] = pot * (expected_cells(suite) / sum(map(expected_cells, alike)))
    return budgets
