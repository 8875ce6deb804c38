"""Keeps the bot and the probes that feed a GPU on one core while they take turns.

A probe that wakes on a core which has gone idle starts its kernels tens of microseconds late, and by a
different amount each time. One core that they hand to each other never rests.
"""

import contextlib
import os
from collections.abc import Iterator, Sequence

import psutil


def current_core() -> int | None:
    """The core that we are on, which the system found free: a run on another card will have its own."""
    return psutil.Process().cpu_num() if hasattr(os, "sched_setaffinity") else None


@contextlib.contextmanager
def kept_to(core: int, threads: Sequence[int]) -> Iterator[None]:
    allowed = os.sched_getaffinity(0)
    try:
        _allow({core}, threads)
        yield
    finally:
        _allow(allowed, threads)


def _allow(cores: set[int], threads: Sequence[int]) -> None:
    for thread in threads:
        with contextlib.suppress(OSError):  # the reader of a probe that crashed has ended
            os.sched_setaffinity(thread, cores)
