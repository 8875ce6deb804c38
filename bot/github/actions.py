"""What a step reads from, and hands back to, the Actions job that runs it."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..config.settings import Runner
from ..engine.plan import Job
from ..errors import InputError
from ..progress import as_log_line
from .client import variable

Event = dict[str, Any]
SUMMARY_BYTES = 1_000_000  # GitHub drops a step's summary beyond 1 MiB
_MAX_JOBS = 256  # in one matrix


def event() -> Event:
    path = variable("GITHUB_EVENT_PATH")
    try:
        return dict(json.loads(Path(path).read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{path}: not a GitHub event ({error})") from error


def server_url() -> str:
    return os.environ.get("GITHUB_SERVER_URL") or "https://github.com"


def run_url(run_id: int | None = None) -> str:
    return (
        f"{server_url()}/{variable('GITHUB_REPOSITORY')}/actions/runs/{run_id or variable('GITHUB_RUN_ID')}"
    )


def set_output(name: str, line: str) -> None:
    _append("GITHUB_OUTPUT", f"{name}={line}")


def add_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown)


def warn(sentence: str) -> None:
    """Shows one of our own sentences at the top of the run's page."""
    print(f"::warning::{as_log_line(sentence).replace('%', '%25')}", flush=True)


def is_re_run() -> bool:
    return os.environ.get("GITHUB_RUN_ATTEMPT", "1") != "1"


def job_name(runner: str, shard: int) -> str:
    """Gives the name of a matrix job, which is also that of its artifact."""
    return f"bench-{runner}-{shard}"


def labels_of(runner: Runner) -> tuple[str, ...]:
    return runner.labels or ("self-hosted",)


def matrix(jobs: Sequence[Job]) -> list[dict[str, Any]]:
    if len(jobs) > _MAX_JOBS:
        raise InputError(f"{len(jobs)} runners and shards are over GitHub's limit of {_MAX_JOBS} jobs")
    return [
        {
            "name": job_name(job.runner.name, job.shard),
            "runner": job.runner.name,
            "shard": job.shard,
            "labels": labels_of(job.runner),
        }
        for job in jobs
    ]


def let_git_use_token(only: bool = False) -> None:
    """Lets git fetch a private repository. With `only`, git forgets the machine's own logins.

    The setting names the token's variable, which git is given and builds are not.
    """
    helper = '!f() { echo username=x-access-token; echo "password=$GITHUB_TOKEN"; }; f'
    settings = [f"credential.{server_url()}.helper={helper}"]
    if only:
        settings.insert(0, "credential.helper=")
    os.environ["GIT_CONFIG_PARAMETERS"] = " ".join(f"'{setting}'" for setting in settings)


def _append(name: str, text: str) -> None:
    with Path(variable(name)).open("a", encoding="utf-8", newline="\n") as file:
        print(text, file=file)
