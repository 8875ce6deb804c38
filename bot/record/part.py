"""What one runner did for one shard: its builds, its machine and its suites."""

from dataclasses import dataclass, field
from typing import Literal

from .code_changes import CodeChanges
from .problems import Problem
from .samples import Arm, Count
from .suite import SuiteRecord
from .traces import Peaks, Tracing


@dataclass(slots=True)
class Diagnostic:
    """A compiler error; the path is relative to the checkout where it lies inside it."""

    path: str
    line: int
    message: str


@dataclass(slots=True)
class Build:
    # `blocked`: the machine was at fault, as with a missing program or a full disk.
    status: Literal["built", "cached", "prebuilt", "failed", "blocked"]
    folder: str = ""
    seconds: float = 0
    log: str = ""
    reason: str = ""
    excerpt: str = ""
    diagnostics: list[Diagnostic] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return self.status not in ("failed", "blocked")


@dataclass(slots=True)
class Machine:
    system: str = ""
    cpu: str = ""
    toolchain: dict[str, str] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)
    build_steps: list[str] = field(default_factory=list)
    sandboxed: bool = False


@dataclass(slots=True)
class Conditions:
    """What the card's sensor showed while it was measured."""

    sensor: str
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)  # by unit
    throttled: dict[str, float] = field(default_factory=dict)  # the share of the time, by reason
    other_processes: int = 0
    no_energy: str = ""  # why a window gave none
    whole_socket: bool = False  # the power is the processor's too, as on an APU


@dataclass(slots=True)
class Part:
    """All that one runner did for one shard."""

    runner: str
    shard: Count = 1
    finished: bool = False
    seconds: float = 0  # of measuring
    machine: Machine = field(default_factory=Machine)
    builds: dict[Arm, Build] = field(default_factory=dict)
    suites: list[SuiteRecord] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    conditions: Conditions | None = None
    code: CodeChanges | None = None
    tracing: Tracing | None = None
    peaks: Peaks | None = None
    # The seconds that each stage took, and under `device` those for which the device was held.
    stages: dict[str, float] = field(default_factory=dict)
    goes_on: bool = False  # it stopped at a loss so that this is told at once, and another job measures all
