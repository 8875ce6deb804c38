"""Where a search may look: among a chosen suite's spare cells, and in the suites that are not due."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ...config.suites import AnySuite
from ...errors import InputError, MeasuringError
from ...measure.adapter import Spare, SuiteContext
from ...measure.kinds import adapter_makers
from ...record import Cell, Part
from ..launches import SuiteLauncher
from ..plan import ERROR_BUDGET
from ..selection import empty_record
from ..suites import why_muted
from ..workspace import Workspace, suite_variables
from .search import Ground

FOUND_ERROR_BUDGET = ERROR_BUDGET / 10  # for all the cells that are found; identical code has none


def ground_of(launcher: SuiteLauncher, candidate: str, is_sharded: bool) -> Ground:
    """The adapter's spare cells, and the values between a sweep's points."""
    assert launcher.survey
    record = launcher.schedules[candidate].record
    taken = {each.cell for each in record.cells_and_points if each.timed}
    if is_sharded:
        taken |= set(launcher.survey.cells) - {each.cell for each in record.cells}
    spares = list(launcher.survey.spares)
    for sweep in () if is_sharded else record.sweeps:
        spares += [Spare(sweep.cell_at(value)) for value in range(sweep.first, sweep.last + 1)]
    free = [spare for spare in spares if taken.isdisjoint([spare.cell, *spare.forms])]
    return Ground(launcher.suite.name, launcher.adapter, _unmuted(free, launcher.suite))


def reserve_grounds(workspace: Workspace, context: SuiteContext, candidate: str) -> Iterator[Ground]:
    """A suite that does not work here is passed over, since nobody has asked for it."""
    job = workspace.job
    for suite in job.reserve:
        if not set(suite.steps) <= set(workspace.recipes[candidate].written):
            continue
        try:
            own = replace(context, env=suite_variables(job, suite, workspace.sources.spec))
            with contextlib.closing(adapter_makers([suite])[suite.name](own)) as adapter:
                survey = adapter.survey([candidate])
        except (InputError, MeasuringError):
            continue
        yield Ground(suite.name, adapter, _unmuted(survey.spares or list(map(Spare, survey.cells)), suite))


def reserve_launcher(workspace: Workspace, ground: Ground, parts: Mapping[str, Part]) -> SuiteLauncher:
    """Adds a suite of the reserve to the run, with no cells yet."""
    job = workspace.job
    suite = next(suite for suite in job.reserve if suite.name == ground.suite)
    no_cells: dict[str, list[Cell]] = {suite.name: []}
    job = replace(job, error_budgets={suite.name: FOUND_ERROR_BUDGET}, only=no_cells, shards=1)
    for part in parts.values():
        part.suites.append(empty_record(job, suite))
    launcher = SuiteLauncher(job, suite, ground.adapter, parts)
    launcher.find_cells()
    return launcher


def _unmuted(spares: Sequence[Spare], suite: AnySuite) -> list[Spare]:
    return [spare for spare in spares if not why_muted(suite, spare.cell)]
