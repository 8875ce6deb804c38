"""Finds which AMD targets a build was compiled for."""

import contextlib
from pathlib import Path

from ..gpu_targets import amd_targets_in
from .binary import opened
from .trees import linked_files


def built_targets(folder: Path) -> set[str]:
    """Returns the targets of the GPU code inside a build's libraries and programs.

    Empty if there is none, or if some is SPIR-V, which is compiled for whatever card loads it.
    """
    names: set[str] = set()
    for path in linked_files(folder):
        # A file that cannot be read is reported when the two builds are compared.
        with contextlib.suppress(Exception), opened(path) as binary:
            names.update(binary.bundle_targets())
    if any("spirv" in name for name in names):
        return set()
    targets: set[str] = set()
    for name in names:
        targets.update(amd_targets_in(name))
    return targets
