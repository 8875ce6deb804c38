"""One running probe: sends it requests, reads its replies, and keeps the rest as its log."""

import contextlib
import json
import queue
import re
import subprocess
import threading
import time
from collections import deque
from pathlib import Path
from typing import IO, TypeVar

from pydantic import ValidationError

from ..formats import symptoms
from ..process import child
from ..process.environment import redact
from ..record import Outcome
from ..record.text import mend_text
from .protocol import MAX_LINE_BYTES, REPLY_PREFIX, Reply, refusal_in

MAX_LOG_BYTES = 8 * 2**20
_EXIT_GRACE = 5  # seconds for a GPU runtime to shut down
_POLL = 0.25  # a forked helper can keep the pipe open after the probe has died
_KILLED = (-9, 128 + 9)  # by SIGKILL; the second is how a sandbox or a shell passes that on
_ABOUT_MEMORY = re.compile(r"memory|alloc|\b(oom|vram)\b", re.IGNORECASE)  # of the reason for a refusal
R = TypeVar("R", bound=Reply)


class ProbeFault(Exception):
    """A request did not get the reply that it was for."""

    def __init__(self, outcome: Outcome, detail: str, short_of_memory: bool = False) -> None:
        self.outcome = outcome
        self.short_of_memory = short_of_memory
        self.detail = redact(detail.encode(errors="replace").decode())[:500]
        super().__init__(self.detail)


class ProbeProcess:
    def __init__(self, command: child.Command, log: Path, timeout: float) -> None:
        self._timeout = timeout
        self._request = "its start"
        self._asked_at = time.monotonic()
        self._replies: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._recent: deque[bytes] = deque(maxlen=12)
        self._lines_since_request = 0  # of its log
        pipe = subprocess.PIPE
        try:
            self._child = child.start(command, stdin=pipe, stdout=pipe, stderr=pipe)
        except OSError as error:
            raise ProbeFault("crash", f"cannot run '{command.argv[0]}': {error.strerror}") from error
        self._readers = [
            threading.Thread(target=self._read, args=(stream, log, stream is self._child.stdout), daemon=True)
            for stream in (self._child.stdout, self._child.stderr)
        ]
        for reader in self._readers:
            reader.start()

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def alive(self) -> bool:
        return self._child.returncode is None

    @property
    def reply_thread(self) -> int:
        return self._readers[0].native_id or 0

    def recent_output(self) -> str:
        return redact(b"".join(list(self._recent)).decode(errors="replace").strip())

    def ask(self, request: str, expected: type[R]) -> R:
        self.send(request)
        return self.receive(expected)

    def send(self, request: str) -> None:
        extra = None if self._replies.empty() else self._replies.get()
        if extra is not None:
            raise self._nonsense(extra, "one reply too many")
        self._request = f"'{request.split()[0]}'"
        self._asked_at = time.monotonic()
        self._lines_since_request = 0
        assert self._child.stdin
        with contextlib.suppress(OSError, ValueError):  # its death shows when we read
            self._child.stdin.write(request.encode() + b"\n")
            self._child.stdin.flush()

    def receive(self, expected: type[R]) -> R:
        line = self._next_reply()
        try:
            document = mend_text(json.loads(line))
            declined = refusal_in(document, expected)
            if declined is None:
                return expected.model_validate(document)
        except ValidationError as error:
            first = error.errors()[0]
            raise self._nonsense(line, f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from error
        except (ValueError, TypeError, RecursionError) as error:
            raise self._nonsense(line, "not a JSON object") from error
        if declined.failed is not None:
            raise ProbeFault("refused", declined.failed, bool(_ABOUT_MEMORY.search(declined.failed)))
        raise ProbeFault("unsupported", declined.unsupported or "")

    def hang_up(self) -> None:
        """Closes its input, which asks it to exit."""
        assert self._child.stdin
        with contextlib.suppress(OSError):
            self._child.stdin.close()

    def stop(self, grace: float = _EXIT_GRACE) -> int | None:
        """Ends the probe. Gives its exit code, or none if it had to be killed."""
        self.hang_up()
        try:
            code = self._child.wait(grace)
        except subprocess.TimeoutExpired:
            code = None
        finally:
            child.kill_tree(self._child)
        for reader in self._readers:
            reader.join(_POLL)
        return code

    def _next_reply(self) -> bytes:
        # Probes that were asked together time out together.
        waited = min(time.monotonic() - self._asked_at, max(self._timeout - _POLL, 0))
        while waited < self._timeout:
            try:
                line = self._replies.get(timeout=min(_POLL, self._timeout - waited))
            except queue.Empty:
                waited += _POLL
                if self._child.poll() is None:
                    continue
                line = None
            if line is not None:
                return line
            raise self._crash()
        self.stop(grace=0)
        hint = "; a reply must start its line" if REPLY_PREFIX.decode() in self.recent_output() else ""
        raise ProbeFault("timeout", f"no reply to {self._request} within {self._timeout:g} s{hint}")

    def _crash(self) -> ProbeFault:
        code = self.stop(grace=1)
        ending = f"{child.describe_exit(self._child.returncode)} during {self._request}"
        lines = self.recent_output().splitlines()
        last_words = " / ".join(lines[-3:])
        # A backend may abort when its own allocation fails, and the system kills when it has no memory left.
        fresh = lines[max(len(lines) - self._lines_since_request, 0) :]
        is_short = code in _KILLED or bool(symptoms.lack_of_memory("\n".join(fresh)))
        return ProbeFault("crash", f"{ending}: {last_words}" if last_words else ending, is_short)

    def _nonsense(self, line: bytes, why: str) -> ProbeFault:
        self.stop(grace=0)
        shown = line.decode(errors="replace").strip()[:120]
        return ProbeFault("crash", f"bad reply to {self._request} ({why}): {shown}")

    def _read(self, stream: IO[bytes], log: Path, has_replies: bool) -> None:
        """Sorts a stream into replies and log. A flood must neither block the probe nor fill the disk."""
        room = MAX_LOG_BYTES - (log.stat().st_size if log.exists() else 0)
        starts_line = True
        with stream:
            while line := stream.readline(MAX_LINE_BYTES):
                if has_replies and starts_line and line.startswith(REPLY_PREFIX):
                    if self._replies.qsize() < 2:
                        self._replies.put(line.removeprefix(REPLY_PREFIX))
                elif line != b"\n":  # probe.hpp prints one before every reply
                    self._recent.append(line[:200].rstrip() + b"\n")
                    self._lines_since_request += 1
                    room -= len(line) + 64  # a short line costs time, too
                    if room > 0:
                        with contextlib.suppress(OSError), log.open("ab") as file:
                            file.write(line)
                starts_line = line.endswith(b"\n")
        if has_replies:
            self._replies.put(None)
