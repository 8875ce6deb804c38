"""Finishes what a run of the main workflow could not: it came from a fork, or was cut short."""

import re

from github.PullRequest import PullRequest
from github.Repository import Repository

from .. import actions, revisions
from ..actions import Event
from ..client import connect, with_retries
from ..plan_output import BadConfig
from ..planner import Planner, Workflow
from ..pull_request import Display
from .pushes import on_outside_push

_RUN_NAME = re.compile(r"Pull request #?([1-9][0-9]{0,8})")  # as the main workflow names a command's run


def on_ended_run(event: Event, workflow: Workflow) -> str:
    run = event["workflow_run"]
    if not run["head_repository"]:
        return "The fork has been deleted"
    repository = connect()
    pulls = _open_pulls_of(run, repository)
    for pull in pulls:
        if run["event"] == "pull_request" and revisions.from_outside(pull):
            on_outside_push(repository, pull, workflow)
        elif workflow.gate == "status" and run["conclusion"] not in ("success", "skipped"):
            display = _display(repository, pull, workflow)
            display.close_abandoned(actions.run_url(run["id"]), run["event"] == "pull_request")
    return f"Looked at pull request {pulls[0].number}" if pulls else "The run was for no open pull request"


def _display(repository: Repository, pull: PullRequest, workflow: Workflow) -> Display:
    try:
        return Planner.trusting_default_branch(repository, workflow).display(pull)
    except BadConfig:
        return workflow.display_without_config(repository, pull)


def _open_pulls_of(run: Event, repository: Repository) -> list[PullRequest]:
    """GitHub does not say which pull request a run was for, so it is looked up by its branch or name."""
    if run["event"] != "pull_request":
        named = _RUN_NAME.fullmatch(run.get("display_title") or "")
        pulls = [revisions.get_pull(repository, int(named[1]))] if named else []
        return [pull for pull in pulls if pull.state == "open"]
    branch = f"{run['head_repository']['full_name'].partition('/')[0]}:{run['head_branch']}"
    listed = with_retries(
        lambda: list(repository.get_pulls("open", head=branch)), "list pull requests", "pull-requests: read"
    )
    return [
        revisions.get_pull(repository, each.number) for each in listed if each.head.sha == run["head_sha"]
    ]
