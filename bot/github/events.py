"""The plan job: decides what each event calls for."""

import contextlib
import os
import re
from collections.abc import Callable
from typing import Any

from github.PullRequest import PullRequest
from github.Repository import Repository

from ..config.arguments import parse_grid
from ..config.github import GitHubSettings
from ..engine.request import Request
from ..errors import InputError
from ..progress import Progress
from . import actions, bot_comment, checks, commands, revisions, wording
from .bot_comment import Acceptance
from .client import GitHubError, connect, unless_missing, variable, with_retries
from .plan_output import BadConfig, now
from .planner import Planner, WrongHead, check_head
from .pull_request import Display

Event = dict[str, Any]


def plan(config: str, progress: Progress) -> None:
    handlers: dict[str, Callable[[Event, str], str]] = {
        "pull_request": _on_push,
        "merge_group": _on_merge_group,
        "workflow_run": _on_outside_push,
        "issue_comment": _on_comment,
        "workflow_dispatch": _on_dispatch,
    }
    name = variable("GITHUB_EVENT_NAME")
    if name not in handlers:
        raise InputError(f"the bot does not handle the event '{name}'; it handles {', '.join(handlers)}")
    progress.say(handlers[name](actions.event(), config))


def _on_push(event: Event, config: str) -> str:
    repository = connect()
    pull = revisions.get_pull(repository, event["pull_request"]["number"])
    if pull.head.sha != event["pull_request"]["head"]["sha"] or pull.state != "open":
        return "The pull request has moved on or is closed"
    if revisions.from_outside(pull):  # this job's token cannot write
        actions.add_summary(wording.say("needs_command", pull.head.sha))
        return "Code from outside the repository runs only on a command"
    planner = _planner_for(repository, pull, config)
    request = planner.by_paths(pull)
    if request is None:
        planner.pass_unrelated(pull)
        return "No measured file changed"
    planner.start_pull(pull, request)
    return f"Measuring {pull.head.sha}"


def _planner_for(repository: Repository, pull: PullRequest, config: str) -> Planner:
    """Reads the config. If it is bad, the check says so, since one that never came would explain nothing."""
    try:
        return Planner.trusting_default_branch(repository, config)
    except BadConfig as error:
        Display(repository, pull, GitHubSettings()).refuse_config(str(error))
        raise


def _on_merge_group(event: Event, config: str) -> str:
    title = "Measured on the pull request"
    checks.write(connect(), event["merge_group"]["head_sha"], now(), checks.Status("skipped", title, title))
    return title


def _on_outside_push(event: Event, config: str) -> str:
    """Sets the check of a fork's pull request, whose own run has no token that can write.

    GitHub does not say which pull request the event is for, so it is looked up by its branch.
    """
    run = event["workflow_run"]
    repository = connect()
    if not run["head_repository"]:
        return "The fork has been deleted"
    branch = f"{run['head_repository']['full_name'].partition('/')[0]}:{run['head_branch']}"
    pulls = with_retries(
        lambda: list(repository.get_pulls("open", head=branch)), "list pull requests", "pull-requests: read"
    )
    for listed in pulls:
        pull = revisions.get_pull(repository, listed.number)
        if pull.head.sha == run["head_sha"] and revisions.from_outside(pull):
            planner = _planner_for(repository, pull, config)
            if planner.by_paths(pull):
                planner.display(pull).ask_for_command()
            else:
                planner.pass_unrelated(pull)
            return f"Set the check of pull request {pull.number}"
    return "No open pull request from outside has this head"


def _on_comment(event: Event, config: str) -> str:
    comment, login = event["comment"], event["comment"]["user"]["login"]
    for_us = "pull_request" in event["issue"] and commands.is_command(comment["body"])
    if not for_us or event["action"] != "created" or comment["user"]["type"] == "Bot":
        return "Not a command"
    repository = connect()
    pull = revisions.get_pull(repository, event["issue"]["number"])
    permission = with_retries(
        lambda: unless_missing(lambda: repository.get_collaborator_permission(login)),
        f"read the permission of {login}",
        "contents: read",
    )
    if permission not in ("admin", "write"):
        bot_comment.reply(pull, f"refused {login}", wording.say("refused", login))
        return f"{login} has no write permission"
    try:
        return _obey(repository, config, pull, comment)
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


def _obey(repository: Repository, config: str, pull: PullRequest, comment: Event) -> str:
    accepting = commands.acceptance(comment["body"])
    if accepting:  # needs no config, so that a bad one can be mended
        _accept(repository, pull, accepting, comment["user"]["login"])
    else:
        planner = Planner.trusting_default_branch(repository, config)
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


def _accept(repository: Repository, pull: PullRequest, accepting: commands.Accepting, by: str) -> None:
    head, shown = pull.head.sha, bot_comment.read(pull).shown
    if not accepting.sha and os.environ.get("GITHUB_RUN_ATTEMPT", "1") != "1":
        raise WrongHead("this is a re-run, and its command may have meant an earlier push", head)
    if not accepting.sha and not (shown and shown.head == head):
        raise WrongHead("the comment shows no result for the newest push", head)
    check_head(pull, accepting.sha, required=bool(accepting.sha) and revisions.from_outside(pull))
    Display(repository, pull, GitHubSettings()).accept(Acceptance(head=head, by=by, reason=accepting.reason))


def _on_dispatch(event: Event, config: str) -> str:
    given = {name: str(value or "").strip() for name, value in (event.get("inputs") or {}).items()}
    base, head, number, other = (given.get(name, "") for name in ("base", "head", "pr", "repository"))
    asked = Request(
        runners=given.get("runners", "").replace(",", " ").split(),
        suites=given.get("suites", "").replace(",", " ").split(),
        grid=parse_grid(commands.split_words(given.get("grid", "")), "grid"),
    )
    _check_inputs(base, head, number, other)
    own = connect()
    planner = Planner.trusting_default_branch(own, config)
    upstream = other and other.casefold() != own.full_name.casefold()
    source = connect(other) if upstream else own
    pull = revisions.get_pull(source, int(number.removeprefix("#"))) if number else None
    if pull and not upstream:
        planner.start_asked(pull, asked, head.lower())
        return f"Measuring {pull.head.sha}"
    if pull:
        check_head(pull, head.lower(), required=False)
        pinned = revisions.of_pull(source, pull)
    else:
        pinned = revisions.of_names(source, base, head or event["ref"].split("/", 2)[-1])
    if upstream:
        pinned.upstream, pinned.untrusted = source.full_name, True
    planner.start(pinned, planner.completed(asked, pull))
    return f"Measuring {pinned.head}"


def _check_inputs(base: str, head: str, number: str, repository: str) -> None:
    if number and not re.fullmatch(r"#?[1-9][0-9]{0,8}", number):
        raise InputError(f"pr: '{number[:80]}' is not a pull request's number")
    if number and base:
        raise InputError("a pull request is compared with its merge-base: leave base empty")
    if repository and not re.fullmatch(r"[\w-]+/(?!\.+$)[\w.-]+", repository, re.ASCII):
        raise InputError(f"repository: '{repository[:80]}' should look like OWNER/NAME")
    if repository and not (number or head):
        raise InputError("with a repository, give pr or head")
