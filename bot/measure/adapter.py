"""The one interface between the engine and a measuring tool."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from ..binaries.jit import JitKernels
from ..build.arms import Builder, BuiltArm
from ..build.sources import BASE, role_of
from ..errors import MeasuringError
from ..hardware.lanes import Lanes
from ..hardware.monitor import Monitor
from ..process.child import Command
from ..record import Cell, Launch, Method, ModelWork, Pair, Problem, Process, Unit
from ..record.traces import Work
from .budget import Budget
from .cell_notes import CellNotes
from .kept import Kept
from .tracer.footprints import Footprint
from .tracer.session import Tracer
from .watcher import Watcher

VariablesByArm = dict[str, dict[str, str]]


@dataclass(frozen=True)
class SuiteContext:
    """What an adapter has to work with."""

    baseline: BuiltArm
    candidates: Sequence[BuiltArm]
    env: VariablesByArm  # the runner's, the suite's and the arm's own
    builder: Builder
    logs: Path
    scratch: Path
    budget: Budget
    monitor: Monitor
    other_monitors: Sequence[Monitor] = ()  # of the cards that only a split model uses
    lanes: Lanes = field(default_factory=Lanes)
    shared_notes: dict[str, CellNotes] = field(default_factory=dict)  # all suites get the same dictionary
    same_code: Collection[str] = ()  # the candidates whose machine code is base's throughout
    working_copy: Path | None = None  # the user's own clone, of which no arm may use anything
    lasting_inputs: Path | None = None  # in place of a folder for this run alone
    # Base's code that each candidate changes. One that differs in anything else is not listed.
    replaced_code: Mapping[str, Footprint] = field(default_factory=dict)
    footprint_tracer: Callable[[], Tracer | None] = lambda: None  # for base; it takes a second to make

    @property
    def kept(self) -> Kept:
        """For base with this suite's variables. A prebuilt arm may change, so nothing of it lasts."""
        return Kept.in_folder(self.baseline.results or self.scratch / "results").under(self.env[BASE])

    def leaves_alone(self, candidate: str, footprint: Footprint | None) -> bool:
        """Whether work with this footprint on base is known to run none of the candidate's changes."""
        if candidate in self.same_code:
            return True
        replaced = self.replaced_code.get(candidate)
        return footprint is not None and replaced is not None and footprint.isdisjoint(replaced)

    @property
    def inputs(self) -> Path:
        folder = self.lasting_inputs or self.scratch / "inputs"
        folder.mkdir(exist_ok=True)
        return folder

    @property
    def arms(self) -> dict[str, BuiltArm]:
        """Every arm by its name, the baseline first."""
        return {arm.name: arm for arm in (self.baseline, *self.candidates)}

    def command(self, arm: str, argv: Sequence[str]) -> Command:
        """A measuring process of the arm. The baseline may leave inputs in a folder that all can read."""
        built, inputs = self.arms[arm], self.inputs
        env = self.env[arm] | {"KERNELDELTA_ARM": role_of(arm), "KERNELDELTA_INPUTS": str(inputs)}
        sandbox = None
        if built.sandbox:
            sandbox = built.sandbox.allowing(read=[inputs], write=[inputs] if arm == BASE else [])
        return Command(argv, built.root, env, sandbox)


@dataclass(frozen=True, slots=True)
class Spare:
    """A cell that is not timed, but could be if it turns out to run changed code."""

    cell: Cell
    forms: Sequence[Cell] = ()  # in which to time it instead, the best first


@dataclass(frozen=True)
class Survey:
    """What a suite turned out to hold, and how its tool measures."""

    cells: list[Cell]
    method: Method
    self_checks: int  # how many cells the tool will also run base against base
    unit: Unit = "us"
    timed: bool = True
    untimed: Collection[Cell] = ()  # of a timed suite, the cells that are only checked
    processes: dict[str, Process] = field(default_factory=dict)  # by arm; later launches add to them
    models: list[ModelWork] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)  # that cost a part of the suite
    skipped: str = ""  # why the suite does not apply to this project; it then has no cells
    spares: Sequence[Spare] = ()
    # Its probes read nothing of an arm but its binaries, and head's can run before base's.
    self_contained: bool = False
    peak_cell: Cell | None = None  # on which the device does its most arithmetic a second
    left_out: int = 0  # further cells, which were not run since they run no changed code
    # A launch may name a cell so many times, and then measures it in as many sets of processes.
    lanes: int = 1
    # Takes the candidates that want each cell of the next launch. The others may then sit it out.
    limit_to: Callable[[Mapping[Cell, Collection[str]]], None] | None = None
    launched_with: str = ""  # suites that say the same here can have their cells measured by one adapter
    # Takes the candidates and the cells that are only checked. It may run beside other untimed work.
    check_ahead: Callable[[Sequence[str], Sequence[Cell]], None] | None = None
    jit_kernels: Callable[[str], JitKernels] | None = None  # gives those that an arm has compiled by now
    optional_checks: Collection[Cell] = ()  # untimed cells that may be left out if they run no changed code
    # Asks the launch under way to measure a cell once more, in other processes. Says whether it will.
    launch_again: Callable[[Cell], bool] = lambda cell: False
    cut_short: Callable[[], None] = lambda: None  # asks that launch to skip its remaining cells
    wants_a_rehearsal: bool = False  # head waits for base at a cell that base has never been asked to time


@dataclass(frozen=True)
class Observation:
    """One launch of one cell, on the baseline and one candidate."""

    cell: Cell
    launch: Launch
    candidate: str | None  # none in a self-check, whose `head` is a second process of the baseline
    details: Pair[dict[str, str]] | None = None
    work: Pair[Work] | None = None


class CandidateBroken(MeasuringError):
    """A candidate's tool fails as a whole, while the baseline's works. The others can go on."""

    def __init__(self, candidate: str, summary: str, excerpt: str, log: str, detail: str = "") -> None:
        super().__init__(summary, excerpt, log, detail=detail)
        self.candidate = candidate


class Adapter(Protocol):
    """Any method may raise CandidateBroken, or CannotMeasure, which ends the suite for every candidate."""

    def survey(self, candidates: Sequence[str]) -> Survey:
        """Finds the suite's cells, before any launch."""

    def launch(
        self, candidates: Sequence[str], cells: Sequence[Cell], self_checks: Sequence[Cell]
    ) -> Iterator[Observation]:
        """Measures and checks each cell once on the baseline and these candidates, in fresh processes."""

    def joules(self, candidate: str, cell: Cell) -> Pair[float] | None:
        """Measures one window of energy on each arm, for a tool whose launches are too short to show it."""

    def execute(self, arm: str, cells: Sequence[Cell], watcher: Watcher) -> None:
        """Runs the cells on one arm for the watcher, and records nothing. Probes may do so in parallel."""

    def take_spare(self, cell: Cell) -> None:
        """From now on, launches time this cell."""

    def only_screen(self, cells: Collection[Cell]) -> None:
        """From now on, launches may skip all but timing and checking these cells."""

    def untimed_work(self) -> list[Callable[[], None]]:
        """Gives jobs that may run beside any others before the survey, which does them if they fail."""

    def close(self) -> None:
        """Ends every process that it started."""


AdapterMaker = Callable[[SuiteContext], Adapter]  # does what needs no device, such as compiling
