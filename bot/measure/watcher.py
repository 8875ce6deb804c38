"""Runs cells on one arm, untimed and in processes of their own, for a tracer or a profiler to watch."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

from ..process.child import Command, describe_exit
from ..record import Cell
from .probe_process import ProbeFault, ProbeProcess
from .protocol import Greeting, Prepared, Timed

Execute = Callable[[int], object]  # runs the cell so many times; raises ProbeFault if it cannot

_MOST_HANGS = 2


class Watcher(Protocol):
    log: Path  # gets what the process prints
    extra_seconds: float  # that it may add to a request, or to the end of the process

    @property
    def has_seen_enough(self) -> bool: ...

    def wrap(self, command: Command) -> Command: ...

    def started(self) -> None:
        """A probe has started, and has no cell yet."""

    def watch(self, cell: Cell, execute: Execute) -> None: ...

    def failed(self, cell: Cell, fault: ProbeFault) -> None: ...


def execute_on_probe(command: Command, timeout: float, cells: Sequence[Cell], watcher: Watcher) -> None:
    """Goes on in a new process after a crash, but not once the probe fails to start or keeps hanging."""
    probe = None
    hangs = 0
    try:
        for cell in cells:
            if watcher.has_seen_enough or hangs == _MOST_HANGS:
                break
            has_started = probe is not None and probe.alive
            try:
                if not (probe and has_started):
                    probe = ProbeProcess(watcher.wrap(command), watcher.log, timeout + watcher.extra_seconds)
                    probe.receive(Greeting)
                    has_started = True
                    watcher.started()
                _execute(probe, cell, watcher)
            except ProbeFault as fault:
                watcher.failed(cell, fault)
                hangs += fault.outcome == "timeout"
                if not has_started:
                    break
        if probe and probe.alive and watcher.extra_seconds:
            code = probe.stop(grace=watcher.extra_seconds)
            if code != 0:
                watcher.failed(cells[-1], ProbeFault("crash", f"it {describe_exit(code)} at the end"))
    finally:
        if probe:
            probe.stop(grace=0)


def _execute(probe: ProbeProcess, cell: Cell, watcher: Watcher) -> None:
    batch = probe.ask(f"prepare {cell}", Prepared).batch
    watcher.watch(cell, lambda count: probe.ask(f"time {count * batch}", Timed))
