"""Which code each cell ran, as an untimed pass saw it. None always means that it was not traced."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from .code_changes import Resources

MAX_WATCHED = 5000  # host functions

Size3 = tuple[int, int, int]
Amount = Annotated[float, Field(ge=0, lt=1e30)]


@dataclass(frozen=True, slots=True)
class KernelLaunch:
    name: str
    grid: Size3  # in blocks
    block: Size3
    shared_bytes: int  # that the launch adds
    share: Annotated[float, Field(ge=0, le=1)] | None = None  # of the cell's time

    @property
    def layout(self) -> tuple[str, Size3, Size3, int]:
        """All but its share, which is never quite the same twice."""
        return self.name, self.grid, self.block, self.shared_bytes


@dataclass(slots=True)
class CellTrace:
    base: list[KernelLaunch] | None = None  # the largest share first
    head: list[KernelLaunch] | None = None
    functions: list[int] | None = None  # that head entered, by their places in `Tracing.functions`


@dataclass(slots=True)
class Tracing:
    """What holds for all the traces of one part."""

    functions: list[str] = field(default_factory=list)  # the changed host functions that were watched
    never_left: list[int] = field(default_factory=list)  # those that run unentered, as `main` does
    hidden_changes: bool = False  # something differs that no trace can follow, such as a constant
    architectures: list[str] = field(default_factory=list)  # of the GPU code, those that the card runs
    resources: dict[str, Resources] = field(default_factory=dict)  # of the kernels that were launched
    failure: str = ""  # the first reason why a trace failed
    seconds: float = 0
    kernel_functions: list[int] = field(default_factory=list)  # functions that are Triton's kernels

    def names_of(self, places: Iterable[int]) -> list[str]:
        return [self.functions[place] for place in places if 0 <= place < len(self.functions)]


@dataclass(frozen=True, slots=True)
class Work:
    """What a probe says of one execution; 0 where it does not say."""

    flops: Amount = 0
    bytes: Amount = 0


@dataclass(slots=True)
class Peaks:
    """The best that the device reached in this run; 0 where that was not measured."""

    flops_per_s: Amount = 0
    bytes_per_s: Amount = 0
    cache_bytes: Amount = 0
