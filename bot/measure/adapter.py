"""The one interface between the scheduler and a measuring tool."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from ..build.arms import Builder, BuiltArm
from ..config.suites import Suite
from ..ggml.models import Model
from ..hardware.monitor import Monitor
from ..process.child import Command
from ..record import Arm, Launch, Method, ModelWork, Pair, Problem, Process
from ..record.cells import Cell


class Budget:
    """The time that measuring may take."""

    def __init__(self, seconds: float | None = None) -> None:
        self.seconds = seconds
        self._deadline = math.inf

    def start(self) -> None:
        self._deadline = time.monotonic() + (self.seconds or math.inf)

    @property
    def left(self) -> float:
        return self._deadline - time.monotonic()

    @property
    def spent(self) -> bool:
        return self.left <= 0


class OutOfTime(Exception):
    """The budget ran out in the middle of a tool's run."""


@dataclass(frozen=True)
class SuiteContext:
    """What an adapter has to work with."""

    arms: Pair[BuiltArm]
    env: dict[str, str]  # the runner's and the suite's
    builder: Builder
    logs: Path
    scratch: Path
    budget: Budget
    monitor: Monitor
    models: dict[str, Model]  # by their names in the config

    def models_of(self, suite: Suite) -> list[Model]:
        return [self.models[name] for name in suite.models]

    def command(self, arm: Arm, argv: Sequence[str]) -> Command:
        """Base may leave inputs in a shared folder for head to read."""
        built, inputs = self.arms[arm], self.scratch / "inputs"
        inputs.mkdir(exist_ok=True)
        # On an abort ggml would start gdb, whose output buries the cause.
        env = {"GGML_NO_BACKTRACE": "1"} | self.env | built.env
        env |= {"KERNELDELTA_ARM": arm, "KERNELDELTA_INPUTS": str(inputs)}
        sandbox = built.sandbox and built.sandbox.allowing(
            read=[inputs], write=[inputs] if arm == "base" else []
        )
        return Command(argv, built.root, env, sandbox)


@dataclass(frozen=True)
class Survey:
    """What a suite turned out to hold."""

    cells: list[Cell]
    processes: Pair[Process] | None = None
    timed: bool = True
    models: list[ModelWork] = field(default_factory=list)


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
    problems: Sequence[Problem]  # that cost a part of the suite

    def survey(self) -> Survey:
        """Called once, before any launch."""

    def launch(self, cells: Sequence[Cell], self_checks: Sequence[Cell]) -> Iterator[Observation]:
        """Measures and checks each cell once on both arms, in fresh processes."""

    def joules(self, cell: Cell) -> Pair[float] | None:
        """One window of each arm, for a tool whose launches are too short to show their energy."""

    def close(self) -> None:
        """Ends every process that it started."""
