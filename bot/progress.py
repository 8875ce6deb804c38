"""Progress on stderr: a bar with the time left on a terminal, plain lines anywhere else."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

Advance = Callable[[float, float], None]  # work done, and the whole as now expected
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
    def say(self, text: str) -> None:
        print(as_log_line(text), file=sys.stderr, flush=True)

    log = say


class Bars(Progress):
    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False)

    def say(self, text: str) -> None:
        self._console.print(as_log_line(text), soft_wrap=True)

    @contextmanager
    def task(self, title: str) -> Iterator[Advance]:
        columns = (
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TimeElapsedColumn(),
            bars.TimeRemainingColumn(),
            bars.TextColumn("left"),
        )
        # Redrawing is rare because it competes with the kernels for the CPU.
        with bars.Progress(*columns, console=self._console, transient=True, refresh_per_second=2) as bar:
            task = bar.add_task(as_log_line(title), total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total)


def for_stderr() -> Progress:
    return Bars() if sys.stderr.isatty() else Lines()
