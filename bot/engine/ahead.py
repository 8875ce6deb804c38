"""Fills the cache for comparisons that are yet to be asked for."""

import tempfile
from dataclasses import replace
from pathlib import Path

from ..build.sources import BASE, SourceSpec
from ..errors import EXIT_BY_VERDICT, CannotMeasure
from ..measure.budget import Budget
from ..progress import Progress
from ..record import Build
from .building import build
from .head_start import study_baseline
from .plan import Job
from .workspace import open_workspace


def build_ahead(job: Job, spec: SourceSpec, progress: Progress, use_device: bool) -> int:
    """Builds the arms, which may be a baseline alone. Gives the exit code that a comparison would have."""
    outcomes: dict[str, Build] = {}
    with tempfile.TemporaryDirectory() as out, open_workspace(job, spec, Path(out), progress) as workspace:
        try:
            builds = build(workspace)
        except CannotMeasure as error:
            outcomes[BASE] = Build("blocked", reason=str(error), excerpt=error.excerpt)
        else:
            outcomes[BASE] = builds.outcome
            outcomes |= {name: part.builds["head"] for name, part in workspace.parts.items()}
            if use_device and builds.outcome.ok:
                study_baseline(workspace, replace(builds, candidates=[]), Budget(), nothing_compiles=True)
    for name, outcome in outcomes.items():
        if not outcome.ok:
            for line in [f"{name} does not build: {outcome.reason}", *outcome.excerpt.splitlines()]:
                progress.say(line)
            return EXIT_BY_VERDICT["broken" if name != BASE and outcome.status == "failed" else "unmeasured"]
    progress.say(f"Ready: {' and '.join(outcomes)}")
    return 0
