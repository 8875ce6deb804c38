"""Proves that an arm's process loaded that arm's libraries, not another's or the system's."""

import contextlib
import re
from collections.abc import Iterable
from pathlib import Path

import psutil

from ..build.arms import BuiltArm
from ..errors import CannotMeasure
from ..record import Process

_LIBRARY = re.compile(r"(lib.+?)\.(so(\.[\d.]+)?|dylib)")
# A tree may bundle these without being about them.
_RUNTIME = re.compile(r"lib(c|m|dl|rt|pthread|util|stdc\+\+|c\+\+|gcc_s|gomp|z|cuda|python.*)")


class LibraryGuard:
    def __init__(self, arm: BuiltArm, all_arms: Iterable[BuiltArm], always_own: str = "") -> None:
        """`always_own` starts the name of each library that must come from the arm, even if it has none."""
        self._arm = arm
        self._always_own = always_own
        # Innermost first, since one arm's tree may lie inside another's.
        self._roots = sorted({other.root for other in all_arms}, key=lambda root: -len(root.parts))
        names = {_library_name(path) for path in arm.root.rglob("lib*")}
        self._own_names = {name for name in names if name and not _RUNTIME.fullmatch(name)}

    def verify(self, pid: int, process: Process) -> None:
        """Adds the arm's own files that are loaded to the record. Raises if another stands in for one."""
        own = set(process.libraries)
        for path in sorted(_mapped_files(pid)):
            root = next(filter(path.is_relative_to, self._roots), None)
            if root == self._arm.root:
                own.add(path.relative_to(self._arm.root).as_posix())
            elif root or self._should_be_own(_library_name(path)):
                raise CannotMeasure(
                    f"{self._arm.name} loaded {path}, which is not from its own tree {self._arm.root}",
                    advice="A build that was moved or copied keeps its old RUNPATH; "
                    "check LD_LIBRARY_PATH too",
                )
        process.libraries = sorted(own)

    def _should_be_own(self, name: str) -> bool:
        if self._always_own and name.startswith(self._always_own):
            return True
        return name in self._own_names


def runs_python(pid: int) -> bool:
    with contextlib.suppress(psutil.Error):
        parent = psutil.Process(pid)
        programs = [Path(process.exe()).name for process in [parent, *parent.children(recursive=True)]]
        return any(name.startswith("python") for name in programs)
    return False


def _mapped_files(pid: int) -> set[Path]:
    """The files of a process and its descendants, since a sandbox or a script may stand in front."""
    found: set[Path] = set()
    with contextlib.suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in [parent, *parent.children(recursive=True)]:
            with contextlib.suppress(psutil.Error, AttributeError):  # macOS has no such call
                if process.name() != "bwrap":  # it uses the system's libraries on purpose
                    found.update(Path(mapping.path) for mapping in process.memory_maps())
    return {path for path in found if path.is_absolute()}


def _library_name(path: Path) -> str:
    match = _LIBRARY.fullmatch(path.name)
    return match[1] if match else ""
