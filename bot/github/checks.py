"""The check run on head, which is what a branch rule can require."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from github.CheckRun import CheckRun
from github.Repository import Repository

from ..judge.results import Judgement, Verdict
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
    """The conclusion or status of the newest check, if there is one."""
    known = with_retries(lambda: _check_runs(repository, head), "read the check", "checks: read")
    newest = max(known, key=lambda each: each.external_id or "", default=None)
    return (newest.conclusion or newest.status) if newest else None


def write(repository: Repository, head: str, started: str, status: Status) -> bool:
    """False where a later run has taken over. Each run makes its own: a finished one cannot be reopened."""

    def attempt() -> bool:
        known = _check_runs(repository, head)
        if any((each.external_id or "") > started for each in known):
            return False
        own = next((each for each in known if each.external_id == started), None)
        for each in known:
            if each is not own and each.status != "completed":
                each.edit(status="completed", conclusion="cancelled")
        output: dict[str, Any] = {"title": status.title, "summary": status.summary}
        if status.annotations and not (own and own.output.annotations_count):  # GitHub appends them
            output["annotations"] = status.annotations
        state: dict[str, Any] = (
            {"status": "completed", "conclusion": status.conclusion}
            if status.conclusion
            else {"status": "in_progress"}
        )
        if own is None:
            repository.create_check_run(NAME, head, actions.run_url(), started, output=output, **state)
        elif status.conclusion or own.status != "completed":
            own.edit(output=output, **state)
        return True

    return with_retries(attempt, "write the check", "checks: write")


def annotations(judgement: Judgement) -> list[dict[str, Any]]:
    """The compile errors that are new in head. Runners that agree share one."""
    runners: dict[tuple[str, int, str], list[str]] = {}
    for runner, error in _new_errors(judgement):
        runners.setdefault(error, []).append(runner)
    return [
        {
            "path": path,
            "start_line": line,
            "end_line": line,
            "annotation_level": "failure",
            "message": message,
        }
        | {"title": f"Does not build on {', '.join(dict.fromkeys(names))}"[:255]}
        for (path, line, message), names in list(runners.items())[:_MAX_ANNOTATIONS]
    ]


def _new_errors(judgement: Judgement) -> Iterator[tuple[str, tuple[str, int, str]]]:
    for part in judgement.run.parts:
        base, head = part.builds.get("base"), part.builds.get("head")
        for error in head.diagnostics if base and head and base.ok else ():
            path = PurePosixPath(error.path)
            inside = not path.is_absolute() and ":" not in error.path and ".." not in path.parts
            if inside and 0 < len(error.path) < 1000 and 0 < error.line < 2**31:
                yield part.runner, (error.path, error.line, error.message[:1000] or "error")


def _check_runs(repository: Repository, head: str) -> list[CheckRun]:
    return list(repository.get_commit(head).get_check_runs(check_name=NAME, filter="all"))
