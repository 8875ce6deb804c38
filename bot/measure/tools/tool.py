"""Runs one arm's copy of a tool to its end."""

import contextlib
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

from ...build.recipe import split_command
from ...config.suites import ToolSuite
from ...errors import CannotMeasure
from ...formats import symptoms, text
from ...process import child
from ...process.environment import redact
from ...record import Arm, Pair, Process, Side
from ..adapter import OutOfTime, SuiteContext
from ..libraries import LibraryGuard, mapped_files
from ..probe_process import MAX_LOG_BYTES

_POLL = 0.02


@dataclass(frozen=True)
class Output:
    code: int | None  # none after a timeout
    stdout: str
    stderr: str
    growth: list[tuple[int, float]] = field(default_factory=list)  # the size of stdout, and when

    @property
    def last_words(self) -> str:
        return redact("\n".join(self.stderr.strip().splitlines()[-12:]))[-2000:]

    def failure(self) -> Side:
        cause = symptoms.first_error(self.last_words) or self.last_words.rpartition("\n")[2]
        detail = ": ".join(filter(None, [child.describe_exit(self.code), cause]))[:300]
        if any(words in self.stderr for words in ("out of memory", "failed to allocate")):
            return Side("refused", detail=detail)
        return Side("timeout" if self.code is None else "crash", detail=detail)


class Tool:
    def __init__(self, suite: ToolSuite, context: SuiteContext, readable: Sequence[Path] = ()) -> None:
        self.processes = Pair(Process(), Process())
        self._suite, self._context, self._readable = suite, context, readable
        base, head = context.arms.base, context.arms.head
        self._guards = Pair(LibraryGuard(base, head), LibraryGuard(head, base))

    def log(self, arm: Arm) -> Path:
        return self._context.logs / f"{self._suite.name}-{arm}.log"

    def run(self, arm: Arm, arguments: Sequence[str]) -> Output:
        """The streams stay apart. The time limit is for silence, since a whole run may be long."""
        command = self._command(arm, arguments)
        scratch = self._context.scratch
        with tempfile.TemporaryFile(dir=scratch) as stdout, tempfile.TemporaryFile(dir=scratch) as stderr:
            try:
                process = child.start(command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr)
            except OSError as error:
                raise CannotMeasure(f"cannot run '{command.argv[0]}' of {arm}: {error.strerror}") from error
            try:
                code, growth = self._watch(arm, process, stdout, stderr)
            finally:
                child.kill_tree(process)
            output = Output(code, _read(stdout), _read(stderr), growth)
        with contextlib.suppress(OSError), self.log(arm).open("a", encoding="utf-8") as log:
            log.write(f"{output.stdout}\n{output.stderr}\n"[: max(MAX_LOG_BYTES - log.tell(), 0)])
        return output

    def _command(self, arm: Arm, arguments: Sequence[str]) -> child.Command:
        built, suite = self._context.arms[arm], self._suite
        usual = [f"{folder}/{suite.program}" for folder in ("build/bin", "bin")]
        found = next((each for each in usual if (built.root / each).exists()), usual[0])
        command = self._context.command(
            arm, [*split_command(suite.command or found, self._context.env), *arguments]
        )
        return replace(command, sandbox=command.sandbox and command.sandbox.allowing(read=self._readable))

    def _watch(
        self, arm: Arm, process: subprocess.Popen[bytes], stdout: IO[bytes], stderr: IO[bytes]
    ) -> tuple[int | None, list[tuple[int, float]]]:
        started, next_look = time.monotonic(), _POLL
        growth = [(0, started)]
        while True:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(_POLL)
            now = time.monotonic()
            if stdout.tell() > growth[-1][0]:
                growth.append((stdout.tell(), now))
            flooding = max(stdout.tell(), stderr.tell()) > text.MAX_LOG_BYTES
            if process.returncode is not None or flooding or now - growth[-1][1] > self._suite.timeout:
                return process.returncode, growth
            if self._context.budget.spent:
                raise OutOfTime
            if now - started > next_look:  # ever more rarely, so as not to disturb it
                next_look *= 3
                own = self._guards[arm].verify(mapped_files(process.pid))
                self.processes[arm].libraries = sorted({*self.processes[arm].libraries, *own})


def _read(stream: IO[bytes]) -> str:
    stream.seek(0)
    return text.as_text(stream.read(text.MAX_LOG_BYTES))
