"""The bot's one comment on a pull request, and the state that it keeps there."""

import base64
import re
from collections.abc import Callable

from github.Issue import Issue
from github.IssueComment import IssueComment
from github.PullRequest import PullRequest
from pydantic import BaseModel

from ..judge.results import Verdict
from .client import BOT_LOGIN, unless_missing, with_retries

_MARKER = "<!-- kerneldelta "
_STATE = re.compile(re.escape(_MARKER) + r"([\w+/=]*) -->")
REPORT_START, REPORT_END = "<!-- report -->", "<!-- end of report -->"


class Acceptance(BaseModel):
    head: str
    by: str  # a login
    reason: str
    of_broken: bool = False  # whether head was known to be broken


class Result(BaseModel):
    started: str  # orders the runs, and names each
    head: str
    verdict: Verdict
    title: str
    url: str
    command: str = ""  # that asked for a part of the work


class State(BaseModel):
    newest: str = ""  # when the run that wrote the banner started
    banner: str = ""  # markdown
    shown: Result | None = None
    earlier: list[Result] = []
    accepted: Acceptance | None = None
    overruled: str = ""  # the run whose `broken` undid an acceptance
    alerted: bool = False  # people know that the verdict is bad
    report: str = ""  # markdown; stands in the comment's text, not in its marker

    @property
    def results(self) -> list[Result]:
        return [*self.earlier, self.shown] if self.shown else list(self.earlier)

    def marker(self) -> str:
        encoded = base64.b64encode(self.model_dump_json(exclude={"report"}).encode()).decode()
        return f"{_MARKER}{encoded} -->"

    def acceptance_of(self, head: str) -> Acceptance | None:
        return self.accepted if self.accepted and self.accepted.head == head else None


def acceptance(pull: PullRequest) -> Acceptance | None:
    """Says who accepted the pull request's last head with `/bench accept`, and why."""
    return read(pull).acceptance_of(pull.head.sha)


def read(pull: PullRequest) -> State:
    comments = with_retries(lambda: _own(pull, _MARKER), "read the comments", "pull-requests: read")
    return _state_in(comments)


def revise(pull: PullRequest, change: Callable[[State], str], create: bool = True) -> State:
    """Rewrites the comment. `change` alters the state and gives the new text."""

    def attempt() -> State:
        comments = _own(pull, _MARKER)
        state = _state_in(comments)
        if not comments and not create:
            return state
        was_alerted, was_accepted = state.alerted, state.accepted
        text = change(state)
        # An edit notifies nobody, so bad news gets a new comment.
        is_bad_news = (state.alerted and not was_alerted) or (was_accepted and not state.accepted)
        if is_bad_news or not comments:
            pull.create_issue_comment(text)
        else:
            kept = comments.pop()
            if kept.body != text:
                kept.edit(text)
        for outdated in comments:
            unless_missing(outdated.delete)
        return state

    return with_retries(attempt, "write the comment", "pull-requests: write")


def reply(place: PullRequest | Issue, key: object, text: str) -> None:
    """Posts a separate comment, once for each key."""
    marker = f"<!-- kerneldelta-reply {key} -->"
    post = place.create_comment if isinstance(place, Issue) else place.create_issue_comment

    def attempt() -> None:
        if not _own(place, marker):
            post(f"{marker}\n{text}")

    with_retries(attempt, "reply", "issues: write" if isinstance(place, Issue) else "pull-requests: write")


def _own(place: PullRequest | Issue, marker: str) -> list[IssueComment]:
    """Finds the comments with a marker. Anybody can paste one, so the author must be the bot."""
    comments = place.get_comments() if isinstance(place, Issue) else place.get_issue_comments()
    return [
        comment for comment in comments if comment.body.startswith(marker) and comment.user.login == BOT_LOGIN
    ]


def _state_in(comments: list[IssueComment]) -> State:
    body = comments[-1].body if comments else ""
    match = _STATE.match(body)
    try:
        state = State.model_validate_json(base64.b64decode(match[1] if match else ""))
    except ValueError:  # there is none, or somebody edited it
        return State()
    state.report = body.partition(REPORT_START)[2].rpartition(REPORT_END)[0].strip()
    return state
