"""The build stage: builds the baseline and every candidate, in the sandbox if they are untrusted."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..binaries.code_map import CodeMap
from ..binaries.read_ahead import ReadAhead
from ..build import links, toolchain
from ..build.arms import Builder, Building, BuiltArm
from ..build.compiler_cache import CompilerCache
from ..build.recipe import split_command
from ..build.sources import BASE, Source
from ..config.suites import PythonSuite
from ..measure.budget import Budget
from ..process import sandbox
from ..process.interpreters import environment_of
from ..record import Build, CodeChanges, Problem
from ..resources import kernels_folder
from .workspace import Workspace


@dataclass(frozen=True)
class Builds:
    builder: Builder
    outcome: Build  # of the baseline
    baseline: BuiltArm
    candidates: list[BuiltArm]  # those that can be compared: none if the baseline did not build
    inspections: dict[str, tuple[CodeChanges, CodeMap]] = field(default_factory=dict)  # by candidate


def build(
    workspace: Workspace,
    meanwhile: Callable[[Builds, Budget], None] | None = None,
    read_ahead: ReadAhead | None = None,
) -> Builds:
    """Builds every arm, and records how that went in each candidate's run.

    `meanwhile` gets the baseline alone, if that is ready while the other builds leave cores idle.
    """
    sources, settings = workspace.sources, workspace.job.settings
    confinement = None if sources.trusted else _confinement(workspace)
    has_many_arms = len(sources.candidates) > 1
    compiler_cache = CompilerCache(workspace.cache, sources.trusted, settings.cache.remote, has_many_arms)
    builder = Builder(
        workspace.recipes, compiler_cache, confinement, workspace.progress, workspace.unread_by_builds
    )
    with builder.building([sources.baseline, *sources.candidates], settings.build.overlap) as building:
        base = building.jobs[BASE].result()
        baseline = _built_arm(BASE, base, workspace, builder)
        if read_ahead and base.ok and settings.inspect and settings.build.overlap and building.is_going():
            read_ahead.read(baseline.root, building.is_going)
        if meanwhile and base.ok and settings.build.overlap and building.waits_for_few_cores():
            meanwhile(Builds(builder, base, baseline, []), _while_worth_it(building, workspace))
    builds = {name: job.result() for name, job in building.jobs.items()}
    candidates = []
    for name, part in workspace.parts.items():
        part.builds = {"base": replace(base), "head": builds[name]}
        if base.ok and builds[name].ok:
            candidates.append(_built_arm(name, builds[name], workspace, builder))
    for candidate in sources.candidates:
        workspace.parts[candidate.name].problems += _shared_files(sources.baseline, candidate)
        workspace.parts[candidate.name].problems += _shared_files(candidate, sources.baseline)
    return Builds(builder, base, baseline, candidates)


def _while_worth_it(building: Building, workspace: Workspace) -> Budget:
    """A budget that ends with the builds if nothing is left to measure, or if measuring has a budget."""
    budget = Budget()
    candidates = [job for name, job in building.jobs.items() if name != BASE]

    def reconsider(_: object) -> None:
        if all(job.done() for job in candidates):
            has_a_candidate = any(not job.exception() and job.result().ok for job in candidates)
            if workspace.job.budget_seconds or not has_a_candidate:
                budget.end()

    for job in candidates:
        job.add_done_callback(reconsider)
    return budget


def _shared_files(arm: Source, other: Source) -> list[Problem]:
    """Warns of a prebuilt arm's links into the other arm. They are not ours to redirect, and may be meant."""
    others_folder = other.repository.local if other.repository else other.folder
    if arm.folder is None or others_folder is None:
        return []
    crossing = links.links_between(arm.folder, others_folder)
    if not crossing:
        return []
    names = ", ".join(str(link.relative_to(arm.folder)) for link in crossing[:3])
    return [Problem.of("warning", f"{arm.name} has links into {other.name}'s files", names)]


def _confinement(workspace: Workspace) -> sandbox.Sandbox | None:
    """Makes the sandbox, and records the toolchain as a build finds it there."""
    settings, recipe = workspace.job.settings.sandbox, workspace.recipes[BASE]
    if not settings.enabled:
        return None
    sandbox.require_working()
    confinement = sandbox.configured(settings.readable, recipe.env)
    confinement = confinement.allowing(read=_python_environments(workspace))
    inside = toolchain.versions(recipe.env, confinement)
    differing = toolchain.differences(recipe.versions, inside)
    for part in workspace.parts.values():
        part.machine.sandboxed = True
        part.machine.toolchain = inside
        if differing:
            advice = f"To use the outer one, {sandbox.ADVICE}"
            part.problems.append(
                Problem.of("warning", "the sandbox has another toolchain", differing, advice)
            )
    return confinement


def _python_environments(workspace: Workspace) -> list[Path]:
    """Those that the build steps and the suites of a Python project name."""
    suites = [suite for suite in workspace.job.settings.suite if isinstance(suite, PythonSuite)]
    recipe = workspace.recipes[BASE]
    programs = [(argv[0], recipe.env) for argv in recipe.steps] if suites else []
    for suite in (suite for suite in suites if suite.name in workspace.suite_variables):
        variables = workspace.suite_variables[suite.name][BASE]
        programs.append((split_command(suite.command, variables)[0], variables))
    folders = [folder for program, own in programs for folder in environment_of(program, os.environ | own)]
    return list(dict.fromkeys(folders))


def _built_arm(name: str, built: Build, workspace: Workspace, builder: Builder) -> BuiltArm:
    for_measuring = None
    if builder.sandbox:
        readable = [Path(built.folder), kernels_folder()]
        for_measuring = replace(builder.sandbox, gpu=True).allowing(read=readable)
    return builder.built_arm(name, built, workspace.sources.spec.arms[name].env, for_measuring)
