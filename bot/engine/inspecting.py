"""The inspect stage: compares each candidate's machine code with the baseline's, and checks its target."""

from dataclasses import replace

from ..binaries.compare import compare_and_map
from ..binaries.read_ahead import ReadAhead
from ..binaries.targets import built_targets
from ..build.arms import BuiltArm
from ..build.recompiling import Recompiler
from ..config.settings import Runner
from ..gpu_targets import amd_targets_in, runs_on
from ..record import Pair, Problem
from .building import Builds
from .workspace import Workspace


def inspect(workspace: Workspace, builds: Builds, read_ahead: ReadAhead | None = None) -> Builds:
    """Records the changes of code. Gives the builds without the candidates that must not be measured."""
    if not builds.candidates:
        return builds
    job, baseline = workspace.job, builds.baseline
    fault_of_baseline = _wrong_target(job.runner, baseline)
    fit = []
    inspections = {}
    for candidate in builds.candidates:
        part = workspace.parts[candidate.name]
        if (
            job.settings.inspect
            and (job.shard == 1 or job.settings.trace)
            and candidate.root != baseline.root
        ):
            with workspace.progress.task("Comparing the binaries"):
                leftovers = baseline.leftovers | candidate.leftovers
                are_our_builds = all(build.status != "prebuilt" for build in part.builds.values())
                recompiler = Recompiler(builds.builder, Pair(baseline, candidate))
                recompile = recompiler.recompile if are_our_builds else None
                code, places = compare_and_map(
                    baseline.root, candidate.root, builds.builder.sandbox, leftovers, read_ahead, recompile
                )
            inspections[candidate.name] = code, places
            part.code = code if job.shard == 1 else None  # the other shards would only repeat it
        problem = fault_of_baseline or _wrong_target(job.runner, candidate)
        if problem:
            part.problems.append(problem)
        else:
            fit.append(candidate)
    return replace(builds, candidates=fit, inspections=inspections)


def _wrong_target(runner: Runner, arm: BuiltArm) -> Problem | None:
    """Finds AMD code for another card: a build system can ignore its target, and use its own default."""
    wanted = amd_targets_in(runner.target or runner.arch)
    built = built_targets(arm.root) if wanted else set()
    if not built:
        return None
    if runner.target:
        missing = [name for name in wanted if name not in built]
    else:
        missing = [name for name in wanted if not any(_serves(target, name) for target in built)]
    # Of several architectures, a runner that measures needs only its own card's.
    needs_all = runner.build_only or runner.target
    if not missing or (missing != wanted and not needs_all):
        return None
    return Problem.of(
        "unmeasured",
        f"{arm.name} was compiled for {', '.join(sorted(built))}, not for {', '.join(missing)}",
        "the build steps must pass ${KERNELDELTA_TARGET} to the compiler",
    )


def _serves(target: str, arch: str) -> bool:
    """Whether code for the target runs on a card of the architecture, which may itself be generic."""
    return runs_on(target, arch) or runs_on(arch, target)
