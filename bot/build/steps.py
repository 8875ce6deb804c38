"""Runs a list of build steps and says how it went."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from threading import Event

from ..process import child, environment
from ..record import Build
from .diagnostics import read_log


def run_steps(commands: Sequence[child.Command], checkout: Path, log: Path, timeout: float) -> Build:
    """Runs the commands in order until one fails, with their output in a new log."""
    log.write_bytes(b"")
    build = Build("built", str(checkout), log=str(log))
    for command in commands:
        if build.ok:
            build = run_step(command, checkout, log, timeout)
    return build


def run_step(
    command: child.Command, checkout: Path, log: Path, timeout: float, stop: Event | None = None
) -> Build:
    build = Build("built", str(checkout), log=str(log))
    shown = environment.redact(shlex.join(command.argv))
    with log.open("a", encoding="utf-8", errors="replace") as file:
        print(f"$ {shown}", file=file)
    try:
        code = child.run_logged(command, log, timeout, stop)
    except OSError as error:
        build.status = "failed" if _is_program_of(checkout, command) else "blocked"
        build.reason = f"cannot run '{command.argv[0]}': {error.strerror}"
        return build
    if code != 0:
        summary = read_log(log, checkout)
        build.status = "blocked" if summary.machine_fault else "failed"
        build.reason = summary.machine_fault or f"'{shown[:120]}' {child.describe_exit(code)}"
        build.excerpt = summary.excerpt
        build.diagnostics = summary.diagnostics
    return build


def _is_program_of(checkout: Path, command: child.Command) -> bool:
    """Whether the program is a file of the checkout. If that cannot run, the machine is not at fault."""
    program = command.argv[0]
    return "/" in program and (command.cwd / program).is_relative_to(checkout)
