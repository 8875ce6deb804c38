"""Runs a list of build steps and says how it went."""

import shlex
import time
from collections.abc import Sequence
from pathlib import Path

from ..process import child, environment
from ..record import Build
from .diagnostics import read_log


def run_steps(commands: Sequence[child.Command], checkout: Path, log: Path, timeout: float) -> Build:
    started = time.monotonic()
    log.write_bytes(b"")
    build = Build("built", str(checkout), log=str(log))
    for command in commands:
        shown = environment.redact(shlex.join(command.argv))
        with log.open("a", encoding="utf-8") as file:
            print(f"$ {shown}", file=file)
        try:
            code = child.run_logged(command, log, timeout)
        except OSError as error:
            in_checkout = (command.cwd / command.argv[0]).is_relative_to(checkout) and "/" in command.argv[0]
            build.status = "failed" if in_checkout else "blocked"
            build.reason = f"cannot run '{command.argv[0]}': {error.strerror}"
            break
        if code != 0:
            found = read_log(log, checkout)
            build.status = "blocked" if found.machine_fault else "failed"
            build.reason = found.machine_fault or f"'{shown[:120]}' {child.describe_exit(code)}"
            build.excerpt, build.diagnostics = found.excerpt, found.diagnostics
            break
    build.seconds = round(time.monotonic() - started, 1)
    return build
