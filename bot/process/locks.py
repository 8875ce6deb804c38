"""Locks between processes. The system releases them when their holder dies."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout


@contextmanager
def holding(path: Path, on_wait: Callable[[], None], mode: int = 0o644) -> Iterator[None]:
    """Holds the lock at `path`. If another process has it, calls `on_wait` and then waits."""
    lock = FileLock(path, mode=mode)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        on_wait()
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
