from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from ...resources import DEFAULT_CONFIG
from .. import options


def tune(
    vary: Annotated[
        list[str] | None,
        Option(metavar="NAME=A,B", help="Values for @NAME@, and for the variable NAME. Several multiply."),
    ] = None,
    vary_env: Annotated[
        list[str] | None,
        Option(metavar="NAME=A,B", help="Values for the probes alone, which share one build."),
    ] = None,
    repo: options.Repo = ".",
    base: options.Base = None,
    head: Annotated[
        list[str] | None,
        Option("--head", metavar="REV", help="Each is a candidate. [default: the working tree]"),
    ] = None,
    pr: options.PullRequest = None,
    base_dir: options.BuiltTree = None,
    head_dir: Annotated[
        list[Path] | None, Option(metavar="DIR", help="A candidate that is already built.")
    ] = None,
    base_env: options.BaseVariables = None,
    head_env: options.HeadVariables = None,
    base_build_env: options.BaseBuildVariables = None,
    head_build_env: options.HeadBuildVariables = None,
    config: options.Config = DEFAULT_CONFIG,
    runner: options.RunnerName = None,
    suite: options.Suites = None,
    set_: options.GridOverrides = None,
    control: options.Controls = None,
    model: options.Models = None,
    only_moved: options.OnlyMoved = None,
    shard: options.Shard = None,
    budget: options.Budget = None,
    full: options.Full = False,
    dry_run: options.DryRun = False,
    sandbox: options.Sandbox = False,
    threshold: options.Threshold = None,
    out: options.Out = None,
    output_format: options.OutputFormat = options.Format.term,
) -> None:
    """Find the best value for each shape, and prove it on fresh samples."""
    from ... import progress
    from ...build.sources import SourceSpec, parse_arm
    from ...engine.plan import job_for_this_machine
    from ...engine.request import parse_request
    from ...tune import tuning
    from ...tune.candidates import parse_variation
    from ..results import deliver_forecast, deliver_tuning, fresh_output_folder

    places = [
        *((name, None) for name in dict.fromkeys(head or [])),
        *((None, path) for path in head_dir or []),
    ]
    heads = [parse_arm("head", *place, head_env, head_build_env) for place in places or [(None, None)]]
    variation = parse_variation(heads, vary or [], vary_env or [])
    sources = SourceSpec(repo, parse_arm("base", base, base_dir, base_env, base_build_env), [], pr, sandbox)
    job = job_for_this_machine(
        parse_request(
            config,
            runner,
            suite,
            set_,
            controls=control,
            threshold=threshold,
            models=model,
            full=full,
            only_moved=only_moved,
            shard=shard,
            budget=budget,
        )
    )
    if dry_run:
        candidates = [{"values": values} for values, _ in variation.candidates()]
        deliver_forecast(
            tuning.expected_cost(job, variation),
            output_format,
            tuning.describe_cost(job, variation),
            candidates=candidates,
        )
        return
    folder = fresh_output_folder(out)
    found = tuning.tune(job, sources, variation, folder, progress.for_stderr())
    raise Exit(deliver_tuning(found, output_format, folder))
