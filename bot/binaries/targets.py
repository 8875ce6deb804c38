"""Finds which AMD targets a build was compiled for."""

import contextlib
from pathlib import Path

from ..gpu_targets import amd_targets_in
from .binary import opened
from .trees import linked_files


def built_targets(folder: Path) -> set[str]:
    """The targets of the GPU code inside a build's libraries and programs.

    Empty if there is none, or if some is SPIR-V, which is compiled for whatever card loads it.
    """
    names: set[str] = set()
    for path in linked_files(folder):
        # The comparison of the two builds names a file that cannot be read.
        with contextlib.suppress(Exception), opened(path) as binary:
            names.update(binary.bundle_targets())
    if any("spirv" in name for name in names):
        return set()
    return {target for name in names for target in amd_targets_in(name)}
