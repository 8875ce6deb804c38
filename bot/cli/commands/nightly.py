import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Exit, Option, Typer

from ... import DEFAULT_HISTORY
from ...errors import EXIT_BY_VERDICT, InputError
from ...resources import DEFAULT_CONFIG
from .. import options

if TYPE_CHECKING:
    from ...engine.plan import Work
    from ...history.branch import Branch

nightly = Typer(rich_markup_mode=None, subcommand_metavar="[COMMAND]")
Folder = Annotated[Path, Option("--history", metavar="DIR", help="The history.")]
Remote = Annotated[
    str, Option("--remote", metavar="NAME|URL", help="The repository that has the data branch.")
]
_HISTORY = Path(DEFAULT_HISTORY)
_TRUSTED_EVENTS = ("schedule", "workflow_dispatch", "push")


@nightly.callback(invoke_without_command=True)
def _measure(
    context: Context,
    repo: options.Repo = ".",
    head: Annotated[str, Option("--head", metavar="REV", help="The branch to follow.")] = "HEAD",
    history: Folder = _HISTORY,
    config: options.Config = DEFAULT_CONFIG,
    runner: options.RunnerName = None,
    suite: options.Suites = None,
    set_: options.GridOverrides = None,
    model: options.Models = None,
    budget: options.Budget = None,
    threshold: options.Threshold = None,
    out: options.Out = None,
    output_format: options.OutputFormat = options.Format.term,
) -> None:
    """Measure a branch against its history, and bisect what regressed.

    Exits 1 on the night that finds a regression, and while the branch does not build.
    """
    if context.invoked_subcommand:
        return
    from ... import progress
    from ...bisect.comparer import Comparer
    from ...build.cache import Cache
    from ...build.repository import open_repository
    from ...build.sources import SourceSpec
    from ...engine.request import Request
    from ...nightly.one_night import run_night
    from ...nightly.report import report_night
    from ...record import storage
    from ...report.output import REPORT_FILE
    from ..results import emit, fresh_output_folder

    _require_trust()
    request = Request(
        config,
        runner,
        suite or [],
        set_ or [],
        threshold=threshold,
        budget=budget,
        models=model or [],
        nightly=True,
    )
    job, shown = request.job(SourceSpec(repo), lambda: fresh_output_folder(out)), progress.for_stderr()
    with open_repository(repo, Cache(job.settings.cache.max_gb, shown).root, shown) as repository:
        outcome = run_night(Comparer(job, shown), repository, repository.resolve(head), history)
    report = report_night(outcome)
    emit(report.render(output_format))
    storage.save(outcome.main.run, job.out)
    storage.write_atomically(job.out / REPORT_FILE, report.markdown.encode())
    shown.say(f"Added the night to {history}; {REPORT_FILE} and the logs are in {job.out}")
    raise Exit(EXIT_BY_VERDICT[outcome.night.verdict])


@nightly.command()
def accept(
    regression: Annotated[str, Argument(metavar="ID", help="As the night's report gives it.")],
    reason: Annotated[str, Option("--reason", metavar="TEXT", help="The dashboard shows it.")],
    history: Folder = _HISTORY,
) -> None:
    """Accept a regression, so that it is no longer measured or reported."""
    from ...errors import suggestion
    from ...history import night, store
    from ...history.timeline import read_history

    if regression not in (known := read_history(history).regressions):
        raise InputError(f"no regression '{regression}' in {history}; {suggestion(regression, known)}")
    if not reason.strip():
        raise InputError("--reason: say why it is accepted")
    store.add_note(history, night.Note(created=night.now(), regression=regression, accepted=reason))


@nightly.command()
def pull(
    history: Folder = _HISTORY, remote: Remote = "origin", config: options.Config = DEFAULT_CONFIG
) -> None:
    """Add the data branch's records to the history."""
    _branch(remote, config).pull(history)


@nightly.command()
def push(
    history: Folder = _HISTORY, remote: Remote = "origin", config: options.Config = DEFAULT_CONFIG
) -> None:
    """Add the history's records to the data branch."""
    from ... import progress
    from ...history.timeline import read_history

    _require_trust()
    for message in read_history(history).damaged:
        progress.for_stderr().say(f"Left out {message}")
    print(f"Files pushed: {_branch(remote, config).push(history)}")


@nightly.command()
def plan(config: options.Config = DEFAULT_CONFIG) -> None:
    """Workflow step: list the runners."""
    from ...github import actions

    actions.set_output("matrix", json.dumps(actions.matrix(_work(config))))


@nightly.command()
def wait(config: options.Config = DEFAULT_CONFIG) -> None:
    """Workflow step: find out whether a runner is offline."""
    from ...github import actions, client
    from ...github.nightly.offline_runners import absent_jobs

    names = [job["name"] for job in actions.matrix(_work(config))]
    absent = absent_jobs(client.connect(), int(client.variable("GITHUB_RUN_ID")), names)
    print(f"Not started: {', '.join(absent) or 'none'}")
    actions.set_output("verdict", "unmeasured" if absent else "")


@nightly.command()
def publish(
    incoming: Annotated[Path | None, Option(metavar="DIR", help="The runners' artifacts.")] = None,
    history: Folder = _HISTORY,
    remote: Remote = "origin",
    config: options.Config = DEFAULT_CONFIG,
) -> None:
    """Workflow step: store the nights on the data branch, and open and close issues."""
    from ... import progress
    from ...config.load import load
    from ...github import client
    from ...github.nightly import issues
    from ...github.nightly.tracker import Tracker
    from ...history import store
    from ...history.timeline import read_history

    _require_trust()
    repository, branch, shown = client.connect(), _branch(remote, config), progress.for_stderr()
    branch.pull(history)
    refused = store.absorb(incoming, history) if incoming else []
    branch.push(history)  # before anything else can fail
    known, tracker = read_history(history), Tracker(repository)
    for note in issues.file_regressions(tracker, known):
        store.add_note(history, note)
    required = [each.name for each in _work(config).plan.runners if each.required]
    issues.file_silences(tracker, known, required, load(config).nightly.silent_days)
    branch.push(history)
    for line in [*(f"Left out {message}" for message in refused + known.damaged), *tracker.done]:
        shown.say(line)


def _require_trust() -> None:
    if (event := os.environ.get("GITHUB_EVENT_NAME", "schedule")) not in _TRUSTED_EVENTS:
        raise InputError(
            f"a {event} event may carry a stranger's code, so it cannot write the history; "
            f"use one of {', '.join(_TRUSTED_EVENTS)}"
        )


def _branch(remote: str, config: str) -> "Branch":
    from ...config.load import load
    from ...github import actions
    from ...history.branch import Branch

    if "GITHUB_TOKEN" in os.environ:
        actions.let_git_use_token()
    return Branch(remote, load(config).nightly.branch)


def _work(config: str) -> "Work":
    from ...config.load import load
    from ...engine.plan import Selection, make_work

    return make_work(load(config), Selection(nightly=True, shards=1))
