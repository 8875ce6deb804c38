"""The lines in which a tool says what went wrong."""

import re

_ERROR = re.compile(r"error|(\b|seg)fault\b|failed|abort|assert", re.IGNORECASE)
_HARMLESS = ("rocBLAS error", "get_repo_", "error_message", "Vulnerability", "Flags:")
_RECOVERED = ("pinned memory", "graph, reserving")  # ggml goes on after these failed allocations
# Not a lack of memory, a timeout or a kill, which can be the machine's doing.
_CRASH = re.compile(
    r"Segmentation fault|Illegal instruction|Bus error|Floating point exception|GGML_ASSERT\(|fatal error$"
    r"|Memory access fault|illegal memory access|DeviceLost|HSA_STATUS_ERROR_(EXCEPTION|MEMORY_APERTURE)"
)
_NO_MEMORY = re.compile(
    r"out ?of ?(device ?|host ?)?memory|OUT_OF_(DEVICE_|HOST_)?MEMORY|failed to allocate"
    r"|cannot allocate memory|(not enough|insufficient) memory|bad_alloc|MemoryError",
    re.IGNORECASE,
)
# A line of pytest's summary, with the test and the reason.
FAILED_TEST = re.compile(r"^(?:FAILED|ERROR) \S+?::(.+?)(?: - (.*))?$", re.MULTILINE)
_REACH = 2**18  # characters at each end of a log


def first_error(text: str) -> str:
    """Returns the first line that shows an error near the start or the end of a log, if there is one."""
    return _first(_ERROR, text[:_REACH]) or _first(_ERROR, text[-_REACH:])


def crash(text: str) -> str:
    """Returns the first line that shows a crash near the end of a log, if there is one."""
    return _first(_CRASH, text[-_REACH:])


def failed_test(text: str) -> str:
    """Returns the first line of pytest's summary that names a failed test, if there is one."""
    return _first(FAILED_TEST, text[-_REACH:])


def lack_of_memory(text: str) -> str:
    """Returns the first line near the end of a log that shows a failed allocation, if there is one."""
    return _first(_NO_MEMORY, text[-_REACH:])


def _first(pattern: re.Pattern[str], text: str) -> str:
    for line in text.splitlines():
        if pattern.search(line) and not any(words in line for words in (*_HARMLESS, *_RECOVERED)):
            return " ".join(line.split())[:300]
    return ""
