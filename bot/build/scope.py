"""What a change touches, by git's own diff."""

from pathlib import Path

from ..record import ChangedFile, Scope
from .functions import functions_in
from .git import attempt

_MAX_FILES = 50  # that are kept; all are counted
_MAX_FUNCTIONS = 12  # that are kept for each file
_MAX_LINES_READ = 20_000
_MAX_CHARACTERS_PARSED = 2**21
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
        if 0 < _changed_lines(file) < _MAX_LINES_READ:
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
    """The first few functions of a file that were added, edited or removed."""
    texts = [attempt(store, "cat-file", "blob", f"{commit}:{path}") or "" for commit in (base, head)]
    if max(map(len, texts)) > _MAX_CHARACTERS_PARSED:
        return []
    before, after = (functions_in(path, text) for text in texts)
    return [name for name in after | before if before.get(name) != after.get(name)][:_MAX_FUNCTIONS]
