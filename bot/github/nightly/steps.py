"""The steps of the nightly workflow that measure nothing: plan, wait, pull, push and publish."""

import json
import os
from pathlib import Path

from ...config.settings import Settings
from ...engine.plan import Job, make_jobs
from ...engine.request import Request
from ...history import store
from ...history.branch import Branch
from ...history.timeline import read_history
from ...progress import Progress
from .. import actions, client
from . import issues
from .offline_runners import absent_jobs
from .tracker import Tracker
from .trust import require_trusted_event


def plan(settings: Settings) -> None:
    actions.set_output("matrix", json.dumps(actions.matrix(_jobs(settings))))


def wait(settings: Settings) -> list[str]:
    """Waits for the runners to start, and gives the jobs that never did."""
    names = [actions.job_name(job.runner.name, job.shard) for job in _jobs(settings)]
    absent = absent_jobs(client.connect(), int(client.variable("GITHUB_RUN_ID")), names)
    actions.set_output("verdict", "unmeasured" if absent else "")
    return absent


def pull(settings: Settings, folder: Path, remote: str) -> None:
    _data_branch(settings, remote).pull(folder)


def push(settings: Settings, folder: Path, remote: str, progress: Progress) -> int:
    """Adds the history's records to the data branch, and gives their number."""
    require_trusted_event()
    for message in read_history(folder).damaged:
        progress.say(f"Left out {message}")
    return _data_branch(settings, remote).push(folder)


def publish(settings: Settings, incoming: Path | None, folder: Path, remote: str, progress: Progress) -> None:
    """Stores the runners' nights on the data branch, then opens and closes issues."""
    require_trusted_event()
    tracker = Tracker(client.connect())
    branch = _data_branch(settings, remote)
    branch.pull(folder)
    refused = store.absorb(incoming, folder) if incoming else []
    branch.push(folder)  # before anything else can fail

    history = read_history(folder)
    for note in issues.file_regressions(tracker, history):
        store.add_note(folder, note)
    required = [job.runner.name for job in _jobs(settings) if job.runner.required]
    issues.file_silences(tracker, history, required, settings.nightly.silent_days)
    branch.push(folder)
    for message in refused + history.damaged:
        progress.say(f"Left out {message}")
    for line in tracker.done:
        progress.say(line)


def _data_branch(settings: Settings, remote: str) -> Branch:
    if "GITHUB_TOKEN" in os.environ:
        actions.let_git_use_token()
    return Branch(remote, settings.nightly.branch)


def _jobs(settings: Settings) -> list[Job]:
    return make_jobs(settings, Request(nightly=True, shards=1))
