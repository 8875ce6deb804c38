"""Runs one cell of a stored run, on one arm, under the user's profiler."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass

from ..build.sources import BASE
from ..errors import CannotMeasure, InputError
from ..measure.profiler import Profiler
from ..progress import Progress
from ..record import Arm, Cell, Run
from .reopening import reopen

_LISTED = 10


@dataclass(frozen=True)
class StoredCell:
    runner: str
    suite: str
    cell: Cell


def find_cell(run: Run, written: str, runner: str | None, suite: str | None) -> StoredCell:
    """`written` is a cell as a report prints it, or as many of its words as tell it from the others."""
    words = set(written.replace(",", " ").split())
    everything = [
        StoredCell(part.runner, own.name, record.cell)
        for part in run.parts
        for own in part.suites
        for record in own.cells_and_points
        if runner in (None, part.runner) and suite in (None, own.name)
    ]
    matching = list(dict.fromkeys(each for each in everything if words <= set(str(each.cell).split())))
    matching = [each for each in matching if words == set(str(each.cell).split())] or matching
    if len(matching) == 1:
        return matching[0]
    listed = "".join(
        f"\n  {each.runner}, {each.suite}: {each.cell}" for each in (matching or everything)[:_LISTED]
    )
    if matching:
        advice = "give more of its parameters, --suite or --runner"
        raise InputError(f"{len(matching):,} cells match '{written}'; {advice}:{listed}")
    raise InputError(f"the run has no cell '{written}'; it has {len(everything):,}, such as:{listed}")


def profile(
    run: Run, stored: StoredCell, arm: Arm, command: Sequence[str], seconds: float, progress: Progress
) -> str:
    """Gives all that the profiler and the process printed."""
    if not shutil.which(command[0]):
        raise InputError(f"cannot run '{command[0]}': there is no such program")
    with reopen(run, stored.runner, progress) as reopened:
        is_a_tool = reopened.suite(stored.suite).one_shot  # which repeats the cell by itself
        profiler = Profiler(command, 0 if is_a_tool else seconds, reopened.logs / "profiler.log")
        adapter = reopened.adapter(stored.suite)
        if not is_a_tool:  # base makes the inputs, as in a run
            adapter.execute(BASE, [stored.cell], Profiler((), 0, reopened.logs / "inputs.log"))
        progress.say(f"Profiling {stored.cell} on {arm}")
        adapter.execute(arm, [stored.cell], profiler)
        printed = profiler.log.read_text(encoding="utf-8", errors="replace") if profiler.log.exists() else ""
    if profiler.fault:
        raise CannotMeasure(f"{arm} did not run {stored.cell}", printed[-4000:], detail=profiler.fault.detail)
    return printed
