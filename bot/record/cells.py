"""A cell is one operation at one shape; a grid stands for many."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

Grid = Mapping[str, Sequence[str]]

WILDCARD = "*"
MAX_CELLS = 100_000
_RANGE = re.compile(r"(\d{1,12})\.\.(\d{1,12})")


@dataclass(frozen=True, slots=True)
class Cell:
    op: str
    params: dict[str, str]

    def __hash__(self) -> int:
        return hash((self.op, frozenset(self.params.items())))

    def __str__(self) -> str:
        return " ".join([self.op, *(f"{key}={value}" for key, value in self.params.items())])

    def matches(self, wanted: Grid) -> bool:
        """Whether each named parameter (`op` counts as one) has one of the wanted values."""
        return all(
            (self.op if key == "op" else self.params.get(key)) in axis_values(values)
            for key, values in wanted.items()
        )


def as_range(value: str) -> range | None:
    """The whole numbers that `first..last` stands for."""
    match = _RANGE.fullmatch(value)
    return range(int(match[1]), int(match[2]) + 1) if match else None


def axis_values(values: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(str(each) for value in values for each in as_range(value) or [value]))


def grid_size(grid: Grid) -> int:
    """An upper bound of the cell count, found without listing the cells."""
    return math.prod(sum(len(as_range(value) or [value]) for value in values) for values in grid.values())


def expand(grid: Grid) -> Iterator[Cell]:
    """The cells of a grid that has an `op` axis; the last axis varies fastest."""
    for combination in itertools.product(*map(axis_values, grid.values())):
        params = dict(zip(grid, combination, strict=True))
        yield Cell(params.pop("op"), params)
