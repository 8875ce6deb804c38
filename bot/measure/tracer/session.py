"""Traces some cells on one arm."""

import json
import os
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...binaries.code_map import FunctionSite
from ...build.python_functions import PythonFunction
from ...process.child import Command
from ...record import Cell
from ..preload import preloading
from ..probe_process import ProbeFault
from ..watcher import Execute
from .footprints import AllFunctions, Footprint
from .reports import Launched, Listener, Report

_TIMINGS = 3  # of each launch; the tracer keeps the shortest
_BRIEF_NS = 50e6


@dataclass(frozen=True)
class Tracer:
    """How one arm is traced."""

    library: Path | None  # none where only Python is watched
    variables: Mapping[str, str]
    binaries: Sequence[Path] = ()  # all of the arm's
    functions: Sequence[FunctionSite] = ()  # to watch; a trace gives their places in this list
    python: Sequence[PythonFunction] | None = None  # whose places follow those
    everything: AllFunctions | None = None  # if it watches those, to take footprints

    def watching(self, everything: AllFunctions) -> "Tracer":
        return replace(self, binaries=everything.binaries, functions=everything.sites, everything=everything)


@dataclass(frozen=True)
class Reach:
    """What one cell ran. None is what the tracer could not see."""

    launches: list[Launched] | None
    functions: frozenset[int] | None
    set_up_by_changed_code: bool = False
    footprint: Footprint | None = None  # of base


@dataclass
class Sightings:
    reaches: dict[Cell, Reach] = field(default_factory=dict)
    faults: dict[Cell, ProbeFault] = field(default_factory=dict)
    never_left: set[int] = field(default_factory=set)
    cuda_arch: int = 0


class TraceSession:
    """A watcher. `on_reach` hears of each cell at once, and `is_done` may end the session early."""

    extra_seconds = 0.0

    def __init__(self, tracer: Tracer, folder: Path, listener: Listener, log: Path) -> None:
        self.log = log
        self.seen = Sightings()
        self.on_reach: Callable[[Cell, Reach], None] = lambda cell, reach: None
        self.is_done: Callable[[], bool] = lambda: False
        self._tracer = tracer
        self._folder = folder
        self._listener = listener
        self._start = Report()
        self._sought_on_stacks: set[int] = set()

    @property
    def has_seen_enough(self) -> bool:
        return self.is_done()

    def wrap(self, command: Command) -> Command:
        env = {**command.env, **self._tracer.variables, "KERNELDELTA_TRACE": str(self._folder)}
        sandbox = command.sandbox and command.sandbox.allowing(read=[self._folder])
        command = replace(command, env=env, sandbox=sandbox)
        return preloading(command, self._tracer.library) if self._tracer.library else command

    def started(self) -> None:
        self._start = self._listener.ask()

    def watch(self, cell: Cell, execute: Execute) -> None:
        set_up = self._listener.ask()
        entered_before = self._start.entered | set_up.entered
        execute(1)
        everything = self._tracer.everything
        first = self._listener.ask(for_stacks=not (everything or entered_before <= self._sought_on_stacks))
        self._sought_on_stacks |= entered_before
        launches, again = _launches(set_up, first), Report()
        if first.launched and self._listener.has_processes:  # a first launch also loads the kernel
            is_brief = sum(launch.ns for launch in first.launched) < _BRIEF_NS
            execute(_TIMINGS if is_brief else 1)
            again = self._listener.ask()
            launches = (
                again.launched if _without_times(again.launched) == _without_times(launches) else launches
            )
        if first.incomplete:
            reach = Reach(None, None)
        elif everything:
            reach = Reach(
                launches, None, footprint=_footprint(everything, [self._start, set_up, first, again])
            )
        else:
            reach = Reach(launches, self._functions_entered(first, entered_before), bool(entered_before))
        self.seen.never_left |= {place for place in first.inside if place < len(self._tracer.functions)}
        self.seen.cuda_arch = first.cuda_arch or self.seen.cuda_arch
        self.seen.reaches[cell] = reach
        self.on_reach(cell, reach)

    def _functions_entered(self, execution: Report, entered_before: set[int]) -> frozenset[int] | None:
        known = range(len(self._tracer.functions))
        # Python often does its work once and keeps the result, so there the set-up counts as running.
        in_python = range(len(known), len(known) + len(self._tracer.python or ()))
        entered = execution.entered.intersection(known)
        entered |= (execution.entered | entered_before).intersection(in_python)
        return frozenset(entered) if execution.watching else None

    def whole_footprint(self, has_ended: threading.Event) -> Footprint | None:
        """Listens to a program that is not asked about single cells, until it has ended."""
        report = self._listener.last_reports(has_ended)
        return _footprint(self._tracer.everything, [report]) if self._tracer.everything else None

    def failed(self, cell: Cell, fault: ProbeFault) -> None:
        self.seen.faults[cell] = fault


def _launches(set_up: Report, execution: Report) -> list[Launched] | None:
    """A graph's kernels are known only if it was captured for this cell."""
    if not execution.replayed:
        return execution.launched
    captured = execution.captured or set_up.captured
    return execution.launched + captured if captured else None


def _footprint(everything: AllFunctions, reports: Sequence[Report]) -> Footprint | None:
    if any(report.incomplete for report in reports) or not any(report.watching for report in reports):
        return None
    launches = [launch for report in reports for launch in (*report.launched, *report.captured)]
    return everything.footprint({place for report in reports for place in report.entered}, launches)


def _without_times(launches: Sequence[Launched] | None) -> set[Launched]:
    return {launch._replace(ns=0) for launch in launches or ()}


@contextmanager
def open_session(tracer: Tracer, log: Path) -> Iterator[TraceSession]:
    # Not in the cache: a socket's path has at most 107 bytes.
    with tempfile.TemporaryDirectory(prefix="kerneldelta-", dir="/tmp") as name:
        folder = Path(name)
        (folder / "watched").write_bytes(_watch_list(tracer))
        if tracer.python is not None:
            numbered = enumerate(tracer.python, start=len(tracer.functions))
            lines = [(place, each.path, each.first_line, each.last_line) for place, each in numbered]
            (folder / "python").write_text(json.dumps(lines))
        with closing(Listener(folder / "socket")) as listener:
            yield TraceSession(tracer, folder, listener, log)


def _watch_list(tracer: Tracer) -> bytes:
    places = {path: place for place, path in enumerate(tracer.binaries)}
    lines = [f"{len(places)} {len(tracer.functions)}", *(str(path).replace("\n", "?") for path in places)]
    lines += [f"{places[site.binary]} {site.address} {site.size}" for site in tracer.functions]
    return os.fsencode("\n".join(lines) + "\n")
