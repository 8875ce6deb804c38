"""Ends our descendants when we end, even by SIGKILL, and even those that left their process group.

Every child inherits a variable whose name is unique to this process. Since a child may clear its
environment, on Linux it also inherits a unique value of RLIMIT_LOCKS, a limit that the kernel ignores.
This file also runs as a program, which waits for its stdin to close and then kills whatever is marked.
"""

import atexit
import contextlib
import functools
import subprocess
import sys
import threading
import uuid
from collections.abc import Iterator

import psutil

_SWEEPS = 20  # a process can fork while we list
_STARTING = threading.Lock()  # the limit is the whole process's


@functools.cache
def marker() -> str:
    """The name of the variable that marks our descendants. The first call starts the watchdog."""
    name = f"KERNELDELTA_OWNER_{uuid.uuid4().hex}"
    watchdog = subprocess.Popen(
        [sys.executable, "-P", __file__, name],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    atexit.register(watchdog.communicate)
    return name


@contextlib.contextmanager
def marking_limit() -> Iterator[None]:
    """Gives the marking limit to the children that start meanwhile."""
    with _STARTING, contextlib.ExitStack() as stack:
        limit = _limit_for(marker())
        if sys.platform == "linux":
            with contextlib.suppress(psutil.Error, OSError, ValueError):  # a hard limit may forbid it
                own = psutil.Process()
                soft, hard = own.rlimit(psutil.RLIMIT_LOCKS)
                own.rlimit(psutil.RLIMIT_LOCKS, (limit, hard))
                stack.callback(own.rlimit, psutil.RLIMIT_LOCKS, (soft, hard))
        yield


def _limit_for(name: str) -> int:
    """A number that is as unique as the marker, and too large for anybody to have set."""
    return 2**62 + int(name[-15:], 16)


def _is_marked(process: psutil.Process, name: str) -> bool:
    if sys.platform == "linux":
        with contextlib.suppress(psutil.Error, OSError):
            if process.rlimit(psutil.RLIMIT_LOCKS)[0] == _limit_for(name):
                return process.status() != psutil.STATUS_ZOMBIE  # which keeps its limits
    return name in process.environ()


def _kill_marked(name: str) -> bool:
    """Kills every marked process with its descendants, and returns whether there was one."""
    doomed = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if _is_marked(process, name):
                doomed += [process, *process.children(recursive=True)]
    for process in doomed:
        with contextlib.suppress(psutil.Error, OSError):
            process.kill()
    return bool(doomed)


if __name__ == "__main__":
    sys.stdin.buffer.read()
    for _ in range(_SWEEPS):
        if not _kill_marked(sys.argv[1]):
            break
