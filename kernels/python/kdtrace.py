"""Tells the bot which of the changed Python functions are entered. It speaks as trace/connection.c does."""

from __future__ import annotations

import atexit
import functools
import json
import socket
import sys
import threading
from pathlib import Path
from types import CodeType, FrameType


class _Tracer:
    def __init__(self, folder: Path) -> None:
        self._watched: list[tuple[int, str, int, int]] = json.loads((folder / "python").read_text())
        self._entered: set[int] = set()
        self._places_of = functools.cache(self._find_places)
        self._connection = socket.socket(socket.AF_UNIX)
        self._connection.connect(str(folder / "socket"))

    def _find_places(self, file: str, line: int) -> list[int]:
        return [
            place
            for place, path, first, last in self._watched
            if first <= line <= last and f"/{file}".endswith(f"/{path}")
        ]

    def on_call(self, frame: FrameType, event: str, argument: object) -> None:
        code: CodeType = frame.f_code
        # Python never enters a Triton function. Triton parses it, and its callees, at the first launch.
        if code.co_name == "parse" and code.co_filename.endswith("triton/runtime/jit.py"):
            code = frame.f_locals["self"].fn.__code__
        elif not code.co_flags & _IS_A_FUNCTION:
            return
        self._entered.update(self._places_of(code.co_filename, code.co_firstlineno))

    def report(self) -> None:
        entered, self._entered = self._entered, set()
        lines = ["watching", *(f"entered {place}" for place in list(entered)), "end"]
        self._connection.sendall("\n".join(lines).encode() + b"\n")

    def answer(self) -> None:
        while self._connection.recv(1):
            self.report()


_IS_A_FUNCTION = 0x2  # CO_NEWLOCALS, which the code of a module or a class lacks


def start(folder: str) -> None:
    if not (Path(folder) / "python").exists():
        return
    tracer = _Tracer(Path(folder))
    threading.Thread(target=tracer.answer, daemon=True).start()
    atexit.register(tracer.report)
    threading.settrace(tracer.on_call)
    sys.settrace(tracer.on_call)
