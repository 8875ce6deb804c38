"""The report for a terminal: the same markdown, drawn by rich."""

import shlex
import shutil

from rich.console import Console
from rich.markdown import Markdown

from ..judge.results import Judgement
from ..progress import as_log_line, defuse_log_commands
from .markdown import Document

_MAX_ROWS = 200
_PIPED_WIDTH = 140


def draw(markdown: str) -> list[str]:
    console = Console(width=shutil.get_terminal_size((_PIPED_WIDTH, 0)).columns, highlight=False)
    with console.capture() as drawn:
        console.print(Markdown(markdown, hyperlinks=False))
    # Again, since wrapping can bring `::` to the start of a line.
    return [defuse_log_commands(line.rstrip()) for line in drawn.get().splitlines()]


def render(judgement: Judgement) -> str:
    lines = draw(Document(judgement, folds=False).render(_MAX_ROWS))
    if command := shlex.join(judgement.run.reproduce):  # not drawn: a wrapped line could not be pasted
        lines += ["", as_log_line(f"Reproduce: {command}")]
    return "\n".join(lines).replace("\n\n\n", "\n\n") + "\n"
