"""The bot's one comment on a pull request, and the state that it keeps there."""

import base64
import re
from collections.abc import Callable

from github.Issue import Issue
from github.IssueComment import IssueComment
from github.PullRequest import PullRequest
from pydantic import BaseModel

from ..judge.results import Verdict
from . import commands, identity
from .client import unless_missing, with_retries
from .plan_output import now
from .revisions import may_command

_MARKER = "<!-- kerneldelta "
_REPLY_MARKER = "<!-- kerneldelta-reply "
_STATE = re.compile(re.escape(_MARKER) + r"([\w+/=]*) -->")
_UNQUOTED_MARKER = re.compile(rf"^(?!>).*?{re.escape(_MARKER)}", re.MULTILINE)
_PREFACE_END = "<!-- end of preface -->"
_LONGEST_PREFACE = 2000  # characters; the report needs the rest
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
    fingerprint: str = ""  # of its plan, if the result is whole and so may be reused


class State(BaseModel):
    newest: str = ""  # when the run that wrote the banner started
    banner: str = ""  # markdown
    shown: Result | None = None
    earlier: list[Result] = []
    accepted: Acceptance | None = None
    overruled: str = ""  # the run whose `broken` undid an acceptance
    alerted: bool = False  # people know that the verdict is bad
    report: str = ""  # markdown; stands in the comment's text, not in its marker
    preface: str = ""  # what somebody wrote above the marker; stands in the text too

    @property
    def results(self) -> list[Result]:
        return [*self.earlier, self.shown] if self.shown else list(self.earlier)

    def marker(self) -> str:
        encoded = base64.b64encode(self.model_dump_json(exclude={"report", "preface"}).encode()).decode()
        marker = f"{_MARKER}{encoded} -->"
        return f"{marker}\n{self.preface}\n\n{_PREFACE_END}\n" if self.preface else marker

    def acceptance_of(self, head: str) -> Acceptance | None:
        return self.accepted if self.accepted and self.accepted.head == head else None


def acceptance(pull: PullRequest) -> Acceptance | None:
    """Says who accepted the pull request's last head with `/bench accept`, and why."""
    return read(pull).acceptance_of(pull.head.sha)


def read(pull: PullRequest) -> State:
    return with_retries(lambda: _find(pull)[1], "read the comments", "pull-requests: read")


def revise(pull: PullRequest, change: Callable[[State], str], create: bool = True) -> State:
    """Rewrites the comment. `change` alters the state and gives the new text."""

    def attempt() -> State:
        comments, state = _find(pull)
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
    marker = f"{_REPLY_MARKER}{key} -->"
    post = place.create_comment if isinstance(place, Issue) else place.create_issue_comment

    def attempt() -> None:
        comments = place.get_comments() if isinstance(place, Issue) else place.get_issue_comments()
        if not any(marker in comment.body and _is_ours(comment) for comment in comments):
            post(f"{marker}\n{text}")

    with_retries(attempt, "reply", "issues: write" if isinstance(place, Issue) else "pull-requests: write")


def _is_ours(comment: IssueComment) -> bool:
    return identity.is_ours(comment.user.login, comment.requester)


def _find(pull: PullRequest) -> tuple[list[IssueComment], State]:
    """Gives the bot's comment, after any that it has outdated, and the state in it."""
    comments = list(pull.get_issue_comments())
    marked = [
        comment
        for comment in comments
        if _UNQUOTED_MARKER.search(comment.body) and _REPLY_MARKER not in comment.body and _is_ours(comment)
    ]
    intact = [comment for comment in marked if comment.body.startswith(_MARKER)]
    if intact:
        return intact, _state_in(intact[-1].body)
    if not marked:
        return [], State()
    state = _state_in(marked[-1].body)
    _drop_what_is_unproven(state, pull, comments)
    return marked[-1:], state


def _state_in(body: str) -> State:
    match = _STATE.search(body)
    if match is None:
        return State()
    try:
        state = State.model_validate_json(base64.b64decode(match[1]))
    except ValueError:  # somebody edited it
        return State()
    above, below = body[: match.start()], body[match.end() :]
    kept, is_ended, _ = below.partition(REPORT_START)[0].partition(_PREFACE_END)
    parts = (above.strip(), kept.strip() if is_ended else "")
    state.preface = "\n\n".join(filter(None, parts))[:_LONGEST_PREFACE]
    state.report = below.partition(REPORT_START)[2].rpartition(REPORT_END)[0].strip()
    return state


def _drop_what_is_unproven(state: State, pull: PullRequest, comments: list[IssueComment]) -> None:
    """A marker below other text may be a stranger's, which another workflow has repeated under our login."""
    state.newest = min(state.newest, now())
    for result in state.results:
        result.started, result.fingerprint = min(result.started, now()), ""
    by = state.accepted.by if state.accepted else None
    has_asked = any(each.user.login == by and commands.is_acceptance(each.body) for each in comments)
    if not (by and has_asked and may_command(pull.base.repo, by)):
        state.accepted = None
