"""Finds the binaries of two builds, and pairs them."""

import mmap
import os
import re
from collections.abc import Iterator
from itertools import filterfalse
from pathlib import Path

from ..record import Pair
from . import bundles
from .binary import GPU_SECTION, opened
from .elf import MAGIC

MAX_FILES = 500_000
_OBJECTS = (".o", ".obj")
_ARCHIVE = ".a"
_BINARIES = (".so", ".co", ".hsaco", ".hipfb", ".cubin", ".fatbin", ".spv", ".dll", ".exe", ".dylib")
_RELOCATABLE = b"\x01\x00"
# Not the project's: hidden folders, installed packages, and CMake's trials of the compiler.
_FOREIGN_FOLDER = re.compile(
    r"(^|/)(\.(?!libs$)[^/]*|node_modules|site-packages|CMakeFiles/(\d[^/]*|CMake\w+))$"
)
_LIBRARY_VERSION = re.compile(r"(?<=\.so)(\.\d+)+$")


class TooManyFiles(Exception):
    pass


def pair_files(base: Path, head: Path) -> dict[str, Pair[Path | None]]:
    """Objects and archives repeat what is linked, so they count only if nothing linked has such code."""
    if not (base.is_dir() and head.is_dir()):
        return {head.name: Pair(base, head)}
    (base_linked, base_objects), (head_linked, head_objects) = _find(base), _find(head)
    sides = [base_linked, head_linked]
    if not base_linked and not head_linked:
        sides = [
            {name: path for name, path in objects.items() if path.suffix != _ARCHIVE or _has_gpu_code(path)}
            for objects in (base_objects, head_objects)
        ]
    elif not any(_has_gpu_code(path) for side in sides for path in side.values()):
        for side, objects in zip(sides, (base_objects, head_objects), strict=True):
            side.update({name: path for name, path in objects.items() if _has_gpu_code(path)})
    return {name: Pair(sides[0].get(name), sides[1].get(name)) for name in sorted(sides[0] | sides[1])}


def linked_files(root: Path) -> list[Path]:
    """The libraries, programs and code objects under a folder; none if it cannot be walked."""
    try:
        return list(_find(root)[0].values())
    except (TooManyFiles, OSError):
        return []


def stray_links(base: Path, head: Path) -> list[str]:
    """Links to a folder or a library outside, which lead the two sides to different places."""
    targets: list[dict[str, Path]] = [{}, {}]
    for found, root in zip(targets, (base, head), strict=True):
        for path in filter(Path.is_symlink, _files(root) if root.is_dir() else ()):
            target = Path(os.path.realpath(path))
            may_hold_code = target.is_dir() or _LIBRARY_VERSION.sub("", path.name).endswith(_BINARIES)
            if may_hold_code and not target.is_relative_to(root.resolve()):
                found[path.relative_to(root).as_posix()] = target
    return sorted({name for name, _ in targets[0].items() ^ targets[1].items()})


def _find(root: Path) -> tuple[dict[str, Path], dict[str, Path]]:
    linked: dict[str, Path] = {}
    objects: dict[str, Path] = {}
    for count, path in enumerate(filterfalse(Path.is_symlink, _files(root))):
        if count >= MAX_FILES:
            raise TooManyFiles(f"a folder of more than {MAX_FILES:,} files")
        try:
            with path.open("rb") as file:
                start = file.read(32)
        except OSError:
            start = b""
        full_name = path.relative_to(root).as_posix()
        name = _LIBRARY_VERSION.sub("", full_name)
        if name.endswith((*_OBJECTS, _ARCHIVE)) or (start.startswith(MAGIC) and start[16:18] == _RELOCATABLE):
            objects[name] = path
        elif name.endswith(_BINARIES) or start.startswith((MAGIC, bundles.PLAIN, bundles.COMPRESSED)):
            linked[full_name if name in linked else name] = path
    return linked, objects


def _files(root: Path) -> Iterator[Path]:
    """Regular files and links. No link is followed: what lies outside is not the build's."""
    folders = [root]
    while folders:
        with os.scandir(folders.pop()) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
        for entry in entries:
            path = Path(entry.path)
            if entry.is_file(follow_symlinks=False) or (entry.is_symlink() and not _is_foreign(path)):
                yield path
            elif entry.is_dir(follow_symlinks=False) and not _is_foreign(path):
                folders.append(path)


def _is_foreign(path: Path) -> bool:
    return bool(_FOREIGN_FOLDER.search(path.as_posix()))


def _has_gpu_code(path: Path) -> bool:
    try:
        if path.suffix == _ARCHIVE:
            with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                return content.find(GPU_SECTION.encode()) >= 0
        with opened(path) as binary:
            return not binary.host or any(section.name == GPU_SECTION for section in binary.host.sections)
    except Exception:  # if it is compared, the fault is named then
        return False
