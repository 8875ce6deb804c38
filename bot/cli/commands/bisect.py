import time
from enum import StrEnum
from typing import Annotated, cast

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
    from ...bisect.comparer import Comparer
    from ...bisect.report import report_bisection
    from ...build.cache import Cache
    from ...build.repository import open_repository
    from ...build.sources import SourceSpec
    from ...config.arguments import parse_duration
    from ...engine.request import Request
    from ...history.readings import Finding
    from ...record import storage
    from ...report.output import REPORT_FILE
    from ..results import emit, fresh_output_folder

    request = Request(
        config, runner, suite or [], set_ or [], threshold=threshold, budget=budget, models=model or []
    )
    job, shown = request.job(SourceSpec(repo), lambda: fresh_output_folder(out)), progress.for_stderr()
    seconds = parse_duration(budget, "--budget")
    deadline = time.monotonic() + seconds if seconds else None
    comparer, finding = Comparer(job, shown), cast("Finding | None", find and find.value)
    with open_repository(repo, Cache(job.settings.cache.max_gb, shown).root, shown) as repository:
        ends = repository.resolve(good), repository.resolve(bad)
        result = search.bisect(comparer, repository, *ends, finding, deadline)
    report = report_bisection(result)
    emit(report.render(output_format))
    storage.save(comparer.made[-1 if result.culprit else 0].run, job.out)
    storage.write_atomically(job.out / REPORT_FILE, report.markdown.encode())
    shown.say(f"Saved {storage.RUN_FILE}, {REPORT_FILE} and each step's run in {job.out}")
    raise Exit(0 if result.culprit else EXIT_BY_VERDICT["unmeasured"])
