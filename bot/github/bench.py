"""The bench job: one runner's shard of the plan."""

from pathlib import Path

from ..build.sources import ArmSpec, SourceSpec
from ..engine.comparison import Job, compare
from ..errors import CannotMeasure, InputError, suggestion
from ..process.environment import redact
from ..progress import Progress
from ..record import Part, Problem, Run, storage
from . import actions
from .client import connect
from .plan_output import PlanOutput

_LOG_BYTES = 8 * 2**20  # of each build's, from its end


def bench(runner: str, shard: int, out: Path, progress: Progress) -> Run:
    plan_output = PlanOutput.of_this_job()
    revisions, settings = plan_output.revisions, plan_output.config.read(connect())
    work = plan_output.choice.work(settings)
    if runner not in work.assignments:
        raise InputError(f"the plan has no runner '{runner}'; {suggestion(runner, work.assignments)}")
    if shard > (shards := work.assignments[runner].shards):
        raise InputError(f"the plan has no shard {shard} for '{runner}', only {shards}")
    actions.let_git_use_token(only=revisions.untrusted)
    target = SourceSpec(
        revisions.url, ArmSpec(revisions.base), ArmSpec(revisions.head), untrusted=revisions.untrusted
    )
    try:
        run = compare(Job(settings, work, runner, target, out, shard), progress)
    except (InputError, CannotMeasure) as error:  # belongs in the comment, not only in this job's log
        problem = Problem("unmeasured", redact(str(error)))
        run = plan_output.run(work, [Part(runner, shard, finished=True, problems=[problem])])
    _gather_logs(run.parts[0], out)
    storage.save(run, out)
    return run


def _gather_logs(part: Part, out: Path) -> None:
    """A path on the runner is of no use to a reader of the comment."""
    artifact = actions.job_name(part.runner, part.shard)
    for arm, build in part.builds.items():
        if build.log and Path(build.log).is_file():
            with Path(build.log).open("rb") as log:
                log.seek(max(Path(build.log).stat().st_size - _LOG_BYTES, 0))
                text = redact(log.read().decode(errors="replace"))
            (out / f"logs/build-{arm}.log").write_text(text, encoding="utf-8")
            build.log = f"{artifact}/logs/build-{arm}.log"
    for problem in part.problems:
        if problem.log and Path(problem.log).is_relative_to(out):
            problem.log = f"{artifact}/{Path(problem.log).relative_to(out).as_posix()}"
