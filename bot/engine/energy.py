"""Measures the energy of the cells that moved most. It explains a verdict, and never sets one."""

import contextlib
from collections.abc import Sequence

from ..errors import MeasuringError
from ..measure.adapter import Adapter
from ..measure.budget import Budget, OutOfTime
from ..progress import Progress
from ..record import CellRecord
from .launches import SuiteLauncher

_CELLS = 2
_WINDOWS = 4
_WINDOW_SECONDS = 4  # of both arms


def measure_energy(
    launchers: Sequence[SuiteLauncher], candidate: str, progress: Progress, budget: Budget
) -> None:
    for record, adapter in _worth_measuring(launchers, candidate)[:_CELLS]:
        with (
            progress.task(f"Measuring the energy of {record.cell}"),
            contextlib.closing(adapter),
            contextlib.suppress(MeasuringError, OutOfTime),
        ):
            while len(record.joules) < _WINDOWS and budget.left > _WINDOW_SECONDS:
                joules = adapter.joules(candidate, record.cell)
                if joules is None:
                    break
                record.joules.append(joules)


def has_work(launchers: Sequence[SuiteLauncher], candidate: str) -> bool:
    return bool(_worth_measuring(launchers, candidate))


def _worth_measuring(launchers: Sequence[SuiteLauncher], candidate: str) -> list[tuple[CellRecord, Adapter]]:
    """The cells that moved and whose launches did not show their energy: losses first, largest first."""
    ranked = []
    for launcher in launchers:
        if candidate not in launcher.schedules:
            continue
        for faster_pct, record in launcher.schedules[candidate].moved():
            if not all(launch.base.joules and launch.head.joules for launch in record.launches):
                rank = (faster_pct > 0, -abs(faster_pct))
                ranked.append((rank, record, launcher.adapter))
    ranked.sort(key=lambda entry: entry[0])
    return [(record, adapter) for _, record, adapter in ranked]
