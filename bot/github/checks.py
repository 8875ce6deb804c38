"""The check run on head, which is what a branch rule can require."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from github.CheckRun import CheckRun
from github.Repository import Repository

from ..judge.results import Judgement, Verdict
from ..record import Diagnostic, Part
from . import actions
from .client import with_retries

NAME = "kerneldelta"
_MAX_ANNOTATIONS = 50  # in one request


@dataclass(frozen=True)
class Status:
    conclusion: str | None  # none while it is under way
    title: str
    summary: str
    annotations: list[dict[str, Any]] = field(default_factory=list)


def conclusion_of(verdict: Verdict, blocking: bool) -> str:
    if verdict in ("same", "faster"):
        return "success"
    return "failure" if blocking and verdict != "inconclusive" else "neutral"


def standing(repository: Repository, head: str) -> str | None:
    """Gives the conclusion or status of the newest check, if there is one."""
    known = with_retries(lambda: _check_runs(repository, head), "read the check", "checks: read")
    if not known:
        return None
    newest = max(known, key=_started)
    return newest.conclusion or newest.status


def write(repository: Repository, head: str, started: str, status: Status) -> bool:
    """Writes this run's check and cancels those of earlier runs. False where a later run has taken over.

    Each run has a check of its own, since a finished one cannot be reopened.
    """

    def attempt() -> bool:
        known = _check_runs(repository, head)
        if any(_started(check) > started for check in known):
            return False
        own = next((check for check in known if _started(check) == started), None)
        for check in known:
            if check is not own and check.status != "completed":
                check.edit(status="completed", conclusion="cancelled")
        output: dict[str, Any] = {"title": status.title, "summary": status.summary}
        is_annotated = own is not None and own.output.annotations_count
        if status.annotations and not is_annotated:  # GitHub appends them
            output["annotations"] = status.annotations
        state: dict[str, Any] = {"status": "in_progress"}
        if status.conclusion:
            state = {"status": "completed", "conclusion": status.conclusion}
        if own is None:
            repository.create_check_run(NAME, head, actions.run_url(), started, output=output, **state)
        elif status.conclusion or own.status != "completed":
            own.edit(output=output, **state)
        return True

    return with_retries(attempt, "write the check", "checks: write")


def annotations(judgement: Judgement) -> list[dict[str, Any]]:
    """Annotates the compile errors that are new in head. Runners that agree share one annotation."""
    runners: dict[tuple[str, int, str], list[str]] = defaultdict(list)
    for part in judgement.run.parts:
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


def _started(check: CheckRun) -> str:
    return check.external_id or ""


def _check_runs(repository: Repository, head: str) -> list[CheckRun]:
    return list(repository.get_commit(head).get_check_runs(check_name=NAME, filter="all"))
