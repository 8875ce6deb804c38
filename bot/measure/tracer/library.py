"""Compiles the tracer."""

import sys
from pathlib import Path

from ...build.arms import Builder
from ...build.compiled import compile_own_program
from ...errors import CannotMeasure
from ...resources import kernels_folder

_LIBRARY = "libkerneldelta-tracer.so"
# symbols.c needs the optimiser, for a call that must be a jump.
_OPTIONS = ("-O2", "-shared", "-fPIC", "-fvisibility=hidden", "-Wl,-Bsymbolic", "-pthread")


def compile_tracer(builder: Builder, scratch: Path) -> Path:
    if sys.platform != "linux":
        raise CannotMeasure("tracing needs Linux")
    folder = kernels_folder() / "trace"
    argv = ["cc", *_OPTIONS, *map(str, sorted(folder.glob("*.c"))), "-ldl"]
    return compile_own_program(argv, folder, _LIBRARY, builder, scratch)
