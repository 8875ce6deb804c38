"""Drives one comparison on this machine from start to end: build, measure, judge, measure again."""

import contextlib
import math
import platform
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from . import __version__, storage
from .build.arms import Builder, BuiltArm
from .build.cache import Cache
from .build.recipe import make_recipe, runner_variables, split_command
from .build.sources import Sources, Target, find_sources
from .config.settings import Settings
from .errors import CannotMeasure
from .hardware import device_lock, host
from .measure.adapter import Bench, HeadBroken
from .measure.kinds import make_adapter
from .plan import Assignment, Work
from .process import environment, sandbox
from .progress import Progress
from .record import ARMS, Effect, Machine, Pair, Part, Problem, Run, SuiteRecord
from .resources import kernels_folder
from .schedule import Agenda, Schedule, empty_record

_CHECKPOINT_SECONDS = 15  # the most that a SIGKILL loses


@dataclass(frozen=True)
class Job:
    """One runner's part of the work."""

    settings: Settings
    work: Work
    runner: str
    target: Target
    out: Path  # gets run.json and the logs
    shard: int = 1
    budget_seconds: float | None = None  # for measuring
    options: Sequence[str] = ()  # of `kerneldelta run`, other than the revisions, that repeat this job

    @property
    def assignment(self) -> Assignment:
        return self.work.assignments[self.runner]


def compare(job: Job, progress: Progress) -> Run:
    """Gives the record, which is also saved in `job.out`. After Ctrl-C it is marked as unfinished."""
    cache = Cache(job.settings.cache.max_gb, progress)
    recipe = make_recipe(job.settings, job.assignment.runner, [plan.suite for plan in job.assignment.suites])
    variables = _suite_variables(job)
    with find_sources(job.target, cache, progress) as sources:
        part = Part(job.runner, job.shard, machine=_describe_machine(job, recipe.versions, recipe.written))
        run = _new_run(job, sources, part)
        (job.out / "logs").mkdir(parents=True, exist_ok=True)
        storage.save(run, job.out)  # at once, so that an earlier run's pass cannot stand for this one
        try:
            with _problems_noted(part):
                confinement = None if sources.trusted else _confinement(job.settings)
                part.machine.sandboxed = confinement is not None
                builder = Builder(recipe, cache, confinement, sources.trusted, progress)
                part.builds = builder.build_both(sources.arms)
                if all(build.ok for build in part.builds.values()) and job.assignment.suites:
                    _measure_part(job, part, builder, variables, lambda: storage.save(run, job.out))
            part.finished = True
        except KeyboardInterrupt:
            progress.say("Interrupted; what was measured so far is kept")
        finally:
            storage.save(run, job.out)
            if part.finished:
                cache.evict()
            cache.release()
    return run


def measure_until_decided(
    schedules: Sequence[Schedule],
    part: Part,
    progress: Progress,
    budget_seconds: float | None = None,
    checkpoint: Callable[[], None] = lambda: None,
) -> None:
    """The one loop: each suite in turn gets a launch for the cells that are still in doubt."""
    deadline = time.monotonic() + (budget_seconds or math.inf)
    saved = time.monotonic()
    agendas: dict[Schedule, Agenda | None] = dict.fromkeys(schedules)
    done = 0
    with progress.task("Measuring") as advance:
        while agendas and time.monotonic() < deadline:
            total = done + sum(each.work_ahead(agenda) for each, agenda in agendas.items())
            schedule = next(iter(agendas))
            agenda = agendas.pop(schedule)
            with _problems_noted(part, schedule.record), contextlib.closing(schedule.adapter):
                for _ in schedule.launch(agenda, progress):
                    done += 1
                    advance(done, max(total, done))
                    if time.monotonic() >= deadline:
                        break
                if following := schedule.agenda(most_doubtful_first=budget_seconds is not None):
                    agendas[schedule] = following
            if time.monotonic() - saved > _CHECKPOINT_SECONDS:
                checkpoint()
                saved = time.monotonic()
    if agendas:
        left = ", ".join(
            f"{len(agenda.cells) if agenda else 'all'} of {schedule.record.name}"
            for schedule, agenda in agendas.items()
        )
        advice = "Run again with a larger --budget, or with --only-moved and this run's folder"
        message = f"the budget of {budget_seconds:g} s ran out; shapes still undecided: {left}. {advice}"
        part.problems.append(Problem("warning", message))


