"""Decides whether a pull request's head is measured unasked."""

from github.PullRequest import PullRequest
from github.Repository import Repository

from ...config.github import RUN_LABEL, GitHubSettings
from .. import actions, revisions, wording
from ..actions import Event
from ..client import connect
from ..gate import Outcome
from ..plan_output import BadConfig, now
from ..planner import Planner, Workflow
from ..statuses import open_gate

_CHANGES_NO_CODE = ("labeled", "ready_for_review")


def on_push(event: Event, workflow: Workflow) -> str:
    repository = connect()
    pull = revisions.get_pull(repository, event["pull_request"]["number"])
    if pull.head.sha != event["pull_request"]["head"]["sha"] or pull.state != "open":
        return "The pull request has moved on or is closed"
    if revisions.from_outside(pull):  # this job's token cannot write
        actions.add_summary(wording.say("needs_command", pull.head.sha))
        return "Code from outside the repository runs only on a command"
    planner = _planner_for(repository, pull, workflow)
    display = planner.display(pull)
    if event.get("action") == "labeled" and planner.settings.github.run != "label":
        return 'A label starts a run only with `run = "label"`'
    if event.get("action") in _CHANGES_NO_CODE and not actions.is_re_run():
        standing = display.gate.standing(pull.head.sha)
        if standing and not standing.conclusion:
            return "This head is being measured already"
    request = planner.by_paths(pull)
    if request is None:
        planner.pass_unrelated(pull)
        return "No measured file changed"
    if planner.reuse(pull, request):
        return "Neither tree has changed, so the last result stands"
    until = _what_it_waits_for(pull, planner.settings.github)
    if until:
        display.hold_back(until)
        return f"Not measured until {until}"
    planner.start_pull(pull, request)
    return f"Measuring {pull.head.sha}"


def on_outside_push(repository: Repository, pull: PullRequest, workflow: Workflow) -> None:
    """Sets the gate of a fork's pull request, whose own run has no token that can write."""
    planner = _planner_for(repository, pull, workflow)
    request = planner.by_paths(pull)
    if request is None:
        planner.pass_unrelated(pull)
    elif not planner.reuse(pull, request):
        planner.display(pull).ask_for_command()


def on_merge_group(event: Event, workflow: Workflow) -> str:
    title = "Measured on the pull request"
    gate = open_gate(connect(), workflow.gate)
    gate.write(event["merge_group"]["head_sha"], now(), Outcome("skipped", title, title))
    return title


def _planner_for(repository: Repository, pull: PullRequest, workflow: Workflow) -> Planner:
    """Reads the config. If it is bad, the gate says so, since one that never came would explain nothing."""
    try:
        return Planner.trusting_default_branch(repository, workflow)
    except BadConfig as error:
        workflow.display_without_config(repository, pull).refuse_config(str(error))
        raise


def _what_it_waits_for(pull: PullRequest, settings: GitHubSettings) -> str:
    """A label is a person's own request, so it counts on a draft too."""
    if settings.run == "request":
        return "somebody comments /bench"
    if settings.run == "label":
        is_labelled = any(label.name.casefold() == RUN_LABEL for label in pull.labels)
        return "" if is_labelled else f"it has the label {RUN_LABEL}"
    return "it is ready for review" if pull.draft and not settings.drafts else ""
