"""The words that the bot puts around a report. A value from outside always stays text."""

from collections.abc import Sequence

from jinja2 import PackageLoader

from ..config.settings import Settings
from ..judge.results import Judgement
from ..report import markdown
from ..report.escaping import as_text
from .bot_comment import REPORT_END, REPORT_START, State
from .commands import runner_names

REPORT_BYTES = 45_000  # leaves room under GitHub's 65,535 for the state and the earlier runs
_MAX_NOTES = 10
_TEMPLATES = markdown.TEMPLATES.overlay(loader=PackageLoader(__package__))


def say(name: str, *values: object) -> str:
    """One of the macros of messages.md.j2."""
    return str(getattr(_TEMPLATES.get_template("messages.md.j2").module, name)(*values)).strip()


def help_text(settings: Settings) -> str:
    return say("help", [suite.name for suite in settings.suite], runner_names(settings))


def comment(state: State, notify: Sequence[str]) -> str:
    template = _TEMPLATES.get_template("comment.md.j2")
    text = template.render(state=state, notify=notify, start=REPORT_START, end=REPORT_END)
    return f"{state.marker()}\n{text}"


def report(judgement: Judgement, notes: Sequence[str], max_bytes: int = REPORT_BYTES) -> str:
    """The notes say why a job gave nothing, and stand under the report's first two lines."""
    lines = [f"- {as_text(note[:300])}" for note in notes[:_MAX_NOTES]]
    if left_out := len(notes[_MAX_NOTES:]):
        lines.append(f"- … and {left_out} more")
    listed = "\n".join(lines)
    paragraphs = markdown.render(judgement, max_bytes - len(listed.encode()) - 2).split("\n\n", 2)
    return "\n\n".join(filter(None, [*paragraphs[:2], listed, *paragraphs[2:]])).strip()
