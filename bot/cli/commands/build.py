from typing import Annotated

from typer import Exit, Option

from ...resources import DEFAULT_CONFIG
from .. import options


def build(
    repo: options.Repo = ".",
    base: options.Base = None,
    head: Annotated[str | None, Option("--head", metavar="REV", help="Build this revision too.")] = None,
    config: options.Config = DEFAULT_CONFIG,
    runner: options.RunnerName = None,
    suite: options.Suites = None,
    model: options.Models = None,
    compile_only: Annotated[
        bool, Option("--compile-only", help="Leave the device alone: do not trace or test base.")
    ] = False,
) -> None:
    """Build, trace and test a base ahead, so that later runs need not."""
    from ... import progress
    from ...build.sources import ArmSpec, SourceSpec
    from ...engine.ahead import build_ahead
    from ...engine.plan import job_for_this_machine
    from ...engine.request import parse_request

    job = job_for_this_machine(parse_request(config, runner, suite, None, models=model))
    sources = SourceSpec(repo, ArmSpec(base), [ArmSpec(head)] if head else [], may_be_alike=True)
    raise Exit(build_ahead(job, sources, progress.for_stderr(), use_device=not compile_only))
