"""The bench job: one runner's shard of the plan."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..build.sources import ArmSpec, SourceSpec
from ..engine.ahead import build_ahead
from ..engine.comparison import compare_two
from ..engine.plan import Job, make_jobs
from ..errors import CannotMeasure, InputError, suggestion
from ..judge.thinning import save_readable
from ..judge.verdict import judge
from ..process.environment import redact
from ..progress import Progress
from ..record import Part, Problem, Run
from . import actions
from .client import connect
from .plan_output import PlanOutput

_LOG_BYTES = 8 * 2**20  # of each build's, from its end


def bench(runner: str, shard: int, out: Path, progress: Progress, tell_early: bool = False) -> Run | None:
    """Gives no run for a plan that only builds ahead."""
    plan_output, job, sources = _own_work(runner, shard)
    if plan_output.ahead:
        for untrusted in (False, True) if plan_output.ahead == "also confined" else (False,):
            if build_ahead(job, replace(sources, untrusted=untrusted), progress, use_device=True):
                actions.warn("The default branch could not be built ahead; the log says why.")
        return None
    has_a_comment = plan_output.revisions.pull is not None and not plan_output.revisions.upstream
    try:
        run = compare_two(job, sources, out, progress, tell_early and has_a_comment)
    except (InputError, CannotMeasure) as error:  # belongs in the comment, not only in this job's log
        problem = Problem("unmeasured", redact(str(error)), summary="the job could not start")
        run = plan_output.run(job.plan, [Part(runner, shard, finished=True, problems=[problem])], scope=None)
    _gather_logs(run.parts[0], out)
    save_readable(run, out)
    if run.parts[0].goes_on:
        actions.set_output("verdict", judge(run).verdict)
    return run


def compile_for(runner: str, progress: Progress) -> None:
    """What does not build here fails again in the bench job, which reports it."""
    _, job, sources = _own_work(runner, shard=1)
    build_ahead(job, sources, progress, use_device=False)


def _own_work(runner: str, shard: int) -> tuple[PlanOutput, Job, SourceSpec]:
    plan_output = PlanOutput.of_this_job()
    settings = plan_output.config.read(connect())
    job = _own_job(make_jobs(settings, plan_output.request), runner, shard)
    revisions = plan_output.revisions
    actions.let_git_use_token(only=revisions.untrusted)
    heads = [] if plan_output.ahead else [ArmSpec(revisions.head)]
    return (
        plan_output,
        job,
        SourceSpec(revisions.url, ArmSpec(revisions.base), heads, untrusted=revisions.untrusted),
    )


def _own_job(jobs: Sequence[Job], runner: str, shard: int) -> Job:
    own = [job for job in jobs if job.runner.name == runner]
    if not own:
        names = {job.runner.name for job in jobs}
        raise InputError(f"the plan has no runner '{runner}'; {suggestion(runner, names)}")
    if shard > len(own):
        raise InputError(f"the plan has no shard {shard} for '{runner}', only {len(own)}")
    return own[shard - 1]


def _gather_logs(part: Part, out: Path) -> None:
    """Puts the build logs in the artifact, and names every log by its place there, not on the runner."""
    artifact = actions.job_name(part.runner, part.shard)
    for arm, build in part.builds.items():
        if build.log and Path(build.log).is_file():
            (out / f"logs/build-{arm}.log").write_text(redact(_end_of(Path(build.log))), encoding="utf-8")
            build.log = f"{artifact}/logs/build-{arm}.log"
    for problem in part.problems:
        if problem.log and Path(problem.log).is_relative_to(out):
            problem.log = f"{artifact}/{Path(problem.log).relative_to(out).as_posix()}"


def _end_of(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - _LOG_BYTES, 0))
        return file.read().decode(errors="replace")
