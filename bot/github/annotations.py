"""Puts compile errors on their lines of a pull request."""

from collections import defaultdict
from pathlib import PurePosixPath
from typing import Any

from ..record import Diagnostic, Part, Run

_MAX_ANNOTATIONS = 50  # in one request


def annotations(run: Run) -> list[dict[str, Any]]:
    """Annotates the compile errors that are new in head. Runners that agree share one annotation."""
    runners: dict[tuple[str, int, str], list[str]] = defaultdict(list)
    for part in run.parts:
        for error in _new_errors(part):
            runners[error.path, error.line, error.message[:1000] or "error"].append(part.runner)
    return [
        {
            "path": path,
            "start_line": line,
            "end_line": line,
            "annotation_level": "failure",
            "message": message,
            "title": f"Does not build on {', '.join(dict.fromkeys(names))}"[:255],
        }
        for (path, line, message), names in list(runners.items())[:_MAX_ANNOTATIONS]
    ]


def _new_errors(part: Part) -> list[Diagnostic]:
    base, head = part.builds.get("base"), part.builds.get("head")
    if not (base and head and base.ok):
        return []
    return [error for error in head.diagnostics if _is_in_the_repository(error)]


def _is_in_the_repository(error: Diagnostic) -> bool:
    path = PurePosixPath(error.path)
    inside = not path.is_absolute() and ":" not in error.path and ".." not in path.parts
    return inside and 0 < len(error.path) < 1000 and 0 < error.line < 2**31
