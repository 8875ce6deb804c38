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


class _RemembersItsHash:
    """In a slot that is no field, so that it is neither stored nor compared."""

    __slots__ = ("_hash",)
    _hash: int


@dataclass(frozen=True, slots=True)
class Cell(_RemembersItsHash):
    op: str
    params: dict[str, str]

    def __hash__(self) -> int:
        try:
            return self._hash
        except AttributeError:
            object.__setattr__(self, "_hash", hash((self.op, frozenset(self.params.items()))))
            return self._hash

    def __str__(self) -> str:
        return " ".join([self.op, *(f"{key}={value}" for key, value in self.params.items())])

    def matches(self, wanted: Grid) -> bool:
        """Whether each named parameter (`op` counts as one) has one of the wanted values."""
        own = self.params | {"op": self.op}
        return all(own.get(key) in axis_values(values) for key, values in wanted.items())


def as_range(value: str) -> range | None:
    """The whole numbers that `first..last` stands for."""
    match = _RANGE.fullmatch(value)
    return range(int(match[1]), int(match[2]) + 1) if match else None


def axis_values(values: Sequence[str]) -> list[str]:
    """Lists an axis's values once each, with every range written out."""
    listed: list[str] = []
    for value in values:
        listed += map(str, as_range(value) or [value])
    return list(dict.fromkeys(listed))


def grid_size(grid: Grid) -> int:
    """An upper bound of the cell count, found without listing the cells."""
    return math.prod(map(_axis_length, grid.values()))


def _axis_length(values: Sequence[str]) -> int:
    return sum(len(as_range(value) or [value]) for value in values)


def expand(grid: Grid) -> Iterator[Cell]:
    """The cells of a grid that has an `op` axis; the last axis varies fastest."""
    for combination in itertools.product(*map(axis_values, grid.values())):
        params = dict(zip(grid, combination, strict=True))
        yield Cell(params.pop("op"), params)
