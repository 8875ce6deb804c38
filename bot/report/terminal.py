"""The report for a terminal: the same markdown, drawn by rich."""

import shlex
import shutil
from typing import ClassVar

from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown, TableElement
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from ..judge.results import Judgement
from ..progress import as_log_line, defuse_log_commands
from .markdown import write_most_important
from .outline import report_blocks

_MAX_ROWS = 200
_PIPED_WIDTH = 140


class _WholeWordsTable(TableElement):
    """A table, or a list of its rows where the terminal is so narrow that rich would cut a word short."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        assert self.header and self.header.row
        titles = [cell.content.plain for cell in self.header.row.cells]
        rows = [[cell.content.plain for cell in row.cells] for row in self.body.rows] if self.body else []
        (table,) = super().__rich_console__(console, options)
        assert isinstance(table, Table)
        drawn = "".join(segment.text for segment in console.render(table, options))
        if all(word in drawn for row in (titles, *rows) for text in row for word in text.split()):
            yield table
            return
        yield Text(titles[0], style="bold")
        for name, *texts in rows:
            facts = [f"{title}: {text}" for title, text in zip(titles[1:], texts, strict=True) if text]
            yield Text(name)
            yield Padding(Text(" · ".join(facts)), (0, 0, 0, 4))


class _Markdown(Markdown):
    elements: ClassVar = Markdown.elements | {"table_open": _WholeWordsTable}


def draw(markdown: str) -> list[str]:
    console = Console(width=shutil.get_terminal_size((_PIPED_WIDTH, 0)).columns, highlight=False)
    with console.capture() as drawn:
        console.print(_Markdown(markdown, hyperlinks=False))
    # Again, since wrapping can bring `::` to the start of a line.
    return [defuse_log_commands(line.rstrip()) for line in drawn.get().splitlines()]


def render(judgement: Judgement) -> str:
    lines = draw(write_most_important(report_blocks(judgement, folds=False), _MAX_ROWS))
    command = shlex.join(judgement.run.reproduce)
    if command:  # not drawn: a wrapped line could not be pasted
        lines += ["", as_log_line(f"Reproduce: {command}")]
    return "\n".join(lines).replace("\n\n\n", "\n\n") + "\n"
