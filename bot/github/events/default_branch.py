"""Has the runners build a new commit of the default branch, so that a pull request compiles only its own."""

from github.Repository import Repository

from ...engine.request import Request
from .. import paths, revisions
from ..actions import Event
from ..client import connect, unless_missing, with_retries
from ..planner import Planner, Workflow

_MOST_FILES_LISTED = 300  # by GitHub, for a comparison


def on_branch_push(event: Event, workflow: Workflow) -> str:
    repository = connect()
    if event.get("ref") != f"refs/heads/{repository.default_branch}" or event.get("deleted"):
        return "Only the default branch is kept built"
    planner = Planner.trusting_default_branch(repository, workflow)
    if not planner.settings.github.build_ahead:
        return "The config has `build_ahead = false`"
    files = _changed_files(repository, event["before"], event["after"])
    due = Request() if files is None else paths.called_for(planner.settings, files)
    if due is None:
        return "No measured file changed"
    tip = planner.config.commit
    has_forks = bool(event["repository"].get("forks_count"))
    planner.start_building(revisions.of_one_commit(repository, tip), due.runners, has_forks)
    return f"Building {tip}"


def _changed_files(repository: Repository, before: str, after: str) -> list[str] | None:
    """None where GitHub cannot tell them all, as after a force-push."""

    def compared() -> list[str]:
        return [file.filename for file in repository.compare(before, after).files]

    files = with_retries(lambda: unless_missing(compared), "list the changed files", "contents: read")
    return files if files and len(files) < _MOST_FILES_LISTED else None
