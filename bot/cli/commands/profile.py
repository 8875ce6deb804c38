from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class Arm(StrEnum):
    base = "base"
    head = "head"


def profile(
    run: Annotated[Path, Argument(metavar="RUN", help="A run.json, or its folder.")],
    cell: Annotated[str, Argument(metavar="CELL", help="Such as 'MUL_MAT type=q4_0 n=64'.")],
    command: Annotated[list[str], Argument(metavar="-- COMMAND...", help="Such as `perf record`.")],
    arm: Annotated[Arm, Option("--arm", help="The arm to run.")] = Arm.head,
    suite: Annotated[str | None, Option("--suite", metavar="NAME", help="If several have the cell.")] = None,
    runner: Annotated[str | None, Option("--runner", metavar="NAME", help="If the run has several.")] = None,
    seconds: Annotated[float, Option(min=0, max=3600, help="The least time to repeat the cell for.")] = 1,
) -> None:
    """Run one cell of a stored run under your own profiler."""
    from ... import progress
    from ...engine import profiling
    from ...record import storage
    from ..results import emit

    stored = storage.load(run)
    found = profiling.find_cell(stored, cell, runner, suite)
    printed = profiling.profile(stored, found, arm.value, command, seconds, progress.for_stderr())
    emit("".join(f"{progress.defuse_log_commands(line)}\n" for line in printed.splitlines()))
