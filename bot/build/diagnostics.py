"""Finds the first errors in a build's log."""

import posixpath
import re
from collections import deque
from collections.abc import Iterator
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
    """Summarises a failed build's log. The excerpt starts at the first error, or else is the log's end."""
    from_first_error: list[str] = []
    tail: deque[str] = deque(maxlen=_EXCERPT_LINES)
    diagnostics: list[Diagnostic] = []
    machine_fault = ""
    for line in _clean_lines(log, checkout):
        tail.append(line)
        fault = _MACHINE_FAULT.search(line)
        if fault:
            machine_fault = fault[0]
        is_error = _is_error(line)
        if (from_first_error or is_error) and len(from_first_error) < _EXCERPT_LINES:
            from_first_error.append(line)
        if is_error and len(diagnostics) < _MAX_ERRORS:
            diagnostic = _diagnostic(line)
            if diagnostic and diagnostic not in diagnostics:
                diagnostics.append(diagnostic)
    excerpt = "\n".join(from_first_error or tail)
    return LogSummary(redact(excerpt), diagnostics, machine_fault)


def _clean_lines(log: Path, checkout: Path) -> Iterator[str]:
    """The log's lines, shortened, without colours, and with paths relative to the checkout."""
    with log.open(encoding="utf-8", errors="replace") as file:
        while raw := file.readline(2**16):
            line = _COLOUR.sub("", raw)
            line = line.replace(f"{checkout}/", "").replace(f"{checkout}\\", "")
            yield line.rstrip()[:_LINE_LENGTH]


def _is_error(line: str) -> bool:
    if line.startswith("$ "):  # the step's own command line
        return False
    return _ANY_ERROR.search(line) is not None


def _diagnostic(line: str) -> Diagnostic | None:
    """The file, line and message of an error; None if it names no place."""
    match = _CMAKE.fullmatch(line) or _LOCATED.fullmatch(line)
    if match is None:
        return None
    path = posixpath.normpath(match["path"].replace("\\", "/"))
    # ccache makes paths relative to the build folder, which lies inside the checkout.
    path = re.sub(r"^(\.\./)+", "", path)
    line_number = int(match["line"] or match["bracketed"])
    return Diagnostic(path, line_number, redact(match["message"]))
