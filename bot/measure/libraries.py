"""Proves that an arm's process loaded that arm's libraries, not the other's or the system's."""

import contextlib
import re
from collections.abc import Iterable
from pathlib import Path

import psutil

from ..build.arms import BuiltArm
from ..errors import CannotMeasure

_LIBRARY = re.compile(r"(lib.+?)\.(so(\.[\d.]+)?|dylib)")
# A tree may bundle these without being about them.
_RUNTIME = re.compile(r"lib(c|m|dl|rt|pthread|util|stdc\+\+|c\+\+|gcc_s|gomp|z|cuda|python.*)")


def mapped_files(pid: int) -> set[Path]:
    """Of the process and its descendants, since a sandbox or a script may stand in front."""
    found: set[Path] = set()
    with contextlib.suppress(psutil.Error):
        for process in [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]:
            with contextlib.suppress(psutil.Error, AttributeError):  # macOS has no such call
                if process.name() != "bwrap":  # it uses the system's libraries on purpose
                    found.update(Path(each.path) for each in process.memory_maps())
    return {path for path in found if path.is_absolute()}


class LibraryGuard:
    def __init__(self, arm: BuiltArm, other: BuiltArm, always_own: str = "") -> None:
        """`always_own` starts the name of each library that must come from the arm, even if it has none."""
        self._arm, self._other, self._always_own = arm, other, always_own
        names = {_library_name(path) for path in arm.root.rglob("lib*")}
        self._own_names = {name for name in names if name and not _RUNTIME.fullmatch(name)}

    def verify(self, loaded: Iterable[Path]) -> list[str]:
        """The arm's own files among those loaded. Raises if one of them stands in for its own."""
        own = []
        for path in sorted(loaded):
            if self._is_under(path, self._arm, self._other):
                own.append(path.relative_to(self._arm.root).as_posix())
            elif self._is_under(path, self._other, self._arm) or self._should_be_own(_library_name(path)):
                raise CannotMeasure(
                    f"{self._arm.name} loaded {path}, which is not from its own tree {self._arm.root}. "
                    "A build that was moved or copied keeps its old RUNPATH; check LD_LIBRARY_PATH too"
                )
        return own

    def _should_be_own(self, name: str) -> bool:
        return name in self._own_names or bool(self._always_own and name.startswith(self._always_own))

    @staticmethod
    def _is_under(path: Path, arm: BuiltArm, other: BuiltArm) -> bool:
        nested = other.root != arm.root and other.root.is_relative_to(arm.root)
        return path.is_relative_to(arm.root) and not (nested and path.is_relative_to(other.root))


def _library_name(path: Path) -> str:
    match = _LIBRARY.fullmatch(path.name)
    return match[1] if match else ""
