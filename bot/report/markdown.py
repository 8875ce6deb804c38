"""Writes blocks as markdown, cut to a size if need be: the least important go, and are counted."""

import bisect
from collections.abc import Sequence

from ..judge.results import Judgement
from .blocks import Block, Fold, Group, Omissions, Row, Table, Text, ranked_parts
from .escaping import as_text, table_row
from .figures import counted
from .outline import report_blocks

COMMENT_BYTES = 60_000  # GitHub refuses more than 65,535
_SHORTEST_ROW = 10  # bytes


def render(judgement: Judgement, max_bytes: int | None = None) -> str:
    return write(report_blocks(judgement), max_bytes)


def write(blocks: Sequence[Block], max_bytes: int | None = None) -> str:
    """Writes as many of the ranked parts as fit, from the most important on."""
    ranked = ranked_parts(blocks)
    if max_bytes is None:
        return _Writer(ranked, len(ranked), brief=False).write(blocks)

    def size(kept: int, brief: bool) -> int:
        return len(_Writer(ranked, kept, brief).write(blocks).encode())

    brief = size(0, brief=False) > max_bytes / 2  # logs and environments must not crowd out results
    counts = range(min(len(ranked), max_bytes // _SHORTEST_ROW) + 1)
    first_too_many = bisect.bisect_right(counts, max_bytes, key=lambda kept: size(kept, brief))
    text = _Writer(ranked, max(first_too_many - 1, 0), brief).write(blocks)
    return text.encode()[:max_bytes].decode(errors="ignore")


def write_most_important(blocks: Sequence[Block], count: int) -> str:
    """Writes the blocks with at most `count` of their ranked parts."""
    return _Writer(ranked_parts(blocks), count, brief=False).write(blocks)


class _Writer:
    def __init__(self, ranked: Sequence[Row | Text], kept: int, brief: bool) -> None:
        self._shown = set(ranked[:kept])
        self._left_out = ranked[kept:]
        self._brief = brief

    def write(self, blocks: Sequence[Block]) -> str:
        """Gives the blocks that are shown, each with an empty line after it."""
        return "".join(self._block(block) for block in blocks)

    def _block(self, block: Block) -> str:
        match block:
            case Text():
                return _paragraph(self._text(block))
            case Table():
                return _paragraph(self._table(block))
            case Omissions():
                return _paragraph(self._omissions())
            case Group(heading, blocks):
                content = self.write(blocks)
                return _paragraph(heading) + content if content else ""
            case Fold(title, blocks):
                content = self.write(blocks)
                opening = f"<details><summary>{as_text(title)}</summary>"
                return _paragraph(opening) + content + _paragraph("</details>") if content else ""

    def _text(self, text: Text) -> str:
        if text.rank is not None and text not in self._shown:
            return ""
        if self._brief and text.brief is not None:
            return text.brief
        return text.markdown

    def _table(self, table: Table) -> str:
        rows = [table_row(row.texts) for row in table.rows if row in self._shown]
        if not rows:
            return ""
        columns = range(len(table.header))
        rule = "".join("---|" if column < table.text_columns else "--:|" for column in columns)
        return "\n".join([table_row(table.header), f"|{rule}", *rows])

    def _omissions(self) -> str:
        if not self._left_out:
            return ""
        rows = [part for part in self._left_out if isinstance(part, Row)]
        texts = len(self._left_out) - len(rows)
        cells = sum(row.cells for row in rows)
        what = counted(len(rows), "row")
        if texts:
            what += f" and {counted(texts, 'paragraph')}"
        if cells:
            what += f", with {counted(cells, 'shape')} not shown elsewhere"
        return f"Left out for length, least important first: {what}. The full report has them all."


def _paragraph(text: str) -> str:
    return f"{text}\n\n" if text else ""
