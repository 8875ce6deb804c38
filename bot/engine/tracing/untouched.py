"""Marks the cells that a change leaves alone, which are then only screened. A cell in doubt is not one."""

from collections.abc import Collection
from pathlib import PurePosixPath

from ...build.incremental import COMPILED
from ...build.sources import BASE
from ...measure.tracer.footprints import Footprint, footprint_of
from ...record import Cell, CellRecord, Scope
from ...record.traces import CellTrace
from ..building import Builds
from ..launches import SuiteLauncher
from ..workspace import Workspace
from .book import TraceBook

_NOT_READ_BY_A_PROBE = (*COMPILED, ".md", ".cmake")


def mark_untouched(
    workspace: Workspace,
    book: TraceBook,
    launcher: SuiteLauncher,
    candidate: str,
    is_the_same_code: bool = False,
) -> None:
    """The book must have written its traces. The same machine code needs none."""
    if not _differs_only_in_traced_code(workspace, book, launcher, candidate):
        return
    changed = book.changed[candidate]
    changed_kernels = changed.families(book.architectures(candidate))

    def runs_no_changed_code(record: CellRecord) -> bool:
        reach = book.reach(launcher.suite.name, candidate, record.cell)
        if not (reach and record.trace) or record.trace.functions != [] or reach.set_up_by_changed_code:
            return False
        # Some of ggml's cells only copy memory. The same probe launches kernels that the tracer does see.
        only_copies = launcher.is_self_contained and record.trace.base == record.trace.head == []
        return not changed.code.architectures or only_copies or _launches_alike(record.trace, changed_kernels)

    for record in launcher.schedules[candidate].record.cells_and_points:
        if record.timed and not any(map(record.cell.matches, workspace.job.plan.controls)):
            record.untouched = is_the_same_code or runs_no_changed_code(record)


def cells_out_of_reach(
    workspace: Workspace, book: TraceBook, launcher: SuiteLauncher, candidate: str
) -> list[Cell]:
    """Gives the cells that ran none of the candidate's changes on base, and so cannot on the candidate."""
    if not _differs_only_in_traced_code(workspace, book, launcher, candidate):
        return []
    replaced = footprint_of(book.changed[candidate].places.replaced)
    cells = []
    for record in launcher.schedules[candidate].record.cells_and_points:
        reach = book.reach(launcher.suite.name, BASE, record.cell)
        if reach and reach.footprint and reach.footprint.isdisjoint(replaced):
            cells.append(record.cell)
    return cells


def replaced_code(workspace: Workspace, builds: Builds) -> dict[str, Footprint]:
    """Gives base's code that each candidate changes, for those that differ in nothing else."""
    replaced = {}
    for name, (code, places) in builds.inspections.items():
        is_all_placed = bool(code.binaries) and not (code.unread or places.unplaced)
        if is_all_placed and _may_leave_cases_out(workspace, name):
            replaced[name] = footprint_of(places.replaced)
    return replaced


def candidates_with_the_same_code(workspace: Workspace, builds: Builds) -> list[str]:
    """Gives those whose every binary was read, and has base's own code and constants."""
    alike = [name for name, (code, _) in builds.inspections.items() if code.is_the_same_code]
    return [name for name in alike if _may_leave_cases_out(workspace, name)]


def _may_leave_cases_out(workspace: Workspace, candidate: str) -> bool:
    if not (workspace.job.settings.trace and workspace.job.shards == 1 and candidate in workspace.runs):
        return False
    return _may_screen(workspace, candidate) and _holds_only_sources(workspace.runs[candidate].scope)


def _may_screen(workspace: Workspace, candidate: str) -> bool:
    job = workspace.job
    wants_all = job.request.full or job.request.nightly or job.only is not None
    return not wants_all and workspace.variables_in_effect(candidate) == workspace.variables_in_effect(BASE)


def _differs_only_in_traced_code(
    workspace: Workspace, book: TraceBook, launcher: SuiteLauncher, candidate: str
) -> bool:
    if not _may_screen(workspace, candidate):
        return False
    if book.changed[candidate].has_hidden_changes or book.never_left(candidate):
        return False
    return launcher.is_self_contained or _holds_only_sources(workspace.runs[candidate].scope)


def _holds_only_sources(scope: Scope | None) -> bool:
    """A probe may read any other file as it runs."""
    if scope is None or scope.count != len(scope.files):
        return False
    paths = [PurePosixPath(file.path) for file in scope.files]
    return all(path.suffix in _NOT_READ_BY_A_PROBE or path.name == "CMakeLists.txt" for path in paths)


def _launches_alike(trace: CellTrace, changed_kernels: Collection[str]) -> bool:
    if not (trace.base and trace.head) or any(kernel.name in changed_kernels for kernel in trace.head):
        return False
    return {kernel.layout for kernel in trace.base} == {kernel.layout for kernel in trace.head}
