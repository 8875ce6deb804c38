from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Exit, Option, Typer

from ... import DEFAULT_HISTORY
from ...errors import EXIT_BY_VERDICT
from ...resources import DEFAULT_CONFIG
from .. import options

nightly = Typer(rich_markup_mode=None, subcommand_metavar="[COMMAND]")
Folder = Annotated[Path, Option("--history", metavar="DIR", help="The history.")]
Remote = Annotated[
    str, Option("--remote", metavar="NAME|URL", help="The repository that has the data branch.")
]
_HISTORY = Path(DEFAULT_HISTORY)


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
    from ...bisect.comparer import open_comparer
    from ...engine.plan import job_for_this_machine
    from ...engine.request import parse_request
    from ...github.nightly.trust import require_trusted_event
    from ...nightly.one_night import run_night
    from ...nightly.report import report_night
    from ...report.output import REPORT_FILE
    from ..results import deliver_search, fresh_output_folder

    require_trusted_event()
    request = parse_request(
        config, runner, suite, set_, threshold=threshold, models=model, budget=budget, nightly=True
    )
    job = job_for_this_machine(request)
    folder = fresh_output_folder(out)
    with open_comparer(job, repo, folder, progress.for_stderr()) as comparer:
        result = run_night(comparer, head, history)
    deliver_search(report_night(result), result.main.run, output_format, folder)
    comparer.progress.say(f"Added the night to {history}; {REPORT_FILE} and the logs are in {folder}")
    raise Exit(EXIT_BY_VERDICT[result.night.verdict])


@nightly.command()
def accept(
    regression: Annotated[str, Argument(metavar="ID", help="As the night's report gives it.")],
    reason: Annotated[str, Option("--reason", metavar="TEXT", help="The dashboard shows it.")],
    history: Folder = _HISTORY,
) -> None:
    """Accept a regression, so that it is no longer measured or reported."""
    from ...nightly import acceptance

    acceptance.accept(regression, reason, history)


@nightly.command()
def pull(
    history: Folder = _HISTORY, remote: Remote = "origin", config: options.Config = DEFAULT_CONFIG
) -> None:
    """Add the data branch's records to the history."""
    from ...config.load import load
    from ...github.nightly import steps

    steps.pull(load(config), history, remote)


@nightly.command()
def push(
    history: Folder = _HISTORY, remote: Remote = "origin", config: options.Config = DEFAULT_CONFIG
) -> None:
    """Add the history's records to the data branch."""
    from ... import progress
    from ...config.load import load
    from ...github.nightly import steps

    print(f"Files pushed: {steps.push(load(config), history, remote, progress.for_stderr())}")


@nightly.command()
def plan(config: options.Config = DEFAULT_CONFIG) -> None:
    """Workflow step: list the runners."""
    from ...config.load import load
    from ...github.nightly import planning

    planning.plan(load(config))


@nightly.command()
def wait(config: options.Config = DEFAULT_CONFIG) -> None:
    """Workflow step: find out whether a runner is offline."""
    from ...config.load import load
    from ...github.nightly import steps

    print(f"Not started: {', '.join(steps.wait(load(config))) or 'none'}")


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
    from ...github.nightly import steps

    steps.publish(load(config), incoming, history, remote, progress.for_stderr())
