"""Brings GitHub's issues into line with the history. Doing it twice changes nothing."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from github.PullRequest import PullRequest

from ...history import night
from ...history.night import Note, Regression
from ...history.timeline import History
from ...nightly import wording
from ...nightly.regressions import identifier, was_dropped
from ...report import escaping
from ...report.templating import with_templates_of
from .. import bot_comment
from ..client import unless_missing, with_retries
from .tracker import SETTLED, Text, Tracked, Tracker

_TEMPLATES = with_templates_of(__package__, wording.TEMPLATES)
_MOST_TABLES = 4  # of 40 rows each, which keeps an issue within GitHub's limit
_SILENT = "silent"


def file_regressions(tracker: Tracker, history: History) -> Iterator[Note]:
    """Opens, updates and closes an issue for each cause. Gives notes on what the history lacks."""
    for group in history.by_cause():
        found = tracker.about(regression.id for regression in group)
        first = found[0] if found else None
        for repeat in found[1:]:
            if repeat.is_open:
                tracker.close(repeat, f"The search ended at the same commit as in #{found[0].issue.number}.")
        live = [regression for regression in group if history.status(regression) == "open"]
        if live:
            yield from _file(tracker, history, group, live, first)
        elif first and first.is_open:
            tracker.close(first, _ending(history, group))


def _file(
    tracker: Tracker,
    history: History,
    group: list[Regression],
    live: list[Regression],
    tracked: Tracked | None,
) -> Iterator[Note]:
    pull = _pull_request(tracker, group[0].culprit)
    number = tracked.issue.number if tracked else None
    known = [history.notes.get(regression.id) for regression in live]
    accepted = _acceptance(pull, tracked)
    text = _text(group, live, pull)
    if accepted:
        if tracked and tracked.is_open:
            tracker.close(tracked, f"Accepted: {escaping.as_text(accepted)}")
    elif tracked is None:
        # An issue that is noted and cannot be found was deleted or moved by somebody.
        noted = [note.issue for note in known if note and note.issue]
        number = noted[0] if noted else tracker.open(text)
    elif tracked.version == SETTLED or (tracked.is_open and tracked.version != text.version):
        tracker.update(tracked, text)
    for regression, note in zip(live, known, strict=True):
        facts = (accepted, number, pull and pull.number)
        if note is None or (note.accepted, note.issue, note.pull_request) != facts:
            yield Note(
                created=night.now(),
                regression=regression.id,
                accepted=accepted,
                issue=number,
                pull_request=pull.number if pull else None,
            )


def _pull_request(tracker: Tracker, commit: str | None) -> PullRequest | None:
    if commit is None:
        return None
    pulls = with_retries(
        lambda: unless_missing(lambda: list(tracker.repository.get_commit(commit).get_pulls())),
        "find the pull request of a commit",
        "pull-requests: read",
    )
    return next((pull for pull in pulls or () if pull.merged_at), None)


def _acceptance(pull: PullRequest | None, tracked: Tracked | None) -> str:
    accepted = bot_comment.acceptance(pull) if pull else None
    if pull and accepted:
        return f"by {accepted.by} on pull request {pull.number}: {accepted.reason}"
    if tracked and not tracked.is_open and tracked.issue.state_reason == "not_planned":
        return f"issue {tracked.issue.number} was closed as not planned"
    return ""


def _text(group: list[Regression], live: list[Regression], pull: PullRequest | None) -> Text:
    news = []
    for regression in live:
        dates = [affected.since for affected in regression.affected]
        news.append((regression.id, regression.culprit, regression.searching, dates))
    body = _TEMPLATES.get_template("issue.md.j2").render(
        first=live[0], shown=live[:_MOST_TABLES], others=live[_MOST_TABLES:], pull=pull and pull.number
    )
    return Text([regression.id for regression in group], identifier(news), wording.title(live), body)


def _ending(history: History, group: list[Regression]) -> str:
    for regression in group:
        if history.accepted(regression):
            return f"Accepted: {escaping.as_text(history.accepted(regression))}"
    if group[-1].kind == "environment":
        return "The anchor's times are back where they were."
    if all(map(was_dropped, group)):
        return "No longer measured: its cells were muted, or their suite has left the config."
    return f"Recovered by {group[-1].recovered}: a fresh run against the last good commit no longer shows it."


def file_silences(tracker: Tracker, history: History, runners: Sequence[str], days: int) -> None:
    """Keeps an issue open for each spell in which a runner measured nothing."""
    began = min((timeline.nights[0].created for timeline in history.timelines.values()), default=night.now())
    current = set()
    for runner in runners:
        nights = history.timelines[runner].nights if runner in history.timelines else []
        heard = [past.created for past in nights if past.measured or past.verdict == "broken"]
        # A night that a wrong clock has dated far ahead must not hide a silence.
        since = max((time for time in heard if time < night.now() + timedelta(1)), default=began)
        if night.now() - since > timedelta(days):
            name = f"{_SILENT}-{identifier(runner, since)}"
            current.add(name)
            if not tracker.about([name]):
                problems = nights[-1].problems if nights and nights[-1].created >= since else []
                body = _TEMPLATES.get_template("silence.md.j2").render(
                    runner=runner, since=since, problems=problems
                )
                tracker.open(Text([name], "1", f"Runner {runner} has stopped reporting", body))
    for tracked in tracker.issues:
        if tracked.is_open and min(tracked.about).startswith(_SILENT) and not tracked.about & current:
            tracker.close(tracked, "The runner is reporting again, or has left the config.")
