"""The words that the bot puts around a report. A value from outside always stays text."""

from collections.abc import Sequence

from ..config.settings import Settings
from ..judge.results import Judgement
from ..report import markdown
from ..report.blocks import Text
from ..report.escaping import bullets
from ..report.outline import report_blocks
from ..report.templating import with_templates_of
from .bot_comment import REPORT_END, REPORT_START, State
from .commands import runner_names

REPORT_BYTES = 45_000  # leaves room under GitHub's 65,535 for the state and the earlier runs
_MAX_NOTES = 10
_TEMPLATES = with_templates_of(__package__)


def say(name: str, *values: object) -> str:
    """Fills in one of the macros of messages.md.j2."""
    return str(getattr(_TEMPLATES.get_template("messages.md.j2").module, name)(*values)).strip()


def help_text(settings: Settings) -> str:
    return say("help", [suite.name for suite in settings.suite], runner_names(settings))


def comment(state: State, notify: Sequence[str]) -> str:
    template = _TEMPLATES.get_template("comment.md.j2")
    text = template.render(state=state, notify=notify, start=REPORT_START, end=REPORT_END)
    return f"{state.marker()}\n{text}"


def report(judgement: Judgement, notes: Sequence[str], max_bytes: int = REPORT_BYTES) -> str:
    """Writes the report with the notes, which say why a job gave nothing."""
    lines = [note[:300] for note in notes[:_MAX_NOTES]]
    if len(notes) > _MAX_NOTES:
        lines.append(f"… and {len(notes) - _MAX_NOTES} more")
    return markdown.write(report_blocks(judgement, notes=[Text(bullets(lines))]), max_bytes).strip()
