"""Drives one comparison on this machine from start to end: build, measure, judge, measure again."""

import contextlib
import os
import platform
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from .. import __version__
from ..binaries.compare import compare_builds
from ..binaries.targets import built_targets
from ..build import toolchain
from ..build.arms import Builder, BuiltArm
from ..build.cache import Cache
from ..build.recipe import Recipe, make_recipe, runner_variables, split_command
from ..build.sources import Sources, SourceSpec, find_sources
from ..config.settings import Runner, Settings
from ..errors import CannotMeasure
from ..ggml.models import Model, find_model
from ..gpu_targets import amd_targets_in, runs_on
from ..hardware import cards, device_lock, host
from ..hardware.canary import require_healthy
from ..hardware.monitor import Monitor
from ..hardware.sensors import find_sensor
from ..measure.adapter import Budget, HeadBroken, OutOfTime, SuiteContext
from ..measure.kinds import make_adapter
from ..process import environment, sandbox
from ..progress import Progress
from ..record import ARMS, Effect, Machine, Pair, Part, Problem, Run, SuiteRecord, storage
from ..record.code_changes import CodeChanges
from ..resources import kernels_folder
from .plan import Assignment, Work
from .schedule import Agenda, Schedule, empty_record

_CHECKPOINT_SECONDS = 15  # the most that a SIGKILL loses
_ENERGY_CELLS, _ENERGY_WINDOWS, _ENERGY_WINDOW_SECONDS = 2, 4, 4


@dataclass(frozen=True)
class Job:
    """One runner's part of the work."""

    settings: Settings
    work: Work
    runner: str
    target: SourceSpec
    out: Path  # gets run.json and the logs
    shard: int = 1
    budget_seconds: float | None = None  # for measuring
    options: Sequence[str] = ()  # of `kerneldelta run`, other than the revisions, that repeat this job

    @property
    def assignment(self) -> Assignment:
        return self.work.assignments[self.runner]


@dataclass(frozen=True)
class _Inputs:
    variables: dict[str, dict[str, str]]  # by suite
    models: dict[str, Model]


def compare(job: Job, progress: Progress) -> Run:
    """Gives the record, which is also saved in `job.out`. After Ctrl-C it is marked as unfinished."""
    cache = Cache(job.settings.cache.max_gb, progress)
    suites = [plan.suite for plan in job.assignment.suites]
    recipe = make_recipe(job.settings, job.assignment.runner, suites, job.target.base.build_env)
    head_recipe = recipe
    if job.target.head.build_env != job.target.base.build_env:
        head_recipe = make_recipe(job.settings, job.assignment.runner, suites, job.target.head.build_env)
    inputs = _gather_inputs(job)
    with find_sources(job.target, cache, progress) as sources:
        part = Part(job.runner, job.shard, machine=_describe_machine(job, recipe.versions, recipe.written))
        run = _new_run(job, sources, part)
        (job.out / "logs").mkdir(parents=True, exist_ok=True)
        storage.save(run, job.out)  # at once, so that an earlier run's pass cannot stand for this one
        try:
            with _problems_noted(part):
                confinement = None if sources.trusted else _confinement(job.settings, recipe, part)
                part.machine.sandboxed = confinement is not None
                builder = Builder(Pair(recipe, head_recipe), cache, confinement, sources.trusted, progress)
                part.builds = builder.build_both(sources.arms)
                built = all(build.ok for build in part.builds.values())
                if built and job.settings.inspect and job.shard == 1:
                    part.code = _inspect(part, builder)
                if built:
                    _require_right_targets(job.assignment.runner, part)
                if built and job.assignment.suites:
                    _measure_part(job, part, builder, inputs, lambda: storage.save(run, job.out))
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
    budget: Budget,
    checkpoint: Callable[[], None] = lambda: None,
) -> None:
    """The one loop: each suite in turn gets a launch for the cells that are still in doubt."""
    budget.start()
    saved = time.monotonic()
    agendas: dict[Schedule, Agenda | None] = dict.fromkeys(schedules)
    done = 0
    with progress.task("Measuring") as advance:
        while agendas and not budget.spent:
            total = done + sum(each.work_ahead(agenda) for each, agenda in agendas.items())
            schedule = next(iter(agendas))
            agenda = agendas.pop(schedule)
            with _problems_noted(part, schedule.record), contextlib.closing(schedule.adapter):
                with contextlib.suppress(OutOfTime):
                    for _ in schedule.launch(agenda, progress):
                        done += 1
                        advance(done, max(total, done))
                        if budget.spent:
                            break
                following = schedule.agenda(most_doubtful_first=budget.seconds is not None)
                if following or not schedule.launches:
                    agendas[schedule] = following or None
            if time.monotonic() - saved > _CHECKPOINT_SECONDS:
                checkpoint()
                saved = time.monotonic()
    if agendas:
        left = ", ".join(
            f"{len(agenda.cells) if agenda else 'all'} of {schedule.record.name}"
            for schedule, agenda in agendas.items()
        )
        advice = "Run again with a larger --budget, or with --only-moved and this run's folder"
        message = f"the budget of {budget.seconds:g} s ran out; shapes still undecided: {left}. {advice}"
        part.problems.append(Problem("warning", message))


