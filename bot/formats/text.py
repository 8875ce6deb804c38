"""Turns the bytes of a log into plain text."""

import re

MAX_LOG_BYTES = 100 * 2**20
_TERMINAL_CODES = re.compile(rb"\x1b\[[0-9;?]*[A-Za-z]")


def as_text(content: bytes) -> str:
    """Decodes a log, without its colours, carriage returns and non-breaking spaces."""
    plain = _TERMINAL_CODES.sub(b"", content).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return plain.decode("utf-8-sig", errors="replace").replace("\xa0", " ").replace("\u202f", " ")
