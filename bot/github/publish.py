"""The report job: waits for the runners, judges their records together, and publishes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from github.Repository import Repository

from ..config.github import GitHubSettings
from ..engine.plan import make_jobs
from ..errors import EXIT_BY_VERDICT
from ..judge.thinning import save_readable
from ..progress import Progress
from ..report import headline
from ..report.output import save_report
from . import actions, upstream, wording
from .client import GitHubError, connect
from .fleet import Fleet
from .plan_output import PlanOutput
from .pull_request import Display, Findings
from .revisions import get_pull


def publish(out: Path, progress: Progress) -> int:
    """Runs the job, and gives its exit code. That tells the verdict only where no check or issue does."""
    plan_output = PlanOutput.of_this_job()
    repository = connect()
    settings = plan_output.config.read(repository)
    fleet = Fleet(repository, plan_output, make_jobs(settings, plan_output.request))
    deliver = _destination(repository, plan_output, settings.github)
    failure = None
    try:
        for findings in fleet.watch(settings.github):
            progress.say(f"Waiting for {', '.join(findings.awaited)}")
            _try_delivering(deliver, findings, progress)
    except KeyboardInterrupt:
        fleet.give_up("the workflow was cancelled")
    except GitHubError as error:
        fleet.give_up(str(error))
        failure = error
    findings = fleet.findings()
    _keep(findings, out)  # first, so that a refusal below loses nothing
    progress.say(headline.title(findings.judgement))
    if deliver:
        deliver(findings)
    if failure:
        raise failure
    if deliver and fleet.lost_a_job:  # so that "Re-run failed jobs" publishes what it measures
        return EXIT_BY_VERDICT["unmeasured"]
    return 0 if deliver else EXIT_BY_VERDICT[findings.judgement.verdict]


def _destination(
    repository: Repository, plan_output: PlanOutput, settings: GitHubSettings
) -> Callable[[Findings], None] | None:
    if plan_output.revisions.upstream:
        return partial(upstream.deliver, repository, plan_output)
    number = plan_output.revisions.pull
    if number is None:
        return None

    def deliver_to_pull_request(findings: Findings) -> None:
        pull = get_pull(repository, number)  # anew each time, since its head may have moved
        Display(repository, pull, settings).deliver(plan_output, findings)

    return deliver_to_pull_request


def _try_delivering(
    deliver: Callable[[Findings], None] | None, findings: Findings, progress: Progress
) -> None:
    try:
        if deliver:
            deliver(findings)
    except GitHubError as error:
        progress.say(f"The results so far were not published: {error}")


def _keep(findings: Findings, out: Path) -> None:
    save_readable(findings.judgement.run, out)
    save_report(findings.judgement, out)
    actions.add_summary(wording.report(findings.judgement, findings.notes, actions.SUMMARY_BYTES))
    actions.set_output("verdict", findings.judgement.verdict)
