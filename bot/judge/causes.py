"""Groups the cells that moved by what their traces show. It explains a verdict, and never sets one."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ..binaries.names import family_of
from ..record import Cell
from ..record.traces import KernelLaunch
from .results import MOVED, CellResult, CellVerdict, RunnerResult

_MOST_INSTANCES = 3  # of one family that get a cause each; more of them make one


@dataclass(frozen=True, slots=True)
class Cause:
    """What some cells that moved the same way have in common."""

    kind: Literal[
        "other kernels", "changed kernel", "other launch", "host code", "hidden", "same code", "untraced"
    ]
    verdict: CellVerdict
    cells: list[Cell]
    base: KernelLaunch | None = None
    head: KernelLaunch | None = None
    functions: tuple[str, ...] = ()
    of_several_instances: bool = False  # so the names stand for their families


def find_causes(runner: RunnerResult, same_settings: bool) -> list[Cause]:
    """Gives the losses first, and among them the largest."""
    tracings = [part.tracing for part in runner.parts if part.tracing]
    moved = [result for result in runner.unmuted_cells if result.change.verdict in MOVED]
    if not tracings or not moved:
        return []
    architectures = {arch for tracing in tracings for arch in tracing.architectures}
    changed = (
        {each.name for each in runner.code.kernels if each.arch in architectures} if runner.code else set()
    )
    is_hidden = not same_settings or any(tracing.hidden_changes or tracing.never_left for tracing in tracings)
    on_gpu = bool(architectures) or runner.code is None
    quiet = [result for result in runner.unmuted_cells if result.change.verdict not in MOVED]
    quiet_entries = Counter(name for result in quiet for name in result.functions or ())

    moved.sort(key=lambda result: (result.change.verdict != "slower", -abs(result.change.faster_pct or 0)))
    causes = []
    for result in moved:
        cause = _in_kernels(result, changed) or _in_host_code(result, quiet_entries)
        knows_host_code = result.functions is not None or runner.code is None  # then both arms are one build
        knows_kernels = not on_gpu or bool(result.trace and result.trace.base and result.trace.head)
        if not cause and knows_host_code and knows_kernels:
            cause = Cause("hidden" if is_hidden else "same code", result.change.verdict, [result.cell])
        causes.append(cause or Cause("untraced", result.change.verdict, [result.cell]))
    return _grouped(causes)


def _in_kernels(result: CellResult, changed: Collection[str]) -> Cause | None:
    if not (result.trace and result.trace.base and result.trace.head):
        return None
    base, head = result.trace.base, result.trace.head
    verdict, cells = result.change.verdict, [result.cell]
    gone = next((kernel for kernel in base if kernel.name not in {other.name for other in head}), None)
    new = next((kernel for kernel in head if kernel.name not in {other.name for other in base}), None)
    if gone or new:
        return Cause("other kernels", verdict, cells, gone, new)
    for kernel in head:
        if kernel.name in changed:
            return Cause("changed kernel", verdict, cells, head=kernel)
    for kernel in head:
        if kernel.layout not in {other.layout for other in base}:
            before = next(other for other in base if other.name == kernel.name)
            return Cause("other launch", verdict, cells, before, kernel)
    return None


def _in_host_code(result: CellResult, quiet_entries: Counter[str]) -> Cause | None:
    """Names the functions that the fewest cells enter without moving."""
    if not result.functions:
        return None
    fewest = min(quiet_entries[name] for name in result.functions)
    likeliest = tuple(name for name in result.functions if quiet_entries[name] == fewest)
    return Cause("host code", result.change.verdict, [result.cell], functions=likeliest)


def _grouped(causes: Sequence[Cause]) -> list[Cause]:
    families: dict[Hashable, dict[Hashable, list[Cause]]] = defaultdict(lambda: defaultdict(list))
    for cause in causes:
        names = (*(kernel.name if kernel else "" for kernel in (cause.base, cause.head)), *cause.functions)
        families[cause.kind, cause.verdict, *map(family_of, names)][names].append(cause)
    grouped = []
    for instances in families.values():
        groups = list(instances.values())
        is_too_many = len(groups) > _MOST_INSTANCES
        if is_too_many:
            groups = [[cause for group in groups for cause in group]]
        for group in groups:
            cells = [cell for cause in group for cell in cause.cells]
            grouped.append(replace(group[0], cells=cells, of_several_instances=is_too_many))
    return grouped
