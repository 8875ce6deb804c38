"""The build stage: builds the baseline and every candidate, in the sandbox if they are untrusted."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from ..binaries.code_map import CodeMap
from ..build import links, toolchain
from ..build.arms import Builder, BuiltArm
from ..build.sources import BASE, Source
from ..process import sandbox
from ..record import Build, CodeChanges, Problem
from ..resources import kernels_folder
from .workspace import Workspace


@dataclass(frozen=True)
class Builds:
    builder: Builder
    baseline: BuiltArm
    candidates: list[BuiltArm]  # those that can be compared: none if the baseline did not build
    inspections: dict[str, tuple[CodeChanges, CodeMap]] = field(default_factory=dict)  # by candidate


def build(workspace: Workspace) -> Builds:
    """Builds every arm, and records how that went in each candidate's run."""
    sources = workspace.sources
    confinement = None if sources.trusted else _confinement(workspace)
    builder = Builder(workspace.recipes, workspace.cache, confinement, sources.trusted, workspace.progress)
    builds = builder.build_all([sources.baseline, *sources.candidates])
    candidates = []
    for name, part in workspace.parts.items():
        part.builds = {"base": replace(builds[BASE]), "head": builds[name]}
        if builds[BASE].ok and builds[name].ok:
            candidates.append(_built_arm(name, builds[name], workspace, confinement))
    for candidate in sources.candidates:
        workspace.parts[candidate.name].problems += _shared_files(sources.baseline, candidate)
        workspace.parts[candidate.name].problems += _shared_files(candidate, sources.baseline)
    return Builds(builder, _built_arm(BASE, builds[BASE], workspace, confinement), candidates)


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


def _built_arm(
    name: str, built: Build, workspace: Workspace, confinement: sandbox.Sandbox | None
) -> BuiltArm:
    root = Path(built.folder)
    for_measuring = None
    if confinement:
        for_measuring = replace(confinement, gpu=True).allowing(read=[root, kernels_folder()])
    return BuiltArm(name, root, workspace.sources.spec.arms[name].env, for_measuring)
