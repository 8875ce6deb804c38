"""Starts a child without a shell, and ends it with everything that it started."""

import contextlib
import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import IO

import psutil

from . import environment, sandbox, watchdog
from .sandbox import Sandbox

_Stream = int | IO[bytes]
_POLL = 0.05
_SECONDS_TO_TIDY_UP = 2


class Stopped(Exception):
    """A child was ended on request."""

    def __init__(self, tidily: bool) -> None:
        self.tidily = tidily


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str] = field(default_factory=dict)  # on top of what is inherited
    sandbox: Sandbox | None = None


@dataclass(frozen=True)
class Finished:
    code: int | None  # none after a timeout
    stdout: str
    stderr: str


def start(command: Command, *, stdin: _Stream, stdout: _Stream, stderr: _Stream) -> subprocess.Popen[bytes]:
    """Starts the command in a session of its own. Raises OSError if its program cannot be executed."""
    inherited = sandbox.inherited() if command.sandbox else environment.inherited()
    env = {**inherited, **command.env, watchdog.marker(): "1"}
    program = locate(command.argv[0], command.cwd, env)
    argv = [program, *command.argv[1:]]
    if command.sandbox:
        _require_visible(Path(program), command.sandbox)
        argv, env = command.sandbox.confine(argv, command.cwd, env)
    with watchdog.marking_limit():
        return subprocess.Popen(
            argv, cwd=command.cwd, env=env, stdin=stdin, stdout=stdout, stderr=stderr, start_new_session=True
        )


def _require_visible(program: Path, confinement: Sandbox) -> None:
    if program.is_absolute() and program.exists() and not confinement.can_see(program):
        raise OSError(errno.EACCES, f"the sandbox cannot see {program.resolve()}; {sandbox.ADVICE}")


def locate(program: str, cwd: Path, env: Mapping[str, str]) -> str:
    """The path of a program, by the child's folder and the child's PATH.

    Windows would otherwise look a relative path up from our folder, and a name in our PATH.
    """
    if Path(program).name != program:
        return str(cwd / program)
    return shutil.which(program, path=env.get("PATH")) or program


def kill_tree(child: subprocess.Popen[bytes]) -> None:
    """Kills the child, its descendants and its process group."""
    if child.returncode is None:
        with contextlib.suppress(psutil.Error):
            for descendant in psutil.Process(child.pid).children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    descendant.kill()
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL)
    child.kill()
    # A process stuck in a GPU driver ignores even SIGKILL, and must not hold the run up.
    with contextlib.suppress(subprocess.TimeoutExpired):
        child.wait(10)


def capture(command: Command, timeout: float | None = None) -> Finished:
    """Runs a program to its end and returns its output, which is held in memory and so must be small."""
    child = start(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    try:
        stdout, stderr = child.communicate(timeout=timeout)
    except subprocess.TimeoutExpired:
        return Finished(None, "", "")
    finally:
        kill_tree(child)
    return Finished(child.returncode, os.fsdecode(stdout), stderr.decode(errors="replace"))


def run_logged(command: Command, log: Path, timeout: float, stop: Event | None = None) -> int | None:
    """Runs a program with its output appended to the log. Returns its exit code, or None after a timeout.

    Raises Stopped once another thread has set `stop`.
    """
    with log.open("ab") as output:
        child = start(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    deadline = time.monotonic() + timeout
    try:
        while time.monotonic() < deadline:
            with contextlib.suppress(subprocess.TimeoutExpired):
                return child.wait(_POLL)
            if stop and stop.is_set():
                raise Stopped(tidily=not command.sandbox and _ask_to_end(child))
        return None
    finally:
        kill_tree(child)


def _ask_to_end(child: subprocess.Popen[bytes]) -> bool:
    """Says whether the child and all its descendants ended by themselves. Make then deletes a half file."""
    try:
        parent = psutil.Process(child.pid)
        processes = [parent, *parent.children(recursive=True)]
    except psutil.Error:
        return False
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.terminate()
    deadline = time.monotonic() + _SECONDS_TO_TIDY_UP
    while any(map(_is_at_work, processes)):
        if time.monotonic() > deadline:
            return False
        time.sleep(_POLL)
    return sys.platform != "win32"  # which has no way to ask


def _is_at_work(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def describe_exit(code: int | None) -> str:
    if code is None:
        return "ran out of time"
    if code < 0:
        return f"was killed by signal {-code} ({signal.strsignal(-code)})"
    return f"exited with code {code}"
