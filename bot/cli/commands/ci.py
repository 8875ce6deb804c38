from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Exit, Option, Typer

from ...resources import DEFAULT_CONFIG
from .. import options

ci = Typer(
    help="The steps of the GitHub workflows that init writes.", no_args_is_help=True, rich_markup_mode=None
)
_Out = Annotated[Path, Option("--out", metavar="DIR", help="Gets the job's artifact.")]


class _Gate(StrEnum):
    status = "status"
    check = "check"


@ci.command()
def plan(
    config: options.Config = DEFAULT_CONFIG,
    gate: Annotated[
        _Gate, Option(help="What a branch rule requires. `status` needs statuses: write.")
    ] = _Gate.check,
) -> None:
    """Decide what the event calls for, and pin its commits."""
    from ...github import events
    from ...github.planner import Workflow
    from ...progress import Lines

    events.plan(Workflow(config, "status" if gate is _Gate.status else "check"), Lines())


@ci.command()
def bench(
    runner: Annotated[str, Option("--runner", metavar="NAME", help="The config's entry for this machine.")],
    out: _Out,
    shard: Annotated[int, Option(metavar="I", min=1, help="Which of the runner's shards this is.")] = 1,
    tell_early: Annotated[
        bool, Option("--tell-early", help="Stop at a loss if much is left, and set the output `verdict`.")
    ] = False,
) -> None:
    """Build and measure one runner's part of the plan. Exits 0 on any verdict."""
    from ...github import bench
    from ...progress import Lines
    from ..results import fresh_output_folder

    bench.bench(runner, shard, fresh_output_folder(out), Lines(), tell_early)


@ci.command("compile")
def compile_for(
    runner: Annotated[str, Option("--runner", metavar="NAME", help="The config's entry to compile for.")],
) -> None:
    """Compile the plan's commits for a runner, into ccache's remote storage."""
    from ...github import bench
    from ...progress import Lines

    bench.compile_for(runner, Lines())


@ci.command()
def report(
    out: _Out,
    after: Annotated[
        str | None, Option(metavar="JOB", help="The bench job that has just ended. [default: wait for all]")
    ] = None,
) -> None:
    """Judge the runners' results, and publish."""
    from ...github.publish import publish
    from ...progress import Lines
    from ..results import fresh_output_folder

    raise Exit(publish(fresh_output_folder(out), after, Lines()))
