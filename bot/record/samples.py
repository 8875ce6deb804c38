"""What was measured of one cell: each arm's samples and checks, launch by launch."""

from dataclasses import dataclass, field
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import Field

from .cells import Cell
from .traces import CellTrace, Work

Arm = Literal["base", "head"]
ARMS: tuple[Arm, Arm] = ("base", "head")

# `unchecked`: it ran, but there is no reference. `refused`: the tool said that it could not run the
# cell this time, as when memory is short. `absent`: the arm does not have the cell.
Outcome = Literal["pass", "unchecked", "fail", "crash", "timeout", "unsupported", "refused", "absent"]
WORKING: tuple[Outcome, ...] = ("pass", "unchecked")
FAULTS: tuple[Outcome, ...] = ("fail", "crash", "timeout")

Positive = Annotated[float, Field(gt=1e-15, lt=1e15)]
Percent = Annotated[float, Field(gt=0, lt=100)]
Probability = Annotated[float, Field(gt=0, lt=1)]
Count = Annotated[int, Field(ge=1, le=1000)]
Bytes = Annotated[int, Field(ge=0, lt=2**60)]

T = TypeVar("T")


@dataclass(slots=True)
class Pair(Generic[T]):
    base: T
    head: T

    def __getitem__(self, arm: Arm) -> T:
        return self.base if arm == "base" else self.head


@dataclass(slots=True)
class Side:
    """What one arm did with one cell in one launch."""

    outcome: Outcome
    samples: list[Positive] = field(default_factory=list)  # in the suite's unit, by round
    executions: int = 1  # in each sample
    error: float | None = None
    limit: float | None = None
    digest: str = ""
    detail: str = ""
    joules: Positive | None = None  # of one execution, or one token
    mean: Positive | None = None  # of the samples, where a history keeps only a typical one
    memory_bytes: Bytes | None = None  # on the device: of the cell, or the peak of a tool's process
    host_memory_bytes: Bytes | None = None  # the peak of a tool's process, where the device is a GPU
    load_seconds: Annotated[float, Field(gt=-1e9, lt=1e9)] | None = None  # until a tool's first test
    out_of_memory: bool = False  # though it had the device to itself
    rounding: float | None = None  # the error that the result's type alone may give


@dataclass(slots=True)
class Launch:
    base: Side
    head: Side

    def __getitem__(self, arm: Arm) -> Side:
        return self.base if arm == "base" else self.head


@dataclass(slots=True)
class CellRecord:
    cell: Cell
    threshold_pct: Percent
    error_budget: Probability  # this cell's share, fixed before sharding
    launches: list[Launch] = field(default_factory=list)
    timed: bool = True  # false for a cell that is only checked
    muted: str = ""  # the reason
    from_sweep: bool = False  # picked because it seemed to move, so no fair part of a mean
    representative: bool = False  # of a sweep, but picked by its place alone, so it does count
    details: Pair[dict[str, str]] | None = None  # how each arm set the cell up
    joules: list[Pair[Positive]] = field(default_factory=list)  # of one execution, in windows of their own
    work: Pair[Work] | None = None
    trace: CellTrace | None = None
    found: bool = False  # by the search for cells that run changed code
    untouched: bool = False  # by the change, as its trace shows, so it is only screened


@dataclass(slots=True)
class Sweep:
    """A long range of one parameter, screened at some points. These samples never confirm anything."""

    line: Cell  # with the range itself as the axis's value
    axis: str
    first: int
    last: int
    points: list[CellRecord] = field(default_factory=list)
    elsewhere: list[int] = field(default_factory=list)  # values that a list or another sweep measures

    def cell_at(self, value: int) -> Cell:
        return Cell(self.line.op, {**self.line.params, self.axis: str(value)})
