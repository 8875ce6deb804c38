"""Replaces the Git LFS pointers of a checkout by their content, where the user's clone has it."""

import hashlib
import re
import shutil
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from .cache import files_in
from .git import attempt, git
from .repository import with_submodules

_POINTER = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\r?\n"
    rb"(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\r?\nsize \d+\s*"
)
_LARGEST_POINTER = 1024  # bytes


def fill_pointers(work_tree: Path | None, checkout: Path) -> list[Path]:
    """Fills in the pointers that it can. Gives the others, except those that the project does not fetch."""
    pointers = {}
    for path in files_in(checkout):
        digest = content_hash(path)
        if digest:
            pointers[path] = digest
    if not pointers:
        return []
    stores = list(_stores(work_tree)) if work_tree else []
    excluded = attempt(checkout, "config", "--file", ".lfsconfig", "lfs.fetchexclude") or ""
    unfilled = []
    for path, digest in sorted(pointers.items()):
        name = path.relative_to(checkout)
        copies = [store / digest[:2] / digest[2:4] / digest for store in stores]
        if work_tree:
            copies.append(work_tree / name)
        content = next((copy for copy in copies if _has_hash(copy, digest)), None)
        if content:
            shutil.copyfile(content, path)
        elif not _matches(name, excluded):
            unfilled.append(path)
    return unfilled


def content_hash(path: Path) -> str | None:
    """The SHA-256 of the content that a pointer stands for; None for any other file."""
    if path.is_symlink() or not path.is_file() or path.stat().st_size > _LARGEST_POINTER:
        return None
    pointer = _POINTER.fullmatch(path.read_bytes())
    return pointer[1].decode() if pointer else None


def _stores(work_tree: Path) -> Iterator[Path]:
    for clone in with_submodules(work_tree):
        storage = attempt(clone, "config", "lfs.storage") or "lfs"
        yield clone / git(clone, "rev-parse", "--git-common-dir") / storage / "objects"


def _has_hash(path: Path, digest: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == digest


def _matches(name: Path, patterns: str) -> bool:
    """Whether one of the comma-separated patterns names the file, or a folder above it."""
    places = [name.name, name.as_posix(), *(folder.as_posix() for folder in name.parents)]
    return any(fnmatch(place, pattern.strip(" /")) for pattern in patterns.split(",") for place in places)
