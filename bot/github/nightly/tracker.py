"""The bot's own issues on GitHub. Each begins with a marker that says what it is about."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import TypeVar

from github.Issue import Issue
from github.Repository import Repository

from .. import bot_comment, identity
from ..client import GONE, GitHubError, with_retries

T = TypeVar("T")

LABEL = "kerneldelta"
SETTLED = "settled"  # the version of an issue that the bot itself closed
_MARKER = re.compile(r"<!-- kerneldelta-nightly about=([\w,-]+) version=(\w+) -->")
_PERMISSION = "issues: write"


@dataclass(frozen=True)
class Text:
    about: Collection[str]
    version: str  # changes only when there is news, so that a quiet night edits nothing
    title: str
    body: str

    @property
    def marked(self) -> str:
        about = ",".join(sorted(self.about))
        return f"<!-- kerneldelta-nightly about={about} version={self.version} -->\n{self.body}"


@dataclass(frozen=True)
class Tracked:
    issue: Issue
    about: frozenset[str]
    version: str

    @property
    def is_open(self) -> bool:
        return self.issue.state == "open"


class Tracker:
    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.done: list[str] = []
        self.unfiled: list[Text] = []  # since Issues are off
        self.issues = _unless_issues_are_off(self._list, "list the issues") or []

    def about(self, names: Iterable[str]) -> list[Tracked]:
        """Gives the issues about any of these, oldest first."""
        wanted = set(names)
        return [tracked for tracked in self.issues if tracked.about & wanted]

    def open(self, text: Text) -> int | None:
        def attempt() -> int:
            self.issues = self._list()  # a failed try may have been stored all the same
            found = self.about(text.about)
            if found:
                return found[0].issue.number
            return self.repository.create_issue(text.title, text.marked, labels=[LABEL]).number

        number = _unless_issues_are_off(attempt, "open an issue")
        if number is None:
            self.unfiled.append(text)
        else:
            self.done.append(f"Opened #{number}: {text.title}")
        return number

    def update(self, tracked: Tracked, text: Text) -> None:
        issue = tracked.issue
        with_retries(lambda: issue.edit(text.title, text.marked, state="open"), "edit an issue", _PERMISSION)
        self.done.append(f"Updated #{issue.number}: {text.title}")

    def close(self, tracked: Tracked, comment: str) -> None:
        issue = tracked.issue
        bot_comment.reply(issue, f"closed-{tracked.version}", comment)
        body = issue.body.replace(f"version={tracked.version} -->", f"version={SETTLED} -->", 1)
        with_retries(lambda: issue.edit(body=body, state="closed"), "close an issue", _PERMISSION)
        self.done.append(f"Closed #{issue.number}: {comment}")

    def _list(self) -> list[Tracked]:
        """Lists the bot's issues by author: anybody can paste a marker, and a label can be removed."""
        found = []
        for issue in identity.own_issues(self.repository, "all"):
            marker = _MARKER.search(issue.body or "")
            if marker:
                found.append(Tracked(issue, frozenset(marker[1].split(",")), marker[2]))
        return sorted(found, key=lambda tracked: tracked.issue.number)


def _unless_issues_are_off(operation: Callable[[], T], doing: str) -> T | None:
    try:
        return with_retries(operation, doing, _PERMISSION)
    except GitHubError as error:
        if error.status != GONE:
            raise
        return None
