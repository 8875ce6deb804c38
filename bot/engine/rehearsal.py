"""Runs cells on base as a launch would, so that it leaves what head must otherwise wait for."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..build.sources import BASE
from ..measure.adapter import Adapter
from ..measure.profiler import Profiler
from ..record import Cell


def rehearse(adapter: Adapter, cells: Sequence[Cell], lanes: int, log: Path) -> None:
    """Base may time a cell to size its graph, so nothing may compile meanwhile.

    A cell that fails is left to the comparison, which runs it again and reports it.
    """
    runs_each_once = Profiler(command=(), seconds=0, log=log)
    with ThreadPoolExecutor(lanes) as pool:
        try:
            shares = [cells[lane::lanes] for lane in range(lanes)]
            list(pool.map(lambda share: adapter.execute(BASE, share, runs_each_once), shares))
        finally:
            runs_each_once.has_seen_enough = True  # after Ctrl-C, the other lanes must not go on
