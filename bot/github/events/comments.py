"""Obeys a `/bench` comment."""

import contextlib
import re

from github.PullRequest import PullRequest
from github.Repository import Repository

from ...errors import InputError
from .. import actions, bot_comment, commands, revisions, wording
from ..actions import Event
from ..bot_comment import Acceptance
from ..client import GitHubError, connect, with_retries
from ..planner import Planner, Workflow, WrongHead, check_head
from ..pull_request import Display


def on_comment(event: Event, workflow: Workflow) -> str:
    comment, login = event["comment"], event["comment"]["user"]["login"]
    for_us = "pull_request" in event["issue"] and commands.is_command(comment["body"])
    if not for_us or event["action"] != "created" or comment["user"]["type"] == "Bot":
        return "Not a command"
    repository = connect()
    pull = revisions.get_pull(repository, event["issue"]["number"])
    if not revisions.may_command(repository, login):
        bot_comment.reply(pull, f"refused {login}", wording.say("refused", login))
        return f"{login} has no write permission"
    try:
        return _obey(repository, workflow, pull, comment)
    except GitHubError:
        raise
    except InputError as error:
        message, line = str(error), ""
        if isinstance(error, WrongHead):
            message, line = error.advice, _with_head(comment["body"], error.head)
        bot_comment.reply(pull, comment["id"], wording.say("mistake", message, line))
        return f"Nothing was done: {error}"


def _with_head(body: str, head: str) -> str:
    """Writes the command again with the head in it, ready to copy."""
    accepting = commands.acceptance(body)
    if accepting:
        return f"/bench accept {head} {accepting.reason}"
    words = body.strip().splitlines()[0].split()[1:]
    return " ".join(["/bench", head, *(word for word in words if not re.fullmatch("`?[0-9a-f]{7,}`?", word))])


def _obey(repository: Repository, workflow: Workflow, pull: PullRequest, comment: Event) -> str:
    accepting = commands.acceptance(comment["body"])
    if accepting:  # needs no config, so that a bad one can be mended
        _accept(workflow.display_without_config(repository, pull), accepting, comment["user"]["login"])
    else:
        planner = Planner.trusting_default_branch(repository, workflow)
        command = commands.parse(comment["body"], planner.settings)
        if command.asks_for_help:
            bot_comment.reply(pull, comment["id"], wording.help_text(planner.settings))
            return "Replied with help"
        planner.start_asked(pull, command.request, command.sha)
    with contextlib.suppress(GitHubError):  # the comment may be gone, and the run must start all the same
        sign = "+1" if accepting else "rocket"
        with_retries(
            lambda: pull.get_issue_comment(comment["id"]).create_reaction(sign), "react", "issues: write"
        )
    return f"{'Accepted' if accepting else 'Measuring'} {pull.head.sha}"


def _accept(display: Display, accepting: commands.Accepting, by: str) -> None:
    pull = display.pull
    head, shown = pull.head.sha, bot_comment.read(pull).shown
    if not accepting.sha and actions.is_re_run():
        raise WrongHead("this is a re-run, and its command may have meant an earlier push", head)
    if not accepting.sha and not (shown and shown.head == head):
        raise WrongHead("the comment shows no result for the newest push", head)
    check_head(pull, accepting.sha, required=bool(accepting.sha) and revisions.from_outside(pull))
    display.accept(Acceptance(head=head, by=by, reason=accepting.reason))
