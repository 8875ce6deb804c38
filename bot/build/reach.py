"""Guesses which sources a change makes the compiler compile anew. A wrong guess costs only time."""

import re
from collections import defaultdict
from pathlib import Path, PurePosixPath

from .git import attempt

_INCLUDE = re.compile(r"""#\s*include\s*["<]([^">]+)""")


def reached_names(store: Path, base: str, head: str) -> set[str]:
    """Gives the names, without their folders, of the files that differ and of all that include those."""
    differing = attempt(store, "diff", "--no-renames", "--name-only", "-z", base, head) or ""
    includers = defaultdict(set)
    found = attempt(store, "grep", "--null", "-I", "--extended-regexp", r"^\s*#\s*include", head) or ""
    for line in found.splitlines():
        place, _, text = line.partition("\0")
        if included := _INCLUDE.search(text):
            includers[_name(included[1])].add(_name(place.partition(":")[2]))
    reached: set[str] = set()
    new = {_name(path) for path in differing.split("\0") if path}
    while new:
        reached |= new
        new = {includer for name in new for includer in includers[name]} - reached
    return reached


def _name(path: str) -> str:
    return PurePosixPath(path).name
