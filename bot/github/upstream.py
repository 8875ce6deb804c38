"""Keeps the report on another repository's code in an issue of the operator's own."""

import re

from github.Repository import Repository

from ..report import headline
from . import actions, wording
from .client import BOT_LOGIN, with_retries
from .plan_output import PlanOutput
from .pull_request import Findings


def deliver(repository: Repository, plan_output: PlanOutput, findings: Findings) -> None:
    """Writes the issue of that pull request or commit. It has no link, which would show up upstream."""
    revisions = plan_output.revisions
    url = actions.run_url()
    measured = f"PR {revisions.pull}" if revisions.pull else revisions.head[:8]
    subject = f"{revisions.upstream} {measured}"
    marker = f"<!-- kerneldelta {subject} "
    paragraphs = [
        f"{marker}{plan_output.started} -->",
        wording.say("upstream", revisions.upstream, revisions.pull, url),
        wording.say("so_far", list(findings.awaited), url) if findings.awaited else "",
        wording.report(findings.judgement, findings.notes),
    ]
    title = f"{subject}: {headline.title(findings.judgement)}"[:250]
    body = "\n\n".join(filter(None, paragraphs))

    def attempt() -> None:
        for issue in repository.get_issues(state="open", creator=BOT_LOGIN):
            written = re.match(re.escape(marker) + r"(\S+) -->", issue.body or "")
            if written:
                if written[1] <= plan_output.started:
                    issue.edit(title=title, body=body)
                return
        repository.create_issue(title, body)

    with_retries(attempt, "write the issue", "issues: write")
