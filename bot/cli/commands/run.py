from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from ...resources import DEFAULT_CONFIG
from .. import options


def run(
    repo: options.Repo = ".",
    base: Annotated[str | None, Option("--base", metavar="REV", help="[default: HEAD]")] = None,
    head: Annotated[str | None, Option("--head", metavar="REV", help="[default: the working tree]")] = None,
    pr: Annotated[
        int | None, Option("--pr", metavar="N", min=1, help="A pull request, against its merge-base.")
    ] = None,
    base_dir: Annotated[Path | None, Option(metavar="DIR", help="A tree that is already built.")] = None,
    head_dir: Annotated[Path | None, Option(metavar="DIR", help="A tree that is already built.")] = None,
    base_env: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="For base's probes alone.")
    ] = None,
    head_env: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="For head's probes alone.")
    ] = None,
    base_build_env: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="For base's build alone.")
    ] = None,
    head_build_env: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="For head's build alone.")
    ] = None,
    config: options.Config = DEFAULT_CONFIG,
    runner: options.RunnerName = None,
    suite: options.Suites = None,
    set_: options.GridOverrides = None,
    control: Annotated[
        list[str] | None, Option(metavar="KEY=A,B", help="Marks cells that should not move. Repeatable.")
    ] = None,
    model: options.Models = None,
    only_moved: Annotated[
        Path | None, Option(metavar="RUN", help="Only the cells that moved or broke in a stored run.")
    ] = None,
    shard: Annotated[str | None, Option(metavar="I/N", help="This machine's share of the cells.")] = None,
    budget: options.Budget = None,
    full: Annotated[bool, Option("--full", help="Measure in full even what runs no changed code.")] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="List the suites, cells and expected time, and build nothing.")
    ] = False,
    sandbox: Annotated[bool, Option("--sandbox", help="Treat the code as untrusted.")] = False,
    threshold: options.Threshold = None,
    out: options.Out = None,
    output_format: options.OutputFormat = options.Format.term,
) -> None:
    """Build two revisions, measure both, and judge head."""
    from ... import progress
    from ...build.sources import ArmSpec, SourceSpec
    from ...config.arguments import parse_variables
    from ...engine.comparison import compare_two
    from ...engine.forecast import forecast
    from ...engine.plan import job_for_this_machine
    from ...engine.request import parse_request
    from ..results import deliver, deliver_forecast, fresh_output_folder

    reads_from_out = out and only_moved and only_moved.resolve().is_relative_to(out.resolve())
    if out and out.is_dir() and not reads_from_out and not dry_run:
        fresh_output_folder(out)  # at once, since a mistake in the options or the config ends the run too
    baseline = ArmSpec(
        base,
        base_dir,
        env=parse_variables(base_env or [], "--base-env"),
        build_env=parse_variables(base_build_env or [], "--base-build-env"),
    )
    candidate = ArmSpec(
        head,
        head_dir,
        env=parse_variables(head_env or [], "--head-env"),
        build_env=parse_variables(head_build_env or [], "--head-build-env"),
    )
    request = parse_request(
        config,
        runner,
        suite,
        set_,
        controls=control,
        threshold=threshold,
        models=model,
        only_moved=only_moved,
        shard=shard,
        budget=budget,
        full=full,
    )
    job = job_for_this_machine(request)
    if dry_run:
        deliver_forecast(forecast(job), output_format)
        return
    folder = fresh_output_folder(out)
    sources = SourceSpec(repo, baseline, [candidate], pr, untrusted=sandbox)
    result = compare_two(job, sources, folder, progress.for_stderr())
    raise Exit(deliver(result, output_format, folder))
