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
    """Gives what the history does not know yet."""
    for group in history.by_cause():
        found = tracker.about(each.id for each in group)
        first = found[0] if found else None
        for repeat in (each for each in found[1:] if each.is_open):
            tracker.close(repeat, f"The search ended at the same commit as in #{found[0].issue.number}.")
        if live := [each for each in group if history.status(each) == "open"]:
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
    known = [history.notes.get(each.id) for each in live]
    accepted = _acceptance(pull, tracked)
    text = _text(group, live, pull)
    if accepted:
        if tracked and tracked.is_open:
            tracker.close(tracked, f"Accepted: {escaping.as_text(accepted)}")
    elif tracked is None:
        # An issue that is noted and cannot be found was deleted or moved by somebody.
        number = next((note.issue for note in known if note and note.issue), None) or tracker.open(text)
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
    if pull and (accepted := bot_comment.acceptance(pull)):
        return f"by {accepted.by} on pull request {pull.number}: {accepted.reason}"
    if tracked and not tracked.is_open and tracked.issue.state_reason == "not_planned":
        return f"issue {tracked.issue.number} was closed as not planned"
    return ""


def _text(group: list[Regression], live: list[Regression], pull: PullRequest | None) -> Text:
    news = [(each.id, each.culprit, each.searching, [item.since for item in each.affected]) for each in live]
    body = _TEMPLATES.get_template("issue.md.j2").render(
        first=live[0], shown=live[:_MOST_TABLES], others=live[_MOST_TABLES:], pull=pull and pull.number
    )
    return Text([each.id for each in group], identifier(news), wording.title(live), body)


def _ending(history: History, group: list[Regression]) -> str:
    if reason := next(filter(None, map(history.accepted, group)), ""):
        return f"Accepted: {escaping.as_text(reason)}"
    if group[-1].kind == "environment":
        return "The anchor's times are back where they were, or another anchor has taken its place."
    if all(map(was_dropped, group)):
        return "No longer measured: its cells were muted, or their suite has left the config."
    return f"Recovered by {group[-1].recovered}: a fresh run against the last good commit no longer shows it."


def file_silences(tracker: Tracker, history: History, runners: Sequence[str], days: int) -> None:
    """One issue for each spell in which a runner measured nothing."""
    began = min((each.nights[0].created for each in history.timelines.values()), default=night.now())
    current = set()
    for runner in runners:
        nights = history.timelines[runner].nights if runner in history.timelines else []
        heard = [each.created for each in nights if each.measured or each.verdict == "broken"]
        since = max(heard, default=began)
        if night.now() - since > timedelta(days):
            current.add(name := f"{_SILENT}-{identifier(runner, since)}")
            if not tracker.about([name]):
                problems = nights[-1].problems if nights and nights[-1].created >= since else []
                body = _TEMPLATES.get_template("silence.md.j2").render(
                    runner=runner, since=since, problems=problems
                )
                tracker.open(Text([name], "1", f"Runner {runner} has stopped reporting", body))
    for tracked in tracker.issues:
        if tracked.is_open and min(tracked.about).startswith(_SILENT) and not tracked.about & current:
            tracker.close(tracked, "The runner is reporting again, or has left the config.")
