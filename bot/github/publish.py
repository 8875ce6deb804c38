"""The report job: judges the runners' records together, and publishes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from github.Repository import Repository

from ..config.github import GitHubSettings
from ..engine.plan import make_jobs
from ..errors import EXIT_BY_VERDICT
from ..judge.thinning import save_readable
from ..progress import Progress
from ..report.output import save_report
from . import actions, upstream, wording
from .client import GitHubError, connect
from .findings import Findings
from .fleet import Fleet
from .plan_output import PlanOutput
from .pull_request import Display
from .revisions import get_pull
from .statuses import open_gate

Destination = Callable[[Findings], bool]  # says whether people were told


def publish(out: Path, after: str | None, progress: Progress) -> int:
    """Runs the job, and gives its exit code. That tells the verdict only where no gate or issue does.

    `after` names the bench job that this one follows. Without it, this job polls until all have ended.
    """
    plan_output = PlanOutput.of_this_job()
    repository = connect()
    settings = plan_output.config.read(repository)
    fleet = Fleet(repository, plan_output, make_jobs(settings, plan_output.request))
    deliver = _destination(repository, plan_output, settings.github)
    failure = None
    try:
        if after:
            fleet.look(after)
        else:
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
    progress.say(findings.title)
    is_told = deliver(findings)
    if failure:
        raise failure
    if is_told and fleet.lost_a_job and not after:  # so that "Re-run failed jobs" publishes what it measures
        return EXIT_BY_VERDICT["unmeasured"]
    return 0 if is_told or findings.awaited else EXIT_BY_VERDICT[findings.judgement.verdict]


def _destination(repository: Repository, plan_output: PlanOutput, settings: GitHubSettings) -> Destination:
    if plan_output.revisions.upstream:
        return partial(upstream.deliver, repository, plan_output)

    def deliver_to_pull_request(findings: Findings) -> bool:
        if plan_output.revisions.pull is None:
            return False
        pull = get_pull(repository, plan_output.revisions.pull)  # anew, since its head may have moved
        Display(open_gate(repository, plan_output.gate), pull, settings).deliver(plan_output, findings)
        return True

    return deliver_to_pull_request


def _try_delivering(deliver: Destination, findings: Findings, progress: Progress) -> None:
    try:
        deliver(findings)
    except GitHubError as error:
        progress.say(f"The results so far were not published: {error}")


def _keep(findings: Findings, out: Path) -> None:
    save_readable(findings.judgement.run, out)
    save_report(findings.judgement, out)
    if findings.awaited:
        actions.add_summary(wording.say("so_far", list(findings.awaited), actions.run_url()) + "\n")
    actions.add_summary(findings.report(actions.SUMMARY_BYTES))
    actions.set_output("verdict", findings.judgement.verdict)
