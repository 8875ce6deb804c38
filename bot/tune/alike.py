"""Finds the candidates that have another's machine code and settings, and so need not be measured."""

import filecmp
import re
from collections.abc import Mapping
from pathlib import Path

from ..binaries.compare import compare_builds
from ..binaries.trees import linked_files
from ..build.cache import files_in
from ..build.incremental import COMPILED
from ..engine.building import Builds
from ..engine.workspace import Workspace

_ONLY_FOR_BUILDING = re.compile(
    r"(^|/)(\.git|CMakeFiles|__pycache__)/"
    r"|(^|/)(\.ninja_\w+|CMakeCache\.txt|Makefile|compile_commands\.json|DartConfiguration\.tcl)$"
    r"|\.(o|obj|d|a|cmake|ninja|pc)$"
)
_COMPILES_AS_IT_RUNS = rb"(nvrtc|hiprtc)CompileProgram"
_INCLUDE = re.compile(rb"^[ \t]*#[ \t]*(include|line|\d).*", re.MULTILINE)


def find_alike(workspace: Workspace, builds: Builds) -> dict[str, str]:
    """Gives for each such candidate the earlier one that stands for it."""
    roots = {candidate.name: candidate.root for candidate in builds.candidates}
    alike: dict[str, str] = {}
    distinct: list[str] = []
    for name in roots:
        for earlier in distinct:
            if _are_alike(workspace, builds, roots, earlier, name):
                alike[name] = earlier
                break
        else:
            distinct.append(name)
    return alike


def _are_alike(workspace: Workspace, builds: Builds, roots: Mapping[str, Path], one: str, other: str) -> bool:
    if workspace.variables_in_effect(one) != workspace.variables_in_effect(other):
        return False
    # Equal code differs from base's in the same way, which spares most comparisons.
    if workspace.parts[one].code != workspace.parts[other].code:
        return False
    first, second = roots[one], roots[other]
    names = _other_files(first)
    if names != _other_files(second) or filecmp.cmpfiles(first, second, names, shallow=False)[0] != names:
        return False
    if not (linked_files(first) or linked_files(second)):
        return not any(path.suffix in COMPILED for path in files_in(first))  # the probe may compile those
    is_the_same_code = compare_builds(first, second, builds.builder.sandbox).is_the_same_code
    return is_the_same_code and not _may_read_differing_sources(first, second)


def _may_read_differing_sources(first: Path, second: Path) -> bool:
    """Whether the code compiles as it runs, or names a differing source other than to include it."""
    sources = [path for path in files_in(first) if path.suffix in (*COMPILED, ".py") and path.is_file()]
    names = [path.relative_to(first).as_posix() for path in sources]
    _, differing, lacking = filecmp.cmpfiles(first, second, names, shallow=False)
    if not (differing or lacking):
        return False
    quoted = [re.escape(Path(name).name).encode() + b"[\"']" for name in (*differing, *lacking)]
    sign = re.compile(b"|".join([_COMPILES_AS_IT_RUNS, *quoted]))
    return any(sign.search(_INCLUDE.sub(b"", path.read_bytes())) for path in sources)


def _other_files(root: Path) -> list[str]:
    """Gives what a probe could read, apart from its binaries."""
    binaries = {path.resolve() for path in linked_files(root)}
    paths = [
        path for path in files_in(root) if path.suffix not in COMPILED and path.resolve() not in binaries
    ]
    names = [path.relative_to(root).as_posix() for path in paths]
    return sorted(name for name in names if not _ONLY_FOR_BUILDING.search(name))
