from enum import StrEnum
from typing import Annotated

from typer import Exit, Option

from ...errors import EXIT_BY_VERDICT
from ...resources import DEFAULT_CONFIG
from .. import options


class Wanted(StrEnum):
    broken = "broken"
    slower = "slower"
    faster = "faster"


def bisect(
    good: Annotated[str, Option("--good", metavar="REV", help="Before the change.")],
    bad: Annotated[str, Option("--bad", metavar="REV", help="After the change.")],
    find: Annotated[
        Wanted | None, Option("--find", help="The change to look for. [default: the first that is there]")
    ] = None,
    repo: options.Repo = ".",
    config: options.Config = DEFAULT_CONFIG,
    runner: options.RunnerName = None,
    suite: options.Suites = None,
    set_: options.GridOverrides = None,
    model: options.Models = None,
    budget: Annotated[
        str | None, Option("--budget", metavar="TIME", help="Start no step after this long, such as 1h.")
    ] = None,
    threshold: options.Threshold = None,
    out: options.Out = None,
    output_format: options.OutputFormat = options.Format.term,
) -> None:
    """Find the commit that broke something or changed its speed.

    Exits 0 with a culprit that a fresh run against its parent has confirmed, and 3 without one.
    """
    from ... import progress
    from ...bisect import search
    from ...bisect.comparer import open_comparer
    from ...bisect.report import report_bisection
    from ...engine.plan import job_for_this_machine
    from ...engine.request import parse_request
    from ...record.storage import RUN_FILE
    from ...report.output import REPORT_FILE
    from ..results import deliver_search, fresh_output_folder

    request = parse_request(config, runner, suite, set_, threshold=threshold, models=model, budget=budget)
    job = job_for_this_machine(request)
    folder = fresh_output_folder(out)
    with open_comparer(job, repo, folder, progress.for_stderr()) as comparer:
        result = search.bisect(comparer, good, bad, find.value if find else None)
    evidence = comparer.made[-1] if result.culprit else comparer.made[0]
    deliver_search(report_bisection(result), evidence.run, output_format, folder)
    comparer.progress.say(f"Saved {RUN_FILE}, {REPORT_FILE} and each step's run in {folder}")
    raise Exit(0 if result.culprit else EXIT_BY_VERDICT["unmeasured"])
