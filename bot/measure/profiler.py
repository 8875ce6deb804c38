"""A watcher that puts the user's own profiler in front of a process."""

import time
from collections.abc import Sequence
from pathlib import Path

from ..process import child, sandbox
from ..record import Cell
from .probe_process import ProbeFault
from .watcher import Execute

_MOST_AT_ONCE = 2**16  # executions
_A_DAY = 86400.0  # a profiler may replay each kernel many times, and then write for long


class Profiler:
    """With no command, it only runs the cell."""

    has_seen_enough = False

    def __init__(self, command: Sequence[str], seconds: float, log: Path) -> None:
        self.log = log
        self.extra_seconds = _A_DAY if command else 0.0
        self.fault: ProbeFault | None = None
        self._command = command
        self.seconds = seconds

    def wrap(self, command: child.Command) -> child.Command:
        """The profiler stays in the user's folder and outside any sandbox, so that its files can be found."""
        if not self._command:
            return command
        program = child.locate(command.argv[0], command.cwd, {**sandbox.inherited(), **command.env})
        argv, env = [program, *command.argv[1:]], dict(command.env)
        if command.sandbox:
            argv, env = command.sandbox.confine(argv, command.cwd, {**sandbox.inherited(), **env})
            settings = [f"{name}={value}" for name, value in env.items()]
            return child.Command([*self._command, "env", "-i", *settings, *argv], Path.cwd())
        in_its_folder = ["sh", "-c", 'cd "$0" && exec "$@"', str(command.cwd)]
        return child.Command([*self._command, *in_its_folder, *argv], Path.cwd(), env)

    def started(self) -> None:
        pass

    def watch(self, cell: Cell, execute: Execute) -> None:
        """Repeats the cell for long enough that it outweighs its set-up."""
        started = time.monotonic()
        count = 1
        execute(count)
        while time.monotonic() - started < self.seconds:
            count = min(2 * count, _MOST_AT_ONCE)
            execute(count)

    def failed(self, cell: Cell, fault: ProbeFault) -> None:
        self.fault = fault
