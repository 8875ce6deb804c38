"""Finds the first errors in a build's log."""

import posixpath
import re
from collections import deque
from dataclasses import dataclass
from pathlib import Path

from ..process.environment import redact
from ..record import Diagnostic

_MAX_ERRORS = 10
_EXCERPT_LINES = 15
_LINE_LENGTH = 400
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
# GCC and Clang write path:line:column, MSVC and nvcc path(line), and CMake has its own form.
_LOCATED = re.compile(
    r"(?P<path>\S.*?)(?::(?P<line>\d{1,9})(?::\d+)?|\((?P<bracketed>\d{1,9})(?:,\d+)?\) ?): "
    r"(?:fatal )?error(?: \w+| #[\w-]+)?: (?P<message>.*)"
)
_CMAKE = re.compile(r"CMake Error at (?P<path>.+?):(?P<line>\d{1,9}) (?P<message>.*)")
_ANY_ERROR = re.compile(r"\berror\b[ :]|undefined reference|CMake Error", re.IGNORECASE)
_MACHINE_FAULT = re.compile(
    r"No space left on device|Disk quota exceeded|Killed signal terminated program"
    r"|virtual memory exhausted|unable to execute command: Killed"
)


@dataclass(frozen=True)
class LogSummary:
    excerpt: str
    diagnostics: list[Diagnostic]
    machine_fault: str  # the words that show it, if the machine failed rather than the code


def read_log(log: Path, checkout: Path) -> LogSummary:
    from_first_error: list[str] = []
    tail: deque[str] = deque(maxlen=_EXCERPT_LINES)
    diagnostics: list[Diagnostic] = []
    fault = ""
    with log.open(encoding="utf-8", errors="replace") as file:
        while raw := file.readline(2**16):
            line = _COLOUR.sub("", raw).replace(f"{checkout}/", "").replace(f"{checkout}\\", "")
            line = line.rstrip()[:_LINE_LENGTH]
            tail.append(line)
            if match := _MACHINE_FAULT.search(line):
                fault = match[0]
            is_error = not line.startswith("$ ") and _ANY_ERROR.search(line)
            if (from_first_error or is_error) and len(from_first_error) < _EXCERPT_LINES:
                from_first_error.append(line)
            found = _diagnostic(line) if is_error and len(diagnostics) < _MAX_ERRORS else None
            if found and found not in diagnostics:
                diagnostics.append(found)
    return LogSummary(redact("\n".join(from_first_error or tail)), diagnostics, fault)


def _diagnostic(line: str) -> Diagnostic | None:
    match = _CMAKE.fullmatch(line) or _LOCATED.fullmatch(line)
    if match is None:
        return None
    # ccache makes paths relative to the build folder, which lies inside the checkout.
    path = re.sub(r"^(\.\./)+", "", posixpath.normpath(match["path"].replace("\\", "/")))
    return Diagnostic(path, int(match["line"] or match["bracketed"]), redact(match["message"]))