def _require_right_targets(runner: Runner, part: Part) -> None:
    """A build system can ignore the target that it is given, and compile for its own default."""
    wanted = amd_targets_in(runner.target or runner.arch)
    for arm in ARMS if wanted else ():
        built = built_targets(Path(part.builds[arm].folder))
        if runner.target:
            missing = [name for name in wanted if name not in built]
        else:
            missing = [name for name in wanted if not any(_serves(target, name) for target in built)]
        # Of several architectures, a runner that measures needs only its own card's.
        needs_all = runner.build_only or runner.target
        if built and missing and (needs_all or missing == wanted):
            raise CannotMeasure(
                f"{arm} was compiled for {', '.join(sorted(built))}, not for {', '.join(missing)}: "
                "the build steps must pass ${KERNELDELTA_TARGET} to the compiler"
            )


def _serves(target: str, arch: str) -> bool:
    """Whether code for the target runs on a card of the architecture, which may itself be generic."""
    return runs_on(target, arch) or runs_on(arch, target)


def _inspect(part: Part, builder: Builder) -> CodeChanges | None:
    base, head = (Path(part.builds[arm].folder) for arm in ARMS)
    if base == head:
        return None
    with builder.progress.task("Comparing the binaries"):
        return compare_builds(base, head, builder.sandbox)


def _measure_part(
    job: Job, part: Part, builder: Builder, inputs: _Inputs, checkpoint: Callable[[], None]
) -> None:
    runner, budget = job.assignment.runner, Budget(job.budget_seconds)
    card = cards.physical_device(runner.device, {**os.environ, **runner.env})
    arch = host.CPU_ARCH if runner.device.lower() == host.CPU_ARCH else runner.arch
    monitor = Monitor(find_sensor(card, arch), job.settings.energy)
    with tempfile.TemporaryDirectory(
        dir=builder.cache.root / "scratch", ignore_cleanup_errors=True
    ) as scratch:
        arms = _built_arms(job, part, builder)
        bench = SuiteContext(
            arms, {}, builder, job.out / "logs", Path(scratch), budget, monitor, inputs.models
        )
        schedules = []
        for plan in job.assignment.suites:
            part.suites.append(empty_record(plan))
            with _problems_noted(part, part.suites[-1]):
                adapter = make_adapter(plan.suite, replace(bench, env=inputs.variables[plan.suite.name]))
                schedules.append(Schedule(plan, adapter, job.shard, job.assignment.shards))
                part.suites[-1] = schedules[-1].record
                effect: Effect = "unmeasured" if plan.suite.required else "warning"
                part.problems += [
                    replace(each, effect=effect, suite=plan.suite.name) for each in adapter.problems
                ]
        with (
            device_lock.hold(runner.device, runner.env, builder.progress),
            monitor.watching() as part.conditions,
        ):
            if runner.arch.startswith("gfx") and (
                warning := require_healthy(runner.arch, runner.device, runner.env)
            ):
                part.problems.append(Problem("warning", warning))
            if runner.arch.startswith("gfx") and host.is_wsl():
                message = "ROCm under WSL is not supported: the card's clocks and other users go unseen"
                part.problems.append(Problem("warning", message))
            started = time.monotonic()
            try:
                measure_until_decided(schedules, part, builder.progress, budget, checkpoint)
            finally:
                part.seconds = round(time.monotonic() - started, 2)
            if monitor.measures_energy:
                with monitor.not_timing():
                    _measure_energy(schedules, builder.progress, budget)


def _measure_energy(schedules: Sequence[Schedule], progress: Progress, budget: Budget) -> None:
    """Of the cells that moved most, losses first. It never sets the verdict."""
    moved = [
        (pct, record, each)
        for each in schedules
        for pct, record in each.moved()
        if not all(launch.base.joules and launch.head.joules for launch in record.launches)
    ]
    for _, record, schedule in sorted(moved, key=lambda each: (each[0] > 0, -abs(each[0])))[:_ENERGY_CELLS]:
        with (
            progress.task(f"Measuring the energy of {record.cell}"),
            contextlib.closing(schedule.adapter),
            contextlib.suppress(CannotMeasure, HeadBroken, OutOfTime),
        ):
            while len(record.joules) < _ENERGY_WINDOWS and budget.left > _ENERGY_WINDOW_SECONDS:
                if (joules := schedule.adapter.joules(record.cell)) is None:
                    break
                record.joules.append(joules)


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


def _gather_inputs(job: Job) -> _Inputs:
    """Done first, so that an unset variable or a missing model is reported before anything is built."""
    runner, suites = job.assignment.runner, [plan.suite for plan in job.assignment.suites]
    variables = {suite.name: runner_variables(runner, runner.env, suite.env) for suite in suites}
    for suite in suites:
        split_command(getattr(suite, "command", None) or "", variables[suite.name])
    names = {name for suite in suites for name in suite.models}
    return _Inputs(variables, {name: find_model(name) for name in names})


def _confinement(settings: Settings, recipe: Recipe, part: Part) -> sandbox.Sandbox | None:
    if not settings.sandbox.enabled:
        return None
    sandbox.require_working()
    confined = sandbox.configured(settings.sandbox.readable, recipe.env)
    part.machine.toolchain = toolchain.versions(recipe.env, confined)
    if differing := toolchain.differences(recipe.versions, part.machine.toolchain):
        message = f"the sandbox has another toolchain: {differing}. To use the outer one, {sandbox.ADVICE}"
        part.problems.append(Problem("warning", message))
    return confined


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
        scope=sources.scope(),
        plan=job.work.plan,
        parts=[part],
    )
