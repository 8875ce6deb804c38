"""The blocks that a report is a list of. What has a rank can be left out to meet a size limit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from .escaping import Markdown

Rank = tuple[int, float]  # a level from below, and a place within it; lower matters more
BROKEN, SLOWER, WORRYING, FASTER, NOTED, QUIET, REPEATED = range(7)


@dataclass(frozen=True, eq=False, slots=True)
class Text:
    """A paragraph, a list or a fenced excerpt."""

    markdown: Markdown
    brief: Markdown | None = None  # in its place, where texts would crowd out the results
    rank: Rank | None = None  # without one it is always shown


@dataclass(frozen=True, eq=False, slots=True)
class Row:
    texts: Sequence[object]
    rank: Rank
    cells: int = 0  # that only this row shows


@dataclass(frozen=True, slots=True)
class Table:
    """Shown with as many of its rows as there is room for, and not at all without any."""

    header: Sequence[object]
    rows: list[Row] = field(default_factory=list)
    text_columns: int = 1  # the others hold figures

    @property
    def rank(self) -> Rank:
        return min(row.rank for row in self.rows)


@dataclass(frozen=True, slots=True)
class Group:
    """Blocks under a heading, which goes when none of them is shown."""

    heading: Markdown
    blocks: Sequence["Block"]


@dataclass(frozen=True, slots=True)
class Fold:
    """Blocks that the reader opens with a click. It goes when none of them is shown."""

    title: str
    blocks: Sequence["Block"]


@dataclass(frozen=True, slots=True)
class Omissions:
    """The place where the report says how much it left out."""


Block = Text | Table | Group | Fold | Omissions
NOTHING = Markdown("")


def ranked_parts(blocks: Sequence[Block]) -> list[Row | Text]:
    """Gives all that can be left out, the most important first."""
    found = sorted(_with_ranks(blocks), key=lambda pair: pair[0])
    return [part for _, part in found]


def _with_ranks(blocks: Sequence[Block]) -> Iterator[tuple[Rank, Row | Text]]:
    for block in blocks:
        if isinstance(block, Table):
            yield from ((row.rank, row) for row in block.rows)
        elif isinstance(block, Group | Fold):
            yield from _with_ranks(block.blocks)
        elif isinstance(block, Text) and block.rank is not None:
            yield block.rank, block
