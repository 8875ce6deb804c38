"""Follows the peak of the host memory that a running tool holds."""

import contextlib
import re
from pathlib import Path

import psutil

_PEAK = re.compile(rb"^VmHWM:\s*(\d+) kB", re.MULTILINE)


class HostPeak:
    """Linux keeps each process's peak, but only while it lives.

    What `wait` tells afterwards will not do, since it starts from the memory of the parent.
    """

    def __init__(self, pid: int) -> None:
        self.bytes: int | None = None  # of the largest process
        self._pid = pid
        self._descendants: list[int] = []

    def find_descendants(self) -> None:
        """Looks for the tool behind a sandbox or a script. That takes much longer than `read`."""
        with contextlib.suppress(psutil.Error):
            self._descendants = [child.pid for child in psutil.Process(self._pid).children(recursive=True)]

    def read(self) -> None:
        for pid in (self._pid, *self._descendants):
            with contextlib.suppress(OSError):
                peak = _PEAK.search(Path(f"/proc/{pid}/status").read_bytes())
                if peak:
                    self.bytes = max(self.bytes or 0, int(peak[1]) * 1024)
