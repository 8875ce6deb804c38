"""Plans a run that somebody started from the Actions page."""

import re

from ...config.arguments import parse_grid
from ...engine.request import Request
from ...errors import InputError
from .. import actions, commands, revisions
from ..actions import Event
from ..client import connect
from ..planner import Planner, Workflow, check_head


def on_dispatch(event: Event, workflow: Workflow) -> str:
    given = {name: str(value or "").strip() for name, value in (event.get("inputs") or {}).items()}
    base, head, number, other = (given.get(name, "") for name in ("base", "head", "pr", "repository"))
    asked = Request(
        runners=given.get("runners", "").replace(",", " ").split(),
        suites=given.get("suites", "").replace(",", " ").split(),
        grid=parse_grid(commands.split_words(given.get("grid", "")), "grid"),
    )
    _check_inputs(base, head, number, other)
    own = connect()
    planner = Planner.trusting_default_branch(own, workflow)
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
        if not own.has_issues:
            actions.warn("Issues are off in this repository, so the report will be in the job summary")
    planner.start(pinned, planner.completed(asked, pull))
    return f"Measuring {pinned.head}"


def _check_inputs(base: str, head: str, number: str, repository: str) -> None:
    if number and not re.fullmatch(r"#?[1-9][0-9]{0,8}", number):
        raise InputError(f"pr: '{number[:80]}' is not a pull request's number")
    if number and base:
        raise InputError("a pull request is compared with its merge-base: leave base empty")
    if repository and not revisions.is_repository_name(repository):
        raise InputError(f"repository: '{repository[:80]}' should look like OWNER/NAME")
    if repository and not (number or head):
        raise InputError("with a repository, give pr or head")
