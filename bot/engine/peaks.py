"""Measures the best that the device can do, so that a cell's rates can be held against it."""

import contextlib
import re
from collections.abc import Mapping, Sequence

from ..build.compiled import compile_own_program
from ..config.settings import Runner
from ..errors import MeasuringError
from ..hardware import host
from ..measure.adapter import SuiteContext
from ..process import child
from ..record import Part
from ..record.traces import Peaks
from ..resources import kernels_folder
from .launches import SuiteLauncher

_COMPILERS = {
    "CPU": ["c++", "-march=native"],
    "CUDA": ["nvcc", "-arch=native", "-x", "cu"],
    "HIP": ["hipcc", "--offload-arch=native", "-x", "hip"],
}
_TIMEOUT = 60


def has_rates(parts: Mapping[str, Part]) -> bool:
    """Whether some probe has said how much work a cell does."""
    return any(record.work for part in parts.values() for suite in part.suites for record in suite.cells)


def measure_peaks(
    runner: Runner, context: SuiteContext, launchers: Sequence[SuiteLauncher], parts: Mapping[str, Part]
) -> None:
    """A failure costs only the peaks."""
    if not has_rates(parts) or context.budget.spent:
        return
    peaks = Peaks()
    with contextlib.suppress(MeasuringError, OSError, ValueError):
        peaks = _plain_peaks(runner, context)
    with contextlib.suppress(MeasuringError):
        peaks.flops_per_s = max(peaks.flops_per_s, _with_matrix_units(launchers))
    for part in parts.values():
        part.peaks = peaks if peaks != Peaks() else None


def backend_of(runner: Runner) -> str:
    if runner.is_cpu:
        return "CPU"
    return host.backend_for(runner.arch or host.architectures()[0])


def _plain_peaks(runner: Runner, context: SuiteContext) -> Peaks:
    if backend_of(runner) not in _COMPILERS:
        return Peaks()
    folder = kernels_folder() / "peaks"
    argv = [*_COMPILERS[backend_of(runner)], "-O2", "-std=c++17", str(folder / "peaks.cpp")]
    program = compile_own_program(argv, folder, "peaks", context.builder, context.scratch)
    index = re.sub(r"\D", "", runner.device) or "0"
    variables = context.builder.recipes[context.baseline.name].env
    result = child.capture(child.Command([str(program), index], context.scratch, variables), _TIMEOUT)
    flops_per_s, bytes_per_s, cache_bytes = map(float, result.stdout.split())
    return Peaks(flops_per_s, bytes_per_s, cache_bytes) if result.code == 0 else Peaks()


def _with_matrix_units(launchers: Sequence[SuiteLauncher]) -> float:
    """Times base on a cell that an adapter knows to reach the peak."""
    for launcher in launchers:
        if launcher.survey and launcher.survey.peak_cell:
            with contextlib.closing(launcher.adapter) as adapter:
                seen = next(adapter.launch([], [], [launcher.survey.peak_cell]))
            samples = seen.launch.base.samples
            return seen.work.base.flops / min(samples) * 1e6 if seen.work and samples else 0
    return 0
