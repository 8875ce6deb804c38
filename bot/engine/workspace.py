"""What the stages of one job share: the sources, the cache, and a run record for each candidate."""

import platform
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ..build.cache import Cache
from ..build.recipe import Recipe, make_recipe, runner_variables, split_command
from ..build.sources import BASE, Source, Sources, SourceSpec, find_sources
from ..config.suites import AnySuite
from ..errors import CannotMeasure, InputError
from ..hardware import host
from ..judge.thinning import save_readable
from ..measure.adapter import AdapterMaker, VariablesByArm
from ..measure.kinds import adapter_makers, measuring_hooks
from ..process import environment
from ..progress import Progress
from ..record import Machine, Part, Problem, Run, new_run
from .plan import Job
from .schedule import ScheduleMaker, plain_schedule


@dataclass(frozen=True)
class Workspace:
    job: Job
    sources: Sources
    recipes: dict[str, Recipe]  # by arm
    suite_variables: dict[str, VariablesByArm]  # by suite
    adapter_makers: dict[str, AdapterMaker]  # by suite
    runs: dict[str, Run]  # by candidate
    out: Path
    cache: Cache
    progress: Progress
    make_schedule: ScheduleMaker = plain_schedule
    # Of the candidates' own variables, those that are known to change nothing there.
    unread_by_builds: Collection[str] = ()
    unread_by_probes: Collection[str] = ()

    @property
    def parts(self) -> dict[str, Part]:
        """This job's part of each candidate's run, which the stages fill in."""
        return {candidate: run.parts[0] for candidate, run in self.runs.items()}

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        finally:
            for part in self.parts.values():
                part.stages[stage] = round(part.stages.get(stage, 0) + time.monotonic() - started, 2)

    def save(self) -> None:
        """Writes a lone candidate's run.json to `out`, and those of several to a folder each."""
        for candidate, run in self.runs.items():
            folder = self.out if len(self.sources.candidates) == 1 else self.out / candidate
            folder.mkdir(exist_ok=True)
            save_readable(run, folder)

    def variables_in_effect(self, arm: str) -> dict[str, str]:
        """Gives those of the arm's own that its measuring processes may read."""
        own = self.sources.spec.arms[arm].env
        return {name: value for name, value in own.items() if name not in self.unread_by_probes}

    def for_another_job(self, job: Job, candidates: Collection[str], out: Path) -> "Workspace":
        """Starts new runs for some of the candidates, which are built and inspected already."""
        runs = {}
        for name in candidates:
            done = self.parts[name]
            part = Part(done.runner, job.shard, machine=done.machine, builds=done.builds, code=done.code)
            part.problems += done.problems
            runs[name] = replace(self.runs[name], plan=job.plan, parts=[part])
        (out / "logs").mkdir(parents=True, exist_ok=True)
        return replace(self, job=job, runs=runs, adapter_makers=adapter_makers(job.suites), out=out)


@contextmanager
def open_workspace(job: Job, spec: SourceSpec, out: Path, progress: Progress) -> Iterator[Workspace]:
    """Sets a job up for its stages. However they end, the runs are saved, as finished only if they were.

    Whatever is wrong with the input, such as an unset variable or a missing model, is raised first.
    """
    cache = Cache(job.settings.cache.max_gb, progress)
    recipes = _recipes(job, spec)
    variables = {suite.name: suite_variables(job, suite, spec) for suite in job.suites}
    makers = adapter_makers(job.suites)
    with find_sources(spec, cache, progress) as sources:
        runs = {source.name: _new_run(job, sources, source, recipes[BASE]) for source in sources.candidates}
        workspace = Workspace(job, sources, recipes, variables, makers, runs, out, cache, progress)
        if not spec.may_be_alike:
            _warn_of_equal_arms(workspace)
        (out / "logs").mkdir(parents=True, exist_ok=True)
        workspace.save()  # at once, so that an earlier run's pass cannot stand for this one
        try:
            try:
                yield workspace
            except CannotMeasure as error:
                for part in workspace.parts.values():
                    part.problems.append(Problem.from_error("unmeasured", error))
            for part in workspace.parts.values():
                part.finished = True
        finally:
            workspace.save()
            if all(part.finished for part in workspace.parts.values()):
                cache.evict()
            cache.release()


def _recipes(job: Job, spec: SourceSpec) -> dict[str, Recipe]:
    """Arms with the baseline's build variables share its recipe, which takes time to make."""
    recipes = {BASE: make_recipe(job.settings, job.runner, job.suites, spec.baseline.build_env)}
    for name, arm in spec.arms.items():
        if arm.build_env == spec.baseline.build_env:
            recipes[name] = recipes[BASE]
        else:
            recipes[name] = make_recipe(job.settings, job.runner, job.suites, arm.build_env)
    return recipes


def suite_variables(job: Job, suite: AnySuite, spec: SourceSpec) -> VariablesByArm:
    defaults = dict(measuring_hooks().default_variables)
    by_arm = {}
    for name, arm in spec.arms.items():
        try:
            by_arm[name] = defaults | runner_variables(job.runner, job.runner.env, suite.env, own=arm.env)
            split_command(getattr(suite, "command", None) or "", by_arm[name])  # raises for an unset variable
        except InputError as error:
            raise InputError(f"suite '{suite.name}' on {name}: {error}") from error
    return by_arm


def _warn_of_equal_arms(workspace: Workspace) -> None:
    sources = workspace.sources
    for candidate in sources.candidates:
        same_settings = _settings_of(candidate.name, workspace) == _settings_of(BASE, workspace)
        if same_settings and candidate.has_code_of(sources.baseline):
            summary = "base and head are the same code with the same settings"
            problem = Problem.of("warning", summary, "any difference between them is noise")
            workspace.parts[candidate.name].problems.append(problem)


def _settings_of(arm: str, workspace: Workspace) -> list[dict[str, str]]:
    """The variables that an arm's build and each of its suites end up with."""
    own = [workspace.recipes[arm].env, *(by_arm[arm] for by_arm in workspace.suite_variables.values())]
    return [environment.inherited() | variables for variables in own]


def _request_options(job: Job) -> list[str]:
    """The options that ask for the job's cells. A night has suites that `run` measures only if named."""
    if job.request.nightly:
        return replace(job.request, suites=[suite.name for suite in job.suites]).options()
    return job.request.options()


def _new_run(job: Job, sources: Sources, candidate: Source, recipe: Recipe) -> Run:
    return new_run(
        sources.baseline.revision,
        candidate.revision,
        job.plan,
        [Part(job.runner.name, job.shard, machine=_describe_machine(job, recipe))],
        command=["run", *sources.options(candidate), *_request_options(job)],
        scope=sources.scope(candidate),
        repository=sources.repository,
    )


def _describe_machine(job: Job, recipe: Recipe) -> Machine:
    variables = environment.affecting_results(environment.inherited())
    variables |= job.settings.build.env | job.runner.env
    for suite in job.suites:
        variables |= suite.env
    return Machine(
        system=platform.platform(),
        cpu=host.cpu_model(),
        toolchain=recipe.versions,
        environment=environment.recordable(variables),
        build_steps=[environment.redact(step) for step in recipe.written],
    )
