"""Overlaps the work that is not timed, such as a tool's own tests, with tracing."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from ..errors import MeasuringError
from ..measure.adapter import Adapter
from ..measure.budget import Budget, OutOfTime
from ..progress import Progress

_MOST_AT_ONCE = 3  # two may take half the cores each


@contextlib.contextmanager
def untimed_work_beside(adapters: Sequence[Adapter], budget: Budget, progress: Progress) -> Iterator[None]:
    """All of it has ended when the block does, so that it disturbs no sample."""
    work = [job for adapter in adapters for job in adapter.untimed_work()]
    with ThreadPoolExecutor(_MOST_AT_ONCE) as pool:
        try:
            jobs = [pool.submit(_attempt, job) for job in work]
            yield
            if not all(job.done() for job in jobs):
                with progress.task("Waiting for the project's own tests"):
                    pool.shutdown()
            for job in jobs:
                job.result()
        except BaseException:
            budget.end()
            raise


def _attempt(job: Callable[[], None]) -> None:
    with contextlib.suppress(MeasuringError, OutOfTime):
        job()
