"""The plan job: decides what each event calls for."""

from collections.abc import Callable

from ...errors import InputError
from ...progress import Progress
from .. import actions
from ..client import variable
from ..planner import Workflow
from .comments import on_comment
from .default_branch import on_branch_push
from .dispatch import on_dispatch
from .ended_runs import on_ended_run
from .pushes import on_merge_group, on_push

# Each gives a line for the job's log.
_HANDLERS: dict[str, Callable[[actions.Event, Workflow], str]] = {
    "pull_request": on_push,
    "push": on_branch_push,
    "merge_group": on_merge_group,
    "workflow_run": on_ended_run,
    "issue_comment": on_comment,
    "workflow_dispatch": on_dispatch,
}


def plan(workflow: Workflow, progress: Progress) -> None:
    name = variable("GITHUB_EVENT_NAME")
    if name not in _HANDLERS:
        raise InputError(f"the bot does not handle the event '{name}'; it handles {', '.join(_HANDLERS)}")
    progress.say(_HANDLERS[name](actions.event(), workflow))
