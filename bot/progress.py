"""Progress on stderr: a bar with the time left on a terminal, plain lines anywhere else."""

import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

Advance = Callable[[float, float], None]  # work done, and the whole as now expected
LONGEST_SILENCE = 25.0  # seconds
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]+")


def defuse_log_commands(line: str) -> str:
    """An Actions runner obeys `::name::` at the start of a line, and `##[name]` anywhere in it."""
    if line.lstrip().startswith("::"):
        line = line.replace("::", ": :", 1)
    return line.replace("##[", "## [")


def as_log_line(text: str) -> str:
    """One line that neither a terminal nor an Actions runner takes for a command."""
    return defuse_log_commands(_CONTROL_CHARACTERS.sub(" ", text))


class Progress:
    """Shows nothing; the base of those that do."""

    def say(self, text: str) -> None:
        pass

    def log(self, text: str) -> None:
        """For what a bar shows already."""

    @contextmanager
    def task(self, title: str) -> Iterator[Advance]:
        self.say(title)
        yield lambda done, total: None


class Lines(Progress):
    def __init__(self) -> None:
        self._said_at = time.monotonic()

    def say(self, text: str) -> None:
        self._said_at = time.monotonic()
        print(f"{as_log_line(text)}\n", end="", file=sys.stderr, flush=True)  # in one piece, among threads

    log = say

    @contextmanager
    def task(self, title: str) -> Iterator[Advance]:
        """Gives a sign of life whenever nothing else has been said for a while."""
        self.say(title)
        started, ended = time.monotonic(), threading.Event()
        share = ""

        def advance(done: float, total: float) -> None:
            nonlocal share
            share = f", about {done / total:.0%} done" if total else ""

        def remind() -> None:
            while not ended.wait(self._said_at + LONGEST_SILENCE - time.monotonic()):
                if time.monotonic() - self._said_at >= LONGEST_SILENCE:
                    self.say(f"{title.partition(';')[0]}: {time.monotonic() - started:.0f} s so far{share}")

        threading.Thread(target=remind, daemon=True).start()
        try:
            yield advance
        finally:
            ended.set()


class Bars(Progress):
    """Several threads may have a task at once."""

    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False)
        columns = (
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TimeElapsedColumn(),
            bars.TimeRemainingColumn(),
            bars.TextColumn("left"),
        )
        # Redrawing is rare because it competes with the kernels for the CPU.
        self._bars = bars.Progress(*columns, console=self._console, transient=True, refresh_per_second=2)
        self._lock = threading.Lock()

    def say(self, text: str) -> None:
        self._console.print(as_log_line(text), soft_wrap=True)

    @contextmanager
    def task(self, title: str) -> Iterator[Advance]:
        with self._lock:
            task = self._bars.add_task(as_log_line(title), total=None)
            self._bars.start()
        try:
            yield lambda done, total: self._bars.update(task, completed=done, total=total)
        finally:
            with self._lock:
                self._bars.remove_task(task)
                if not self._bars.tasks:
                    self._bars.stop()


def for_stderr() -> Progress:
    return Bars() if sys.stderr.isatty() else Lines()
