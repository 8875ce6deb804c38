"""Keeps the report on another repository's code in an issue of the operator's own."""

import re

from github.Repository import Repository

from . import actions, identity, wording
from .client import GONE, GitHubError, with_retries
from .findings import Findings
from .plan_output import PlanOutput


def deliver(repository: Repository, plan_output: PlanOutput, findings: Findings) -> bool:
    """Writes the issue of that pull request or commit, unless Issues are off.

    It has no link, which would show up upstream.
    """
    revisions = plan_output.revisions
    url = actions.run_url()
    measured = f"PR {revisions.pull}" if revisions.pull else revisions.head[:8]
    subject = f"{revisions.upstream} {measured}"
    marker = f"<!-- kerneldelta {subject} "
    paragraphs = [
        f"{marker}{plan_output.started} -->",
        wording.say("upstream", revisions.upstream, revisions.pull, url),
        wording.say("so_far", list(findings.awaited), url) if findings.awaited else "",
        findings.report(),
    ]
    title = f"{subject}: {findings.title}"[:250]
    body = "\n\n".join(filter(None, paragraphs))

    def attempt() -> None:
        for issue in identity.own_issues(repository, "open"):
            written = re.search(re.escape(marker) + r"(\S+) -->", issue.body or "")
            if written:
                if written[1] <= plan_output.started:
                    issue.edit(title=title, body=body)
                return
        repository.create_issue(title, body)

    try:
        with_retries(attempt, "write the issue", "issues: write")
    except GitHubError as error:
        if error.status != GONE:
            raise
        actions.warn("Issues are off in this repository, so the report is in the job summary")
        return False
    return True
