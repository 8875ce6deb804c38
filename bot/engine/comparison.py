"""Runs a planned job through its stages: build, inspect, and then select, trace and measure."""

from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..binaries.read_ahead import ReadAhead
from ..build.sources import SourceSpec
from ..progress import Progress
from ..record import Plan, PlannedRunner, Run
from . import forecast
from .building import build
from .early_stop import EarlyStop
from .head_start import study_baseline
from .inspecting import inspect
from .measuring import measure
from .plan import Job
from .workspace import open_workspace


def compare(
    job: Job,
    spec: SourceSpec,
    out: Path,
    progress: Progress,
    *,
    survive_interrupt: bool = False,
    early_stop: EarlyStop | None = None,
) -> list[Run]:
    """Gives a run for each candidate, against the baseline. The runs and the logs are also saved in `out`.

    With `survive_interrupt`, Ctrl-C ends the stages, and the runs come back marked as unfinished.
    """
    runs: list[Run] = []
    try:
        with open_workspace(job, spec, out, progress) as workspace:
            runs = list(workspace.runs.values())
            with closing(ReadAhead()) as read_ahead:
                with workspace.timing("build"):
                    builds = build(workspace, partial(study_baseline, workspace), read_ahead)
                with workspace.timing("inspect"):
                    builds = inspect(workspace, builds, read_ahead)
            measure(workspace, builds, early_stop)
    except KeyboardInterrupt:
        if runs:
            progress.say("Interrupted; what was measured so far is kept")
        if not (runs and survive_interrupt):
            raise
    return runs


def compare_two(job: Job, spec: SourceSpec, out: Path, progress: Progress, tell_early: bool = False) -> Run:
    """Compares one head for somebody who is waiting: it says the cost first, and survives Ctrl-C.

    With `tell_early` it stops at a confirmed loss if much work is left. The run then `goes_on`.
    """
    expected = forecast.forecast(job)
    progress.say(forecast.describe(expected))
    early_stop = EarlyStop(expected.seconds) if tell_early else None
    (run,) = compare(job, spec, out, progress, survive_interrupt=True, early_stop=early_stop)
    forecast.remember(job, run.parts[0])
    return run


def only_build(job: Job, spec: SourceSpec, out: Path, progress: Progress) -> list[Run]:
    """Runs the build stage alone. The runs plan no more than that, so they say whether each arm builds."""
    planned = PlannedRunner(job.runner.name, [], job.runner.arch, build_only=True)
    with open_workspace(replace(job, plan=Plan([planned])), spec, out, progress) as workspace:
        build(workspace)
    return list(workspace.runs.values())
