"""The one interface between the scheduler and a measuring tool."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from ..build.arms import Builder, BuiltArm
from ..cells import Cell
from ..record import Launch, Method, Pair, Process


@dataclass(frozen=True)
class Bench:
    """What an adapter has to work with."""

    arms: Pair[BuiltArm]
    env: dict[str, str]  # the runner's and the suite's
    builder: Builder
    logs: Path
    scratch: Path


@dataclass(frozen=True)
class Survey:
    """What a suite turned out to hold."""

    cells: list[Cell]
    processes: Pair[Process] | None = None
    timed: bool = True


@dataclass(frozen=True)
class Observation:
    cell: Cell
    launch: Launch
    self_check: bool = False  # the launch's `head` is a second base process
    details: Pair[dict[str, str]] | None = None


class HeadBroken(Exception):
    """Head's tool cannot even start, while base's can."""

    def __init__(self, message: str, excerpt: str = "", log: str = "") -> None:
        super().__init__(message)
        self.excerpt = excerpt
        self.log = log


class Adapter(Protocol):
    """Either method may raise CannotMeasure or HeadBroken, which ends the suite."""

    unit: Literal["us", "t/s"]
    method: Method
    self_checks: int  # how many cells it will also run base against base

    def survey(self) -> Survey:
        """Called once, before any launch."""

    def launch(self, cells: Sequence[Cell], self_checks: Sequence[Cell]) -> Iterator[Observation]:
        """Measures and checks each cell once on both arms, in fresh processes."""

    def close(self) -> None:
        """Ends every process that it started."""
