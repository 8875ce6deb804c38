"""Which workflow events may write the history."""

import os

from ...errors import InputError

_TRUSTED_EVENTS = ("schedule", "workflow_dispatch", "push")


def require_trusted_event() -> None:
    """Refuses an event that may carry a stranger's code. Outside Actions there is none to refuse."""
    event = os.environ.get("GITHUB_EVENT_NAME")
    if event is not None and event not in _TRUSTED_EVENTS:
        raise InputError(
            f"a {event} event may carry a stranger's code, so it cannot write the history; "
            f"use one of {', '.join(_TRUSTED_EVENTS)}"
        )
