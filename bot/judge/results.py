"""What judging a run gives."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from ..record import (
    Cell,
    CodeChanges,
    ModelWork,
    Outcome,
    Pair,
    Part,
    PlannedRunner,
    Problem,
    Process,
    Run,
    SuiteRecord,
    Sweep,
)
from ..record.traces import CellTrace

Verdict = Literal["broken", "slower", "unmeasured", "inconclusive", "faster", "same"]
WORST_FIRST: tuple[Verdict, ...] = ("broken", "slower", "unmeasured", "inconclusive", "faster", "same")
CellVerdict = Literal["slower", "faster", "same", "inconclusive", "added", "removed", "unmeasured"]
MOVED: tuple[CellVerdict, ...] = ("slower", "faster")
# `excused`: muted, on neither arm, or failing on both. `missing`: planned, and not measured.
Standing = Literal["decided", "undecided", "excused", "missing"]
CheckStatus = Literal["broken", "shared", "flaky", "undecided", "fixed", "correct", "unchecked", "not run"]
Cost = Literal["memory_bytes", "host_memory_bytes", "load_seconds"]  # fields of a Side


@dataclass(frozen=True, slots=True)
class Change:
    """Head's speed over base's, minus one, in percent: positive is good."""

    verdict: CellVerdict
    faster_pct: float | None = None
    interval_pct: tuple[float, float] | None = None
    launches: int = 0
    reason: str = ""
    worrying: bool = False  # undecided, and could well be slower
    threshold_pct: float = 0  # by which it was judged
    by_outliers: bool = False  # flagged by the mean of all samples, which the figure then is
    screened: bool = False  # it runs no changed code, and a few launches showed nothing

    @property
    def lies_beyond_threshold(self) -> bool:
        """Whether its whole interval does, in either direction."""
        if self.interval_pct is None:
            return False
        low, high = self.interval_pct
        return high < -self.threshold_pct or low > self.threshold_pct

    @property
    def noise_pct(self) -> float | None:
        """Half the interval's width."""
        if self.interval_pct is None:
            return None
        low, high = self.interval_pct
        return (math.sqrt((100 + high) / max(100 + low, 1e-9)) - 1) * 100


@dataclass(frozen=True, slots=True)
class CheckResult:
    cell: Cell
    base: Outcome
    head: Outcome
    status: CheckStatus
    detail: str = ""
    muted: str = ""
    identical: bool | None = None  # by digest, where both arms gave one


@dataclass(frozen=True, slots=True)
class Energy:
    """In joules for an execution or a token. Here a positive change is bad."""

    base: float
    head: float
    more_pct: float
    interval_pct: tuple[float, float]
    windows: int


@dataclass(frozen=True, slots=True)
class Growth:
    """A cost that is higher on head, beyond noise."""

    cell: Cell
    cost: Cost | Literal["error"]
    base: float
    head: float

    @property
    def more(self) -> float:
        return self.head - self.base


@dataclass(frozen=True, slots=True)
class Rates:
    """How near a cell comes to the device's limits. Each is None where the probe or the run does not tell."""

    tflops: Pair[float] | None
    gb_per_s: Pair[float] | None
    peak_pct: Pair[float] | None = None  # of the limit that binds
    limit: Literal["arithmetic", "memory"] | None = None  # that binds head
    fits_in_cache: bool | None = None


@dataclass(frozen=True, slots=True)
class Coverage:
    """How much of the changed code the timed cells ran. Code is `not_run` only if every trace worked."""

    kernels: int
    kernels_run: int
    functions: int
    functions_run: int
    families_not_run: list[str]
    functions_not_run: list[str]
    is_partly_untraced: bool  # some changed code was not seen, but may have run
    nothing_ran: bool
    failure: str = ""


@dataclass(slots=True)
class CellResult:
    cell: Cell
    change: Change
    threshold_pct: float
    base: float | None = None
    head: float | None = None
    control: bool = False
    muted: str = ""
    from_sweep: bool = False
    representative: bool = False
    differences: dict[str, tuple[str, str]] = field(default_factory=dict)  # in how the arms set it up
    note: str = ""  # of the probe, on how it timed the cell
    energy: Energy | None = None
    costs: dict[Cost, Pair[float]] = field(default_factory=dict)
    untouched: bool = False
    found: bool = False
    trace: CellTrace | None = None
    functions: list[str] | None = None  # the changed ones that head enters
    rates: Rates | None = None

    @property
    def counts_towards_mean(self) -> bool:
        fairly_picked = (self.representative or not self.from_sweep) and not self.untouched
        return self.change.faster_pct is not None and not self.muted and fairly_picked


