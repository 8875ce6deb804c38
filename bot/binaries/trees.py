"""Finds the binaries of two builds, and pairs them."""

import mmap
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..record import Pair
from . import bundles
from .binary import GPU_SECTIONS, opened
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


class _Binaries(NamedTuple):
    """The binaries under one folder, by their names within it."""

    linked: dict[str, Path]  # libraries, programs and code objects
    objects: dict[str, Path]  # object files and archives


def pair_files(base: Path, head: Path) -> dict[str, Pair[Path | None]]:
    """Returns base's and head's copy of each binary to compare, by name."""
    if not (base.is_dir() and head.is_dir()):
        return {head.name: Pair(base, head)}
    files = _files_to_compare(_find(base), _find(head))
    names = sorted(files.base | files.head)
    return {name: Pair(files.base.get(name), files.head.get(name)) for name in names}


def _files_to_compare(base: _Binaries, head: _Binaries) -> Pair[dict[str, Path]]:
    """Returns the linked files, and objects or archives only if nothing linked has their kind of code.

    Otherwise they would repeat what is linked.
    """
    linked = [*base.linked.values(), *head.linked.values()]
    if not linked:
        return Pair(_without_host_archives(base.objects), _without_host_archives(head.objects))
    if any(_has_gpu_code(path) for path in linked):
        return Pair(base.linked, head.linked)
    return Pair(base.linked | _with_gpu_code(base.objects), head.linked | _with_gpu_code(head.objects))


def _without_host_archives(files: dict[str, Path]) -> dict[str, Path]:
    return {name: path for name, path in files.items() if path.suffix != _ARCHIVE or _has_gpu_code(path)}


def _with_gpu_code(files: dict[str, Path]) -> dict[str, Path]:
    return {name: path for name, path in files.items() if _has_gpu_code(path)}


def linked_files(root: Path) -> list[Path]:
    """Returns the libraries, programs and code objects under a folder; none if it cannot be walked."""
    try:
        return list(_find(root).linked.values())
    except (TooManyFiles, OSError):
        return []


def holds_gpu_code(root: Path) -> bool:
    return any(files_with_gpu_code(root))


def files_with_gpu_code(root: Path) -> Iterator[Path]:
    return filter(_has_gpu_code, linked_files(root))


def stray_links(base: Path, head: Path) -> list[str]:
    """Returns the links to a folder or a library outside that lead the two sides to different places."""
    base_links = _outward_links(base)
    head_links = _outward_links(head)
    return sorted(name for name in base_links | head_links if base_links.get(name) != head_links.get(name))


def _outward_links(root: Path) -> dict[str, Path]:
    """Returns the target of each link that leads out of a folder and may hold code, by the link's name."""
    if not root.is_dir():
        return {}
    links = {}
    for path in _files(root):
        if not path.is_symlink():
            continue
        target = Path(os.path.realpath(path))
        may_hold_code = target.is_dir() or _LIBRARY_VERSION.sub("", path.name).endswith(_BINARIES)
        if may_hold_code and not target.is_relative_to(root.resolve()):
            links[path.relative_to(root).as_posix()] = target
    return links


def _find(root: Path) -> _Binaries:
    """Finds the binaries under a folder. A library's name loses its version, so that two versions pair up."""
    linked: dict[str, Path] = {}
    objects: dict[str, Path] = {}
    regular_files = (path for path in _files(root) if not path.is_symlink())
    for count, path in enumerate(regular_files):
        if count >= MAX_FILES:
            raise TooManyFiles(f"a folder of more than {MAX_FILES:,} files")
        start = _first_bytes(path)
        full_name = path.relative_to(root).as_posix()
        name = _LIBRARY_VERSION.sub("", full_name)
        is_relocatable = start.startswith(MAGIC) and start[16:18] == _RELOCATABLE
        if name.endswith((*_OBJECTS, _ARCHIVE)) or is_relocatable:
            objects[name] = path
        elif name.endswith(_BINARIES) or start.startswith((MAGIC, bundles.PLAIN, bundles.COMPRESSED)):
            if name in linked:  # a second version of the same library
                name = full_name
            linked[name] = path
    return _Binaries(linked, objects)


def _first_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(32)
    except OSError:
        return b""


def _files(root: Path) -> Iterator[Path]:
    """Yields the regular files and links under a folder. No link is followed: it may leave the build."""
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
                return any(content.find(name.encode()) >= 0 for name in GPU_SECTIONS)
        with opened(path) as binary:
            if binary.host is None:  # a code object or a bundle
                return True
            return any(section.name in GPU_SECTIONS for section in binary.host.sections)
    except Exception:  # the fault is reported if the file is compared
        return False
