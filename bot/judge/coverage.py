"""Joins the traces to the code that changed: which of it did the timed cells run?"""

from collections.abc import Iterator, Sequence

from ..binaries.names import family_of
from ..record import WORKING, CellRecord, Part
from ..record.traces import CellTrace, Tracing
from .results import Coverage

_NAMED = 3


def judge_coverage(parts: Sequence[Part]) -> Coverage | None:
    traced = [(part, part.tracing) for part in parts if part.tracing]
    cells = [(record, tracing) for part, tracing in traced for record in _timed_on_head(part)]
    tracings = [tracing for _, tracing in traced]
    families = _changed_kernels(parts, tracings)
    functions = dict.fromkeys(name for tracing in tracings for name in tracing.functions)
    if not cells or not (families or functions):
        return None

    launched: set[str] = set()
    entered: set[str] = set()
    sees_kernels = sees_functions = len(traced) == len(parts)
    for record, tracing in cells:
        trace = record.trace or CellTrace()
        launched.update(kernel.name for kernel in trace.head or ())
        entered.update(tracing.names_of(trace.functions or ()))
        if not record.from_sweep:  # those only come on top of the points around them
            sees_kernels &= trace.head is not None
            sees_functions &= trace.functions is not None

    kernels_run = launched & families.keys()
    families_run = {families[name] for name in kernels_run}
    never_left = {name for tracing in tracings for name in tracing.names_of(tracing.never_left)}
    unseen_families = [family for family in dict.fromkeys(families.values()) if family not in families_run]
    unseen_functions = [name for name in functions if name not in entered]
    families_not_run = unseen_families if sees_kernels else []
    functions_not_run = (
        [name for name in unseen_functions if name not in never_left] if sees_functions else []
    )
    is_partly_untraced = (families_not_run, functions_not_run) != (unseen_families, unseen_functions)
    in_python = {name for tracing in tracings for name in tracing.names_of(tracing.kernel_functions)}
    families_not_run = [*families_not_run, *(name for name in functions_not_run if name in in_python)]
    functions_not_run = [name for name in functions_not_run if name not in in_python]
    may_have_run = is_partly_untraced or any(tracing.hidden_changes for tracing in tracings)
    return Coverage(
        kernels=len(families),
        kernels_run=len(kernels_run),
        functions=len(functions),
        functions_run=len(functions) - len(unseen_functions),
        families_not_run=families_not_run,
        functions_not_run=functions_not_run,
        is_partly_untraced=is_partly_untraced,
        nothing_ran=not (kernels_run or entered or may_have_run),
        failure=next((tracing.failure for tracing in tracings if tracing.failure), ""),
    )


def unmeasured_code(coverage: Coverage | None) -> Iterator[str]:
    """Says which changed code stands in the way of a pass."""
    if coverage is None:
        return
    names = coverage.families_not_run
    if coverage.nothing_ran and not names:
        names = list(dict.fromkeys(map(family_of, coverage.functions_not_run)))
    if names:
        more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
        yield f"{', '.join(names[:_NAMED])}{more} changed and {'were' if names[1:] else 'was'} not measured"


def _changed_kernels(parts: Sequence[Part], tracings: Sequence[Tracing]) -> dict[str, str]:
    """Gives the family of each kernel that was changed or added for this card."""
    architectures = {arch for tracing in tracings for arch in tracing.architectures}
    kernels = [kernel for part in parts if part.code for kernel in part.code.kernels if kernel.head]
    return {each.name: each.family for each in kernels if each.arch in architectures or not architectures}


def _timed_on_head(part: Part) -> Iterator[CellRecord]:
    """A cell that was traced and then never timed, or is muted, covers nothing."""
    for suite in part.suites:
        for record in suite.cells_and_points:
            heads = (launch.head for launch in record.launches)
            if (
                record.timed
                and not record.muted
                and any(head.samples and head.outcome in WORKING for head in heads)
            ):
                yield record
