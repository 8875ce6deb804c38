"""Keeps one offline runner, whose job waits a day in the queue, from holding up the others' results."""

import itertools
from collections.abc import Collection

from github.Repository import Repository

from .. import client

_SECONDS_BETWEEN_LOOKS = 30
_LOOKS_FOR_A_START = 60  # half an hour
_MOST_LOOKS = 660  # a hosted job is stopped after six hours


def absent_jobs(repository: Repository, run_id: int, names: Collection[str]) -> list[str]:
    """Gives the jobs that never started, after the others have ended. Returns once all have started."""

    def statuses() -> dict[str, str]:
        return {job.name: job.status for job in repository.get_workflow_run(run_id).jobs()}

    for look in itertools.count():
        seen = client.with_retries(statuses, "list this run's jobs", "actions: read")
        absent = [name for name in names if seen.get(name) not in ("in_progress", "completed")]
        running = any(seen.get(name) == "in_progress" for name in names)
        most_looks = _MOST_LOOKS if running else _LOOKS_FOR_A_START
        if not absent or look >= most_looks:
            break
        client.pause(_SECONDS_BETWEEN_LOOKS)
    return absent
