"""The words that the bot puts around a report. A value from outside always stays text."""

from collections.abc import Sequence

from ..config.settings import Settings
from ..report.templating import with_templates_of
from .bot_comment import REPORT_END, REPORT_START, State
from .commands import runner_names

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
