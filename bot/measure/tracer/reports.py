"""Asks the traced processes what they have run. kernels/trace/connection.c is the other end."""

import contextlib
import re
import socket
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ...record.traces import Size3

_PATIENCE = 10  # seconds
_POLL = 0.02
_LONGEST_REPORT = 2**23  # bytes
_END = b"\nend\n"
_LAUNCH = re.compile(r"(launched|captured)((?: \d{1,15}){9}) (.{1,16000})", re.ASCII)
_NUMBER = re.compile(r"(entered|inside|arch) (\d{1,6})", re.ASCII)


class Launched(NamedTuple):
    symbol: str
    grid: Size3
    block: Size3
    shared_bytes: int
    ns: int  # of all such launches; 0 if none was timed


@dataclass
class Report:
    launched: list[Launched] = field(default_factory=list)
    captured: list[Launched] = field(default_factory=list)  # into a graph
    replayed: bool = False  # some graph
    entered: set[int] = field(default_factory=set)
    inside: set[int] = field(default_factory=set)
    cuda_arch: int = 0
    watching: bool = False  # some process has a binary of the arm, with its breakpoints set
    incomplete: bool = False

    def read(self, text: str) -> None:
        """Adds one process's lines. It runs a pull request's code, so anything may stand in them."""
        for line in text.strip().splitlines():
            if launch := _LAUNCH.fullmatch(line):
                x, y, z, width, height, depth, shared, count, ns = map(int, launch[2].split())
                launches = self.launched if launch[1] == "launched" else self.captured
                launches.append(Launched(launch[3], (x, y, z), (width, height, depth), shared, count * ns))
            elif (number := _NUMBER.fullmatch(line)) and number[1] == "arch":
                self.cuda_arch = int(number[2])
            elif number:
                (self.entered if number[1] == "entered" else self.inside).add(int(number[2]))
            else:
                self.watching |= line == "watching"
                self.replayed |= line == "replayed"
                self.incomplete |= line not in ("watching", "replayed", "end")


class Listener:
    def __init__(self, path: Path) -> None:
        self._server = socket.socket(socket.AF_UNIX)
        self._server.bind(str(path))
        self._server.listen(socket.SOMAXCONN)
        self._server.setblocking(False)
        self._processes: dict[socket.socket, bool] = {}  # with whether it is watching

    @property
    def has_processes(self) -> bool:
        return bool(self._processes)

    def ask(self, for_stacks: bool = False) -> Report:
        """Gives what all processes have done since they were last asked, those that have ended too."""
        self._accept()
        report = Report()
        for process, was_watching in list(self._processes.items()):
            text, is_alive = _exchange(process, b"s" if for_stacks else b"r")
            self._processes[process] = was_watching or b"\nwatching\n" in text
            # A shell ends without a last report, but it has none of the arm's code.
            report.incomplete |= self._processes[process] and not text.endswith(_END)
            report.read(text.decode(errors="replace"))
            if not is_alive:
                process.close()
                del self._processes[process]
        return report

    def last_reports(self, has_ended: threading.Event) -> Report:
        """Asks nothing, and reads all the while: a long report would keep its process from ending."""
        texts: dict[socket.socket, bytes] = {}
        is_over = False
        while not is_over:
            is_over = has_ended.wait(_POLL)
            self._accept()
            for process in self._processes:
                text = texts.get(process, b"\n")
                with contextlib.suppress(OSError):
                    while len(text) < _LONGEST_REPORT and (more := process.recv(2**16, socket.MSG_DONTWAIT)):
                        text += more
                texts[process] = text
        report = Report()
        for text in texts.values():
            report.incomplete |= b"\nwatching\n" in text and not text.endswith(_END)
            report.read(text.decode(errors="replace"))
        return report

    def _accept(self) -> None:
        with contextlib.suppress(BlockingIOError):
            while True:
                self._processes[self._server.accept()[0]] = False

    def close(self) -> None:
        for each in (self._server, *self._processes):
            each.close()


def _exchange(process: socket.socket, request: bytes) -> tuple[bytes, bool]:
    """Gives the process's answer, or its last words, and whether it is still there."""
    process.settimeout(_PATIENCE)
    try:
        process.sendall(request)
        is_alive = True
    except OSError:
        is_alive = False
    text = b"\n"
    with contextlib.suppress(OSError):
        while len(text) < _LONGEST_REPORT and (more := process.recv(2**16)):
            text += more
            if is_alive and text.endswith(_END):
                return text, True
    return text, False
