"""Runs cells on base as a launch would, so that it leaves what head must otherwise wait for."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from ..build.sources import BASE
from ..measure.adapter import Adapter
from ..measure.budget import Budget
from ..measure.probe_process import ProbeFault
from ..measure.watcher import Execute
from ..process.child import Command
from ..record import Cell


def rehearse(adapter: Adapter, cells: Sequence[Cell], lanes: int, log: Path, budget: Budget) -> None:
    """Base may time a cell to size its graph, so nothing may compile meanwhile."""
    watcher = _RunsEachCellOnce(log, budget)
    with ThreadPoolExecutor(lanes) as pool:
        jobs = [pool.submit(adapter.execute, BASE, cells[lane::lanes], watcher) for lane in range(lanes)]
        try:
            for job in jobs:
                job.result()
        except BaseException:
            budget.end()
            raise


@dataclass
class _RunsEachCellOnce:
    log: Path
    budget: Budget
    extra_seconds: float = 0

    @property
    def has_seen_enough(self) -> bool:
        return self.budget.spent

    def wrap(self, command: Command) -> Command:
        return command

    def started(self) -> None:
        pass

    def watch(self, cell: Cell, execute: Execute) -> None:
        execute(1)

    def failed(self, cell: Cell, fault: ProbeFault) -> None:
        """The comparison runs the cell again, and reports it."""
