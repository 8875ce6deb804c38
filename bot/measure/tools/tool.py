"""Runs one arm's copy of a tool to its end."""

import contextlib
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

from ...build.recipe import split_command
from ...build.sources import BASE
from ...config.suites import ToolSuite
from ...errors import CannotMeasure
from ...formats import symptoms, text
from ...process import child
from ...process.environment import redact
from ...record import Process, Side
from ..adapter import SuiteContext
from ..budget import OutOfTime
from ..libraries import LibraryGuard
from ..probe_process import MAX_LOG_BYTES
from ..tracer.footprints import Footprint
from ..tracer.session import open_session
from ..watcher import Watcher
from .host_peak import HostPeak

_FIRST_POLL = 0.002  # a tool that ends at once must still be seen
_POLL = 0.02


@dataclass(frozen=True)
class Output:
    code: int | None  # none after a timeout
    stdout: str
    stderr: str
    growth: list[tuple[int, float]] = field(default_factory=list)  # the size of stdout, and when
    started: float = 0  # by the monotonic clock
    ended: float = 0
    host_bytes: int | None = None  # at its peak

    @property
    def last_words(self) -> str:
        lines = self.stderr.strip().splitlines()[-12:]
        return redact("\n".join(lines))[-2000:]

    def failure(self) -> Side:
        """The outcome of the cell at which the tool ended early."""
        detail = child.describe_exit(self.code)
        shortage = redact(symptoms.lack_of_memory(self.stderr))
        error = symptoms.first_error(self.last_words) or redact(symptoms.failed_test(self.stdout))
        cause = shortage or error or self.last_words.rpartition("\n")[2]
        if cause:
            detail = f"{detail}: {cause}"[:300]
        if shortage:  # no other arm runs meanwhile
            return Side("refused", detail=detail, out_of_memory=True)
        return Side("timeout" if self.code is None else "crash", detail=detail)


class Tool:
    def __init__(self, suite: ToolSuite, context: SuiteContext, readable: Sequence[Path] = ()) -> None:
        """`readable` are the files outside the arms that the tool needs, such as a model."""
        self.processes = {name: Process() for name in context.arms}
        self.watcher: Watcher | None = None  # of the runs that are not timed
        self._suite = suite
        self._context = context
        self._readable = readable
        self._guards = {name: LibraryGuard(arm, context.arms.values()) for name, arm in context.arms.items()}

    def log(self, arm: str) -> Path:
        return self.watcher.log if self.watcher else self._context.logs / f"{self._suite.name}-{arm}.log"

    def run(self, arm: str, arguments: Sequence[str], writable: Sequence[Path] = ()) -> Output:
        command = self.command(arm, arguments, writable)
        return self.run_command(arm, self.watcher.wrap(command) if self.watcher else command)

    def run_for_footprint(
        self, arguments: Sequence[str], launches_kernels: bool
    ) -> tuple[Output, Footprint | None] | None:
        """Runs base's tool under the tracer, to learn all the code that it runs; or does nothing."""
        tracer = self._context.footprint_tracer()
        if tracer is None or tracer.everything is None:
            return None
        everything = replace(tracer.everything, expects_launches=launches_kernels)
        tracer = replace(tracer, variables={"KERNELDELTA_TRACE_ONLY_NAMES": "1"}, everything=everything)
        has_ended = threading.Event()
        with open_session(tracer, self.log(BASE)) as session, ThreadPoolExecutor(1) as pool:
            footprint = pool.submit(session.whole_footprint, has_ended)
            try:
                output = self.run_command(BASE, session.wrap(self.command(BASE, arguments)))
            finally:
                has_ended.set()
            return output, footprint.result()

    def run_command(self, arm: str, command: child.Command) -> Output:
        """Runs the arm's tool. The time limit is for silence, since a whole run may be long."""
        scratch = self._context.scratch
        with tempfile.TemporaryFile(dir=scratch) as stdout, tempfile.TemporaryFile(dir=scratch) as stderr:
            started = time.monotonic()
            try:
                process = child.start(command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr)
            except OSError as error:
                summary = f"cannot run '{command.argv[0]}' of {arm}"
                raise CannotMeasure(summary, detail=str(error.strerror)) from error
            peak = HostPeak(process.pid)
            try:
                code, growth = self._watch(arm, process, stdout, stderr, peak)
            finally:
                child.kill_tree(process)
            output = Output(code, _read(stdout), _read(stderr), growth, started, time.monotonic(), peak.bytes)
        with contextlib.suppress(OSError), self.log(arm).open("a", encoding="utf-8") as log:
            room = max(MAX_LOG_BYTES - log.tell(), 0)
            log.write(f"{output.stdout}\n{output.stderr}\n"[:room])
        return output

    def argv(self, arm: str) -> list[str]:
        """The suite's command, with the arm's variables filled in."""
        return split_command(self._suite.command or self._usual_program(arm), self._context.env[arm])

    def is_built(self, arm: str) -> bool:
        """Whether the arm has the usual program. A command of the user's own is taken to be there."""
        return bool(self._suite.command) or (self._context.arms[arm].root / self._usual_program(arm)).exists()

    def command(self, arm: str, arguments: Sequence[str], writable: Sequence[Path] = ()) -> child.Command:
        command = self._context.command(arm, [*self.argv(arm), *arguments])
        if command.sandbox:
            return replace(command, sandbox=command.sandbox.allowing(read=self._readable, write=writable))
        return command

    def _usual_program(self, arm: str) -> str:
        places = [f"{folder}/{self._suite.program}" for folder in ("build/bin", "bin")]
        for place in places:
            if (self._context.arms[arm].root / place).exists():
                return place
        return places[0]

    def _watch(
        self, arm: str, process: subprocess.Popen[bytes], stdout: IO[bytes], stderr: IO[bytes], peak: HostPeak
    ) -> tuple[int | None, list[tuple[int, float]]]:
        """Waits until the tool ends, falls silent or floods its output. Gives its exit code and `growth`."""
        started = time.monotonic()
        size, grew_at = 0, started
        growth = [(size, grew_at)]
        next_check = _POLL
        poll = _FIRST_POLL
        while True:
            peak.read()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(poll)
            poll = min(2 * poll, _POLL)
            now = time.monotonic()
            if stdout.tell() > size:
                size, grew_at = stdout.tell(), now
                growth.append((size, grew_at))
            flooding = max(size, stderr.tell()) > text.MAX_LOG_BYTES
            silent = now - grew_at > self._suite.timeout + (self.watcher.extra_seconds if self.watcher else 0)
            if process.returncode is not None or flooding or silent:
                return process.returncode, growth
            if self._context.budget.spent:
                raise OutOfTime
            if now - started > next_check:  # ever more rarely, so as not to disturb it
                next_check *= 3
                peak.find_descendants()
                self._guards[arm].verify(process.pid, self.processes[arm])


def _read(stream: IO[bytes]) -> str:
    stream.seek(0)
    return text.as_text(stream.read(text.MAX_LOG_BYTES))
