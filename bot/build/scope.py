"""What a change touches, by git's own diff."""

import re
from pathlib import Path

from ..record import ChangedFile, Scope
from .git import attempt

_MAX_FILES, _MAX_FUNCTIONS = 50, 12  # that are kept; all are counted
_MAX_LINES_READ = 20_000
_CALLABLE = re.compile(r"\b(?!__|if\b|while\b|for\b|switch\b)([A-Za-z_][\w:]*) ?\(")
_HUNK = re.compile(r"^@@ [^@]+ @@ (.*)", re.MULTILINE)
_DIFF = ("diff", "--no-renames", "--no-ext-diff", "--no-textconv", "--no-color")


def scope_of(store: Path, base: str, head: str) -> Scope | None:
    listing = attempt(store, *_DIFF, "--numstat", "-z", base, head)
    if listing is None:
        return None
    files = [
        ChangedFile(path, int(added.replace("-", "0")), int(removed.replace("-", "0")))  # - is for binaries
        for added, removed, path in (entry.split("\t", 2) for entry in listing.split("\0") if entry)
    ]
    files.sort(key=lambda file: -(file.added + file.removed))
    for file in files[:_MAX_FILES]:
        if file.added + file.removed < _MAX_LINES_READ:
            patch = attempt(store, *_DIFF, "--unified=0", base, head, "--", f":(literal){file.path}") or ""
            names = (match[1] for heading in _HUNK.findall(patch) if (match := _CALLABLE.search(heading)))
            file.functions = list(dict.fromkeys(names))[:_MAX_FUNCTIONS]
        file.path = file.path.encode(errors="replace").decode()
    added, removed = sum(file.added for file in files), sum(file.removed for file in files)
    return Scope(len(files), added, removed, files[:_MAX_FILES])
