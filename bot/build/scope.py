"""What a change touches, by git's own diff."""

import re
from pathlib import Path

from ..record import ChangedFile, Scope
from .git import attempt

_MAX_FILES = 50  # that are kept; all are counted
_MAX_FUNCTIONS = 12  # that are kept for each file
_MAX_LINES_READ = 20_000
_CALLABLE = re.compile(r"\b(?!__|if\b|while\b|for\b|switch\b)([A-Za-z_][\w:]*) ?\(")
_HUNK = re.compile(r"^@@ [^@]+ @@ (.*)", re.MULTILINE)
_DIFF = ("diff", "--no-renames", "--no-ext-diff", "--no-textconv", "--no-color")


def scope_of(store: Path, base: str, head: str) -> Scope | None:
    """The files and functions that differ between two commits; None if git cannot compare them."""
    listing = attempt(store, *_DIFF, "--numstat", "-z", base, head)
    if listing is None:
        return None
    files = [_changed_file(entry) for entry in listing.split("\0") if entry]
    files.sort(key=_changed_lines, reverse=True)
    largest = files[:_MAX_FILES]
    for file in largest:
        if _changed_lines(file) < _MAX_LINES_READ:
            file.functions = _changed_functions(store, base, head, file.path)
        file.path = file.path.encode(errors="replace").decode()  # git allows bytes that are not UTF-8
    added = sum(file.added for file in files)
    removed = sum(file.removed for file in files)
    return Scope(len(files), added, removed, largest)


def _changed_file(entry: str) -> ChangedFile:
    """Parses one entry of `git diff --numstat`."""
    added, removed, path = entry.split("\t", 2)
    return ChangedFile(path, _line_count(added), _line_count(removed))


def _line_count(text: str) -> int:
    return 0 if text == "-" else int(text)  # git writes - for a binary file


def _changed_lines(file: ChangedFile) -> int:
    return file.added + file.removed


def _changed_functions(store: Path, base: str, head: str, path: str) -> list[str]:
    """The first few functions that the headings of a file's hunks name."""
    patch = attempt(store, *_DIFF, "--unified=0", base, head, "--", f":(literal){path}") or ""
    names = []
    for heading in _HUNK.findall(patch):
        match = _CALLABLE.search(heading)
        if match:
            names.append(match[1])
    return list(dict.fromkeys(names))[:_MAX_FUNCTIONS]
