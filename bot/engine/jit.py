"""Inspects the kernels that exist only once their cells have run."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ..binaries.jit import JitKernels, add_jit_kernels
from ..binaries.programs import Programs
from ..build.sources import BASE
from ..record import CodeChanges, Pair, Part
from .launches import SuiteLauncher


def inspect_jit_kernels(
    launchers: Sequence[SuiteLauncher], parts: Mapping[str, Part], programs: Programs
) -> None:
    """Call it after the last trace is written."""
    of_base = _kernels_of(BASE, launchers)
    for candidate, part in parts.items():
        arms = Pair(of_base, _kernels_of(candidate, launchers))
        if not any(files for cell, files in arms.head.items() if cell in of_base):
            continue
        part.code = part.code or CodeChanges()
        known = {arch.name for arch in part.code.architectures}
        resources = add_jit_kernels(part.code, arms, programs)
        traces = [record.trace for suite in part.suites for record in suite.cells_and_points if record.trace]
        launched = {kernel.name for trace in traces for kernel in trace.head or ()}
        if part.tracing and launched & resources.keys():
            part.tracing.architectures += [
                arch.name for arch in part.code.architectures if arch.name not in known
            ]
            part.tracing.resources |= {name: resources[name] for name in launched & resources.keys()}


def _kernels_of(arm: str, launchers: Sequence[SuiteLauncher]) -> JitKernels:
    found: dict[str, Sequence[Path]] = {}
    for launcher in launchers:
        if launcher.survey and launcher.survey.jit_kernels:
            found |= launcher.survey.jit_kernels(arm)
    if any(found):  # some probe has named its cells
        found.pop("", None)
    return found
