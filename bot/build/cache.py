"""The cache's folders: who is using each, whether it is whole, and which go when space is short."""

import contextlib
import hashlib
import json
import os
import shutil
import stat
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from ..process import locks
from ..progress import Progress
from ..record.storage import write_atomically
from ..resources import cache_folder

_EVICTABLE = ("builds", "probes", "runs", "repositories")
_ABANDONED_AFTER = 7 * 86400  # seconds; a killed run cannot remove its scratch folder
_IN_USE_FOR = 86400  # runs and mirrors have no lock of their own


def key_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:20]


@dataclass(frozen=True)
class Entry:
    """A folder that is valid while it is as it was sealed."""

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

    def sealed_as(self) -> str | None:
        """The label it was sealed with; none if it never was, or if a file has since changed or gone."""
        try:
            seal = json.loads(self._seal.read_bytes())
            for name, signature in seal["files"].items():
                if _signature(self.content / name) != signature:
                    return None
            return str(seal["label"])
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return None

    def seal(self, label: str) -> None:
        files = {
            str(path.relative_to(self.content)): _signature(path)
            for path in _files(self.content)
            if ".git" not in path.relative_to(self.content).parts
        }
        write_atomically(self._seal, json.dumps({"label": label, "files": files}).encode())

    def unseal(self) -> None:
        self._seal.unlink(missing_ok=True)

    def clear(self) -> None:
        self.unseal()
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
        """Keeps other runs out of these entries until `release`. Claim all of a kind at once."""
        for key in sorted(set(keys)):  # one order for everybody, so that nobody deadlocks
            folder = self.root / kind / key
            if folder not in self._held:
                self._held[folder] = stack = contextlib.ExitStack()
                stack.enter_context(locks.holding(self._lock_of(folder), self._say_waiting))
                folder.mkdir(exist_ok=True)
                os.utime(folder)
        return [Entry(self.root / kind / key) for key in keys]

    def release(self) -> None:
        for stack in self._held.values():
            stack.close()
        self._held.clear()

    def evict(self) -> None:
        """Deletes the least recently used entries until the rest fit. What is in use stays."""
        now = time.time()
        entries = [
            (usage, folder) for kind in _EVICTABLE for folder in (self.root / kind).iterdir()
            if (usage := _usage(folder))
        ]  # fmt: skip
        excess = sum(size for (_, size), _ in entries) - self.max_bytes * 3 // 4  # ccache has the rest
        for (used, size), folder in sorted(entries):
            recent = folder.parent.name in ("runs", "repositories") and now - used < _IN_USE_FOR
            if excess > 0 and folder not in self._held and not recent:
                with contextlib.suppress(Timeout), FileLock(self._lock_of(folder), blocking=False):
                    remove(folder)
                    excess -= size
        for folder in (self.root / "scratch").iterdir():
            if (usage := _usage(folder)) and now - usage[0] > _ABANDONED_AFTER:
                remove(folder)

    def _lock_of(self, folder: Path) -> Path:
        return self.root / "locks" / f"{folder.parent.name}-{folder.name}.lock"

    def _say_waiting(self) -> None:
        self._progress.say("Waiting for another run that is using the same build")


def remove(folder: Path) -> None:
    """Git's objects are read-only, which stops a plain delete on Windows."""

    def make_writable(delete: Callable[[str], object], path: str, _: object) -> None:
        with contextlib.suppress(OSError):
            if not Path(path).is_symlink():
                Path(path).chmod(stat.S_IRWXU)
            delete(path)

    shutil.rmtree(folder, onerror=make_writable)


def _files(folder: Path) -> Iterator[Path]:
    for parent, _, names in os.walk(folder):
        yield from (Path(parent, name) for name in names)


def _signature(path: Path) -> list[int]:
    status = path.lstat()
    return [status.st_size, status.st_mtime_ns]


def _usage(folder: Path) -> tuple[float, int] | None:
    """When it was last used, and its size; none if another run is changing it."""
    try:
        return folder.stat().st_mtime, sum(path.lstat().st_size for path in _files(folder))
    except OSError:
        return None
