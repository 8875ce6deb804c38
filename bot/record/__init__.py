"""The run record: the plan, raw samples, checks and provenance. Verdicts are derived from it."""

from dataclasses import dataclass, field
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import Field

from .cells import Cell
from .code_changes import CodeChanges

FORMAT_VERSION = 1
METHOD_VERSION = 1

Arm = Literal["base", "head"]
ARMS: tuple[Arm, Arm] = ("base", "head")

# `unchecked`: it ran, but there is no reference. `refused`: the tool said that it could not run the
# cell this time, as when memory is short. `absent`: the arm does not have the cell.
Outcome = Literal["pass", "unchecked", "fail", "crash", "timeout", "unsupported", "refused", "absent"]
WORKING: tuple[Outcome, ...] = ("pass", "unchecked")
FAULTS: tuple[Outcome, ...] = ("fail", "crash", "timeout")

Effect = Literal["broken", "unmeasured", "warning"]  # of a problem on the verdict

Positive = Annotated[float, Field(gt=1e-15, lt=1e15)]
Percent = Annotated[float, Field(gt=0, lt=100)]
Probability = Annotated[float, Field(gt=0, lt=1)]
Count = Annotated[int, Field(ge=1, le=1000)]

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


@dataclass(slots=True)
class Sweep:
    """A long range of one parameter, screened at some points. These samples never confirm anything."""

    line: Cell  # with the range itself as the axis's value
    axis: str
    first: int
    last: int
    points: list[CellRecord] = field(default_factory=list)

    def cell_at(self, value: int) -> Cell:
        return Cell(self.line.op, {**self.line.params, self.axis: str(value)})


@dataclass(slots=True)
class Method:
    """How a suite's launches are spent and judged."""

    # `paired`: each launch has both arms. `independent`: each has one. `single`: there is no repeat.
    design: Literal["paired", "independent", "single"] = "paired"
    looks: Annotated[tuple[Count, ...], Field(min_length=1)] = (4, 6, 9, 14, 20, 30, 45)
    patience: Count = 30  # past this, only a cell whose estimate is beyond the threshold goes on
    flag_from: Count = 9  # below this, trimming cannot drop a disturbed launch
    trim: Annotated[float, Field(ge=0, le=0.25)] = 0.15
    random_inputs: bool = False  # so a borderline case fails now and then on any revision

    @property
    def usual_most(self) -> int:
        return min(self.patience, self.looks[-1])


@dataclass(slots=True)
class Process:
    """What an arm's measuring process said of itself, and the files of its own that it loaded."""

    device: str = ""
    details: dict[str, str] = field(default_factory=dict)
    libraries: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Product:
    cell: Cell  # without its width
    count: Annotated[int, Field(ge=1, le=10**6)]  # in one pass through the model
    last_token_only: bool = False


@dataclass(slots=True)
class ModelWork:
    name: str
    products: list[Product]


@dataclass(slots=True)
class SuiteRecord:
    name: str
    kind: str
    threshold_pct: Percent
    error_budget: Probability  # for the geometric mean
    unit: Literal["us", "t/s"] = "us"
    method: Method = field(default_factory=Method)
    required: bool = True
    table_rows: str = ""
    table_columns: str = ""
    processes: Pair[Process] | None = None
    cells: list[CellRecord] = field(default_factory=list)
    sweeps: list[Sweep] = field(default_factory=list)
    self_checks: list[CellRecord] = field(default_factory=list)  # `head` is a second base process
    models: list[ModelWork] = field(default_factory=list)  # whose matrices its cells are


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
class Problem:
    effect: Effect
    message: str
    suite: str = ""
    excerpt: str = ""
    log: str = ""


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


@dataclass(slots=True)
class PlannedRunner:
    name: str
    suites: list[str]
    arch: str = ""
    build_only: bool = False
    required: bool = True
    shards: Count = 1


@dataclass(slots=True)
class Plan:
    """What was asked for, so that a missing part shows as missing."""

    runners: list[PlannedRunner]
    controls: list[dict[str, list[str]]] = field(default_factory=list)
    method_version: int = METHOD_VERSION


@dataclass(slots=True)
class Revision:
    label: str  # as the user named it
    commit: str | None = None  # none for a folder or a log
    tree: str | None = None
    subject: str = ""
    modified: bool = False  # a working tree that differs from `commit`
    environment: dict[str, str] = field(default_factory=dict)  # set for this arm alone
    build_environment: dict[str, str] = field(default_factory=dict)


@dataclass(slots=True)
class ChangedFile:
    path: str
    added: int
    removed: int
    functions: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Scope:
    count: int  # of files; `files` has those with the most changed lines
    added: int
    removed: int
    files: list[ChangedFile]


@dataclass(slots=True, kw_only=True)
class Run:
    format: int = FORMAT_VERSION
    kerneldelta: str
    created: str
    repository: str = ""
    base: Revision
    head: Revision
    reproduce: list[str] = field(default_factory=list)
    scope: Scope | None = None
    plan: Plan
    parts: list[Part] = field(default_factory=list)
