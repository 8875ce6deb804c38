"""Ends our descendants when we end, even by SIGKILL, and even those that left their process group.

Every child inherits a variable whose name is unique to this process. This file also runs as a
program, which waits for its stdin to close and then kills whatever carries that variable.
"""

import atexit
import contextlib
import functools
import subprocess
import sys
import uuid

import psutil

_SWEEPS = 20  # a process can fork while we list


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


def _kill_marked(name: str) -> bool:
    """Kills every process that has this variable, and returns whether there was one."""
    found = False
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if name in process.environ():
                process.kill()
                found = True
    return found


if __name__ == "__main__":
    sys.stdin.buffer.read()
    for _ in range(_SWEEPS):
        if not _kill_marked(sys.argv[1]):
            break