@dataclass(frozen=True, slots=True)
class Band:
    """Neighbouring values of a swept parameter that moved the same way."""

    verdict: CellVerdict
    first: int
    last: int
    measured: int
    extreme_pct: float


@dataclass(frozen=True, slots=True)
class Cliff:
    """A value that takes clearly longer on head than a larger one does."""

    value: int
    larger: int
    ratio: float
    new: bool


@dataclass(frozen=True, slots=True)
class SweepResult:
    sweep: Sweep
    screened: int
    bands: list[Band]
    cliffs: list[Cliff]


@dataclass(slots=True)
class SuiteResult:
    name: str
    kind: str
    unit: str
    threshold_pct: float
    replicated: bool
    table_rows: str
    table_columns: str
    processes: Pair[Process] | None
    cells: list[CellResult]
    checks: list[CheckResult]
    sweeps: list[SweepResult]
    mean: Change | None  # geometric
    models: list[ModelWork]
    unconfirmed: list[Cell]  # swept points that looked moved, and got no further
    growth: list[Growth] = field(default_factory=list)
    skipped: str = ""  # why it does not apply to this project
    left_out: int = 0  # cases that were not run, since they run no changed code
    records: list[SuiteRecord] = field(default_factory=list)  # of its shards

    @property
    def gave_results(self) -> bool:
        """Whether anything was timed or checked. New cells count, unless they replace removed ones."""
        verdicts = {result.change.verdict for result in self.cells}
        only_new = "added" in verdicts and "removed" not in verdicts
        timed = only_new or any(result.change.faster_pct is not None for result in self.cells)
        checked_only = not self.cells and any(
            check.status in ("correct", "fixed", "unchecked") for check in self.checks
        )
        broke = any(check.status == "broken" and not check.muted for check in self.checks)
        return timed or checked_only or broke or any(sweep.screened for sweep in self.sweeps)

    def counts(self) -> Counter[CellVerdict]:
        return Counter(result.change.verdict for result in self.cells if not result.muted)


@dataclass(frozen=True, slots=True)
class Account:
    """How each planned cell and screened point of one suite ended, over all of a runner's shards."""

    suite: str
    required: bool
    standings: dict[Cell, Standing]
    # Cells that are known only by their number, since their shard never listed them.
    unlisted_missing: int = 0
    unlisted_excused: int = 0

    def cells(self, standing: Standing) -> list[Cell]:
        return [cell for cell, own in self.standings.items() if own == standing]

    def counts(self) -> Counter[Standing]:
        counts = Counter(self.standings.values())
        counts["missing"] += self.unlisted_missing
        counts["excused"] += self.unlisted_excused
        return counts


@dataclass(slots=True)
class RunnerResult:
    planned: PlannedRunner
    parts: list[Part]
    suites: list[SuiteResult]
    problems: list[Problem]
    verdict: Verdict
    accounts: list[Account]
    doubts: list[str]  # why it cannot be called the same, though nothing is flagged for them
    self_checks: int = 0
    fixed_build: bool = False
    coverage: Coverage | None = None  # none without a trace, or a change that one can follow

    @property
    def name(self) -> str:
        return self.planned.name

    @property
    def code(self) -> CodeChanges | None:
        return next((part.code for part in self.parts if part.code), None)

    @property
    def unmuted_cells(self) -> list[CellResult]:
        return [result for suite in self.suites for result in suite.cells if not result.muted]

    @property
    def tested(self) -> bool:
        return bool(self.parts)


@dataclass(frozen=True, slots=True)
class Agreement:
    """Whether two boards of one architecture saw the same effects."""

    arch: str
    runners: list[str]
    reproduced: int
    disputed: list[tuple[Cell, dict[str, float]]]


@dataclass(slots=True)
class Judgement:
    run: Run
    verdict: Verdict
    runners: list[RunnerResult]
    architectures: dict[str, Verdict]
    agreements: list[Agreement]

    @property
    def suites(self) -> list[SuiteResult]:
        """The suites of all runners."""
        return [suite for runner in self.runners for suite in runner.suites]

    @property
    def completeness(self) -> Counter[Standing]:
        accounts = [account for runner in self.runners for account in runner.accounts]
        return sum((account.counts() for account in accounts), Counter[Standing]())

    @property
    def is_inspection(self) -> bool:
        """Whether the run only compares binaries that were given, with nothing built or measured."""
        builds = [build for part in self.run.parts for build in part.builds.values()]
        given = bool(builds) and all(build.status == "prebuilt" for build in builds)
        return given and len(self.runners) == 1 and self.runners[0].planned.build_only
