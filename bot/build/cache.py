"""The cache's folders: who is using each, whether it is whole, and which go when space is short."""

import contextlib
import hashlib
import json
import os
import re
import shutil
import stat
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ..process import locks
from ..progress import Progress
from ..record.storage import write_atomically
from ..resources import cache_folder

_EVICTABLE = ("builds", "probes", "runs", "repositories")
_ABANDONED_AFTER = 7 * 86400  # seconds; a killed run cannot remove its scratch folder
_UNLOCKED = ("runs", "repositories")  # these have no lock of their own
_IN_USE_FOR = 86400  # seconds after its last use for which an unlocked folder is kept
# What Ninja and CMake rewrite whenever they run.
_BOOKKEEPING = re.compile(r"(^|/)(\.ninja_\w+$|CMakeFiles/(?!.*\.(o|obj)$))")

Listing = dict[str, list[int] | None]  # each file's size and time; None for folders and for bookkeeping


def key_of(*parts: object) -> str:
    """A short hash of the parts, to name a cache entry by."""
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


@dataclass(frozen=True, order=True)
class _Usage:
    """A folder's age and size. The least recently used sorts first."""

    last_used: float
    size: int
    folder: Path


@dataclass(frozen=True)
class Seal:
    label: str
    files: Listing
    notes: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Entry:
    """A folder of the cache. It is valid as long as no file has changed since it was sealed."""

    folder: Path

    @property
    def content(self) -> Path:
        return self.folder / "tree"

    @property
    def log(self) -> Path:
        return self.folder / "build.log"

    @property
    def _seal(self) -> Path:
        return self.folder / "seal.json"

    @property
    def results(self) -> Path:
        """For what was learned by running the content. It goes when the content does."""
        return self.folder / "results"

    def read_seal(self) -> Seal | None:
        """Gives none if it was never sealed, or if a file has since changed or gone."""
        try:
            seal = Seal(**json.loads(self._seal.read_bytes()))
            for name, signature in seal.files.items():
                if signature and _signature(self.content / name) != signature:
                    return None
            return seal
        except (OSError, ValueError, TypeError, AttributeError):
            return None

    def sealed_as(self) -> str | None:
        seal = self.read_seal()
        return seal.label if seal else None

    def listing(self) -> Listing:
        """Everything outside .git."""
        listing: Listing = {}
        for parent, folders, files in os.walk(self.content):
            folders[:] = [name for name in folders if name != ".git"]
            within = Path(parent).relative_to(self.content)
            listing |= dict.fromkeys((within / name).as_posix() for name in folders)
            for name in files:
                path = (within / name).as_posix()
                listing[path] = None if _BOOKKEEPING.search(path) else _signature(self.content / path)
        return listing

    def seal(self, label: str) -> None:
        self.write_seal(Seal(label, self.listing()))

    def write_seal(self, seal: Seal) -> None:
        write_atomically(self._seal, json.dumps(vars(seal)).encode())

    def unseal(self) -> None:
        self._seal.unlink(missing_ok=True)

    def clear(self) -> None:
        self.unseal()
        remove(self.results)
        remove(self.content)


class Cache:
    def __init__(self, max_gb: float, progress: Progress) -> None:
        self.root = cache_folder()
        self.max_bytes = int(max_gb * 1e9)
        self._progress = progress
        self._held: dict[Path, contextlib.ExitStack] = {}
        for name in (*_EVICTABLE, "scratch", "locks"):
            (self.root / name).mkdir(parents=True, exist_ok=True)
        (self.root / ".gitignore").write_text("*\n")  # it may lie inside a working tree

    def claim(self, kind: str, *keys: str) -> list[Entry]:
        """Locks these entries against other runs until `release`. Claim all of a kind in one call."""
        for key in sorted(set(keys)):  # one order for everybody, so that nobody deadlocks
            folder = self.root / kind / key
            if folder not in self._held:
                stack = contextlib.ExitStack()
                self._held[folder] = stack
                stack.enter_context(locks.holding(self._lock_of(folder), self._say_waiting))
                folder.mkdir(exist_ok=True)
                os.utime(folder)
        return [Entry(self.root / kind / key) for key in keys]

    @contextlib.contextmanager
    def borrow(self, kind: str, key: str) -> Iterator[Entry]:
        """Locks one entry for a while. Whoever needs its files for longer copies them."""
        folder = self.root / kind / key
        with locks.holding(self._lock_of(folder), self._say_waiting):
            folder.mkdir(exist_ok=True)
            os.utime(folder)
            yield Entry(folder)

    def release(self) -> None:
        for stack in self._held.values():
            stack.close()
        self._held.clear()

    def evict(self) -> None:
        """Deletes the least recently used entries until the rest fit. What is in use stays."""
        now = time.time()
        usages = []
        for kind in _EVICTABLE:
            usages += _usages_in(self.root / kind)
        allowed = self.max_bytes * 3 // 4  # ccache has the rest
        excess = sum(usage.size for usage in usages) - allowed
        for usage in sorted(usages):
            if excess <= 0:
                break
            if self._is_in_use(usage, now):
                continue
            with contextlib.suppress(Timeout), FileLock(self._lock_of(usage.folder), blocking=False):
                remove(usage.folder)
                excess -= usage.size
        for usage in _usages_in(self.root / "scratch"):
            if now - usage.last_used > _ABANDONED_AFTER:
                remove(usage.folder)

    def _is_in_use(self, usage: _Usage, now: float) -> bool:
        """Whether this run holds the folder, or it has no lock and was used recently."""
        if usage.folder in self._held:
            return True
        kind = usage.folder.parent.name
        return kind in _UNLOCKED and now - usage.last_used < _IN_USE_FOR

    def _lock_of(self, folder: Path) -> Path:
        return self.root / "locks" / f"{folder.parent.name}-{folder.name}.lock"

    def _say_waiting(self) -> None:
        self._progress.say("Waiting for another run that is using the same build")


def remove(folder: Path) -> None:
    """Deletes a folder, even its read-only files: git's objects stop a plain delete on Windows."""

    def make_writable(delete: Callable[[str], object], path: str, _: object) -> None:
        with contextlib.suppress(OSError):
            if not Path(path).is_symlink():
                Path(path).chmod(stat.S_IRWXU)
            delete(path)

    shutil.rmtree(folder, onerror=make_writable)


def files_in(folder: Path) -> Iterator[Path]:
    for parent, _, names in os.walk(folder):
        for name in names:
            yield Path(parent, name)


def _signature(path: Path) -> list[int]:
    status = path.lstat()
    return [status.st_size, status.st_mtime_ns]


def _size_of(folder: Path | str) -> int:
    """Makes no Path for each file, which would take longer than reading the folders."""
    with os.scandir(folder) as entries:
        return sum(
            _size_of(entry.path)
            if entry.is_dir(follow_symlinks=False)
            else entry.stat(follow_symlinks=False).st_size
            for entry in entries
        )


def _usages_in(parent: Path) -> list[_Usage]:
    """The usage of each folder in `parent`, except those that another run is changing."""
    usages = []
    for folder in parent.iterdir():
        try:
            last_used = folder.stat().st_mtime
            size = _size_of(folder) if folder.is_dir() else 0
        except OSError:
            continue
        usages.append(_Usage(last_used, size, folder))
    return usages
