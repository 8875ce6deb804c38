"""Decides whether a working tree's edits may be built on top of its last build.

A build system misses what its rules do not list, so only edits to compiled code qualify.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from .cache import files_in
from .git import SUBMODULE_MODE, GitError, attempt, git

_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".cu", ".hip", ".m", ".mm")
_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc", ".inl", ".ipp", ".tpp")
COMPILED = (*_SOURCES, *_HEADERS)
_SHADERS = (".comp", ".glsl", ".cl", ".metal", ".wgsl")
_OBJECTS = (".o", ".obj")
_PLAIN_FILE_MODES = ("100644", "100755")
# The config, and what `--out` leaves in a working tree. No build reads them.
OUR_OWN = re.compile(
    r"(.*/)?(kerneldelta\.toml|(earlier-)?(run|tune)\.json|report\.md|tune\.patch|logs/[^/]+\.log|charts/[^/]+\.(svg|png))"
)


@dataclass(frozen=True)
class Increment:
    """Edits that the build should notice, and the time of each object file before it ran."""

    checkout: Path
    edited: list[PurePosixPath]
    objects: dict[Path, int]

    def was_compiled(self) -> bool:
        """Whether the build rewrote an object file, and that of each edited source which has one."""
        now = _object_times(self.checkout)
        rewritten = {path for path, time in now.items() if self.objects.get(path) != time}
        for source in self.edited:
            own = _objects_of(source, now)
            if own and rewritten.isdisjoint(own):
                return False
        return bool(rewritten) or not self.edited


def is_cmake(steps: Sequence[Sequence[str]]) -> bool:
    """Whether CMake writes every rule of the build. It finds out which headers each source includes."""
    programs = {Path(argv[0]).stem for argv in steps}
    return "cmake" in programs and programs <= {"cmake", "ninja"}


def plan_increment(checkout: Path, built: str, steps: Sequence[Sequence[str]]) -> Increment | None:
    """The edits since the commit `built`; None if they need a clean build."""
    edited = _edited_files(checkout, built, "HEAD", PurePosixPath())
    if edited is None:
        return None
    objects = _object_times(checkout)
    for path in edited:
        if is_cmake(steps):
            tracked = path.suffix in COMPILED or _is_listed_shader(checkout, path)
        else:
            tracked = bool(_objects_of(path, objects)) and not _is_included(checkout, path)
        if not tracked:
            return None
    return Increment(checkout, edited, objects)


def _edited_files(checkout: Path, old: str, new: str, within: PurePosixPath) -> list[PurePosixPath] | None:
    """The files whose content differs, in submodules too; None if one came, went or changed its kind."""
    try:
        fields = git(checkout / within, "diff-tree", "-r", "-z", "--no-renames", old, new).split("\0")
    except GitError:
        return None
    edited = []
    for change, name in zip(fields[::2], fields[1::2], strict=False):
        old_mode, new_mode, old_hash, new_hash, _status = change.removeprefix(":").split()
        if OUR_OWN.fullmatch(name):
            continue
        if old_mode == new_mode == SUBMODULE_MODE:
            inner = _edited_files(checkout, old_hash, new_hash, within / name)
            if inner is None:
                return None
            edited += inner
        elif old_mode == new_mode and new_mode in _PLAIN_FILE_MODES:
            edited.append(within / name)
        else:
            return None
    return edited


def _object_times(checkout: Path) -> dict[Path, int]:
    return {path: path.lstat().st_mtime_ns for path in files_in(checkout) if path.suffix in _OBJECTS}


def _objects_of(source: PurePosixPath, objects: dict[Path, int]) -> list[Path]:
    """The object files that are named after a source: tile.o or tile.cpp.o for tile.cpp."""
    if source.suffix not in _SOURCES:
        return []
    return [path for path in objects if path.stem in (source.stem, source.name)]


def _is_included(checkout: Path, source: PurePosixPath) -> bool:
    """Whether some file includes this source, which hand-written rules seldom know."""
    search = ("grep", "--recurse-submodules", "--fixed-strings", "--quiet")
    return attempt(checkout, *search, "-e", "include", "--and", "-e", source.name) is not None


def _is_listed_shader(checkout: Path, path: PurePosixPath) -> bool:
    """Whether Ninja has the shader as an input. Its rule is the project's own, and may leave it out."""
    if path.suffix not in _SHADERS:
        return False
    as_input = re.compile(rf"^build .*/{re.escape(str(path))}( |$)", re.MULTILINE)
    rule_files = checkout.glob("*/build.ninja")
    return any(as_input.search(file.read_text(encoding="utf-8", errors="replace")) for file in rule_files)
