"""The steps of the nightly workflow that measure nothing: wait, pull, push and publish."""

import os
from pathlib import Path

from ...config.settings import Settings
from ...history import store
from ...history.branch import Branch
from ...history.timeline import read_history
from ...progress import Progress
from ...report.escaping import as_text
from .. import actions, client
from . import issues
from .offline_runners import absent_jobs
from .planning import ISSUES_ARE_OFF, nightly_jobs
from .tracker import Tracker
from .trust import require_trusted_event


def wait(settings: Settings) -> list[str]:
    """Waits for the runners to start, and gives the jobs that never did."""
    names = [actions.job_name(job.runner.name, job.shard) for job in nightly_jobs(settings)]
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
    branch = _data_branch(settings, remote)
    branch.pull(folder)
    refused = store.absorb(incoming, folder) if incoming else []
    branch.push(folder)  # before anything else can fail

    tracker = Tracker(client.connect())
    history = read_history(folder)
    for note in issues.file_regressions(tracker, history):
        store.add_note(folder, note)
    required = [job.runner.name for job in nightly_jobs(settings) if job.runner.required]
    issues.file_silences(tracker, history, required, settings.nightly.silent_days)
    branch.push(folder)
    for message in refused + history.damaged:
        progress.say(f"Left out {message}")
    for line in tracker.done:
        progress.say(line)
    if tracker.unfiled:
        actions.warn(ISSUES_ARE_OFF)
        summary = "\n\n".join(f"## {as_text(text.title)}\n\n{text.body}" for text in tracker.unfiled)
        actions.add_summary(summary.encode()[: actions.SUMMARY_BYTES].decode(errors="ignore"))


def _data_branch(settings: Settings, remote: str) -> Branch:
    if "GITHUB_TOKEN" in os.environ:
        actions.let_git_use_token()
    return Branch(remote, settings.nightly.branch)
