from typing import Annotated

from typer import Exit, Option

from ...resources import DEFAULT_CONFIG
from .. import options


def run(
    repo: options.Repo = ".",
    base: options.Base = None,
    head: Annotated[str | None, Option("--head", metavar="REV", help="[default: the working tree]")] = None,
    pr: options.PullRequest = None,
    base_dir: options.BuiltTree = None,
    head_dir: options.BuiltTree = None,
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
    """Build two revisions, measure both, and judge head."""
    from ... import progress
    from ...build.sources import SourceSpec, parse_arm
    from ...engine.comparison import compare_two
    from ...engine.forecast import forecast
    from ...engine.plan import job_for_this_machine
    from ...engine.request import parse_request
    from ..results import deliver, deliver_forecast, fresh_output_folder

    reads_from_out = out and only_moved and only_moved.resolve().is_relative_to(out.resolve())
    if out and out.is_dir() and not reads_from_out and not dry_run:
        fresh_output_folder(out)  # at once, since a mistake in the options or the config ends the run too
    baseline = parse_arm("base", base, base_dir, base_env, base_build_env)
    candidate = parse_arm("head", head, head_dir, head_env, head_build_env)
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