def _measure_part(
    job: Job,
    part: Part,
    builder: Builder,
    variables: dict[str, dict[str, str]],
    checkpoint: Callable[[], None],
) -> None:
    runner = job.assignment.runner
    with tempfile.TemporaryDirectory(
        dir=builder.cache.root / "scratch", ignore_cleanup_errors=True
    ) as scratch:
        arms = _built_arms(job, part, builder)
        schedules = []
        for plan in job.assignment.suites:
            part.suites.append(empty_record(plan))
            with _problems_noted(part, part.suites[-1]):
                bench = Bench(arms, variables[plan.suite.name], builder, job.out / "logs", Path(scratch))
                schedules.append(
                    Schedule(plan, make_adapter(plan.suite, bench), job.shard, job.assignment.shards)
                )
                part.suites[-1] = schedules[-1].record
        with device_lock.hold(runner.device, runner.env, builder.progress):
            started = time.monotonic()
            try:
                measure_until_decided(schedules, part, builder.progress, job.budget_seconds, checkpoint)
            finally:
                part.seconds = round(time.monotonic() - started, 2)


@contextlib.contextmanager
def _problems_noted(part: Part, suite: SuiteRecord | None = None) -> Iterator[None]:
    """A suite that cannot go on costs that suite only."""
    name = suite.name if suite else ""
    try:
        yield
    except HeadBroken as error:
        part.problems.append(Problem("broken", str(error), name, error.excerpt, error.log))
    except CannotMeasure as error:
        effect: Effect = "warning" if suite and not suite.required else "unmeasured"
        part.problems.append(Problem(effect, str(error), name, error.excerpt, error.log))


def _suite_variables(job: Job) -> dict[str, dict[str, str]]:
    """Worked out first, so that an unset variable is reported before anything is built."""
    runner, variables = job.assignment.runner, {}
    for plan in job.assignment.suites:
        variables[plan.suite.name] = runner_variables(runner, runner.env, plan.suite.env)
        split_command(getattr(plan.suite, "command", ""), variables[plan.suite.name])
    return variables


def _confinement(settings: Settings) -> sandbox.Sandbox | None:
    if not settings.sandbox.enabled:
        return None
    sandbox.require_working()
    return sandbox.Sandbox(tuple(Path(folder).expanduser() for folder in settings.sandbox.readable))


def _built_arms(job: Job, part: Part, builder: Builder) -> Pair[BuiltArm]:
    arms = []
    for arm, wanted in zip(ARMS, (job.target.base, job.target.head), strict=True):
        root = Path(part.builds[arm].folder)
        confined = builder.sandbox and replace(builder.sandbox, gpu=True).allowing(
            read=[root, kernels_folder()]
        )
        arms.append(BuiltArm(arm, root, wanted.env, confined))
    return Pair(*arms)


def _describe_machine(job: Job, toolchain: dict[str, str], steps: list[str]) -> Machine:
    configured = job.settings.build.env | job.assignment.runner.env
    for plan in job.assignment.suites:
        configured |= plan.suite.env
    variables = environment.recordable(environment.affecting_results(environment.inherited()) | configured)
    return Machine(
        platform.platform(), host.cpu_model(), toolchain, variables, list(map(environment.redact, steps))
    )


def _new_run(job: Job, sources: Sources, part: Part) -> Run:
    base, head = sources.arms.base.revision, sources.arms.head.revision
    return Run(
        kerneldelta=__version__,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        repository=sources.repository,
        base=base,
        head=head,
        reproduce=["kerneldelta", "run", *sources.options(job.target), *job.options],
        plan=job.work.plan,
        parts=[part],
    )
