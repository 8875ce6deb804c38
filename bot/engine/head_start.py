"""Does base's untimed work ahead of a comparison: its trace, its tests and its references.

The comparison finds the results among those that are kept, and does whatever is missing.
"""

import contextlib
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from itertools import tee

from pydantic import TypeAdapter

from ..build.cache import key_of
from ..config.suites import AnySuite
from ..errors import CannotMeasure, MeasuringError
from ..hardware import device_lock
from ..measure.adapter import Adapter, Survey
from ..measure.budget import Budget, OutOfTime
from ..measure.kept import Kept
from ..record import Cell
from .adapters import make_adapters
from .building import Builds
from .context import suite_context
from .rehearsal import rehearse
from .selection import select
from .tracing.preparation import prepare_tracing
from .tracing.stage import TraceStage
from .untimed import untimed_work_beside
from .workspace import Workspace

_DONE = TypeAdapter(bool)
_Surveyed = tuple[AnySuite, Adapter, Survey, list[Cell]]


def study_baseline(
    workspace: Workspace, builds: Builds, budget: Budget, nothing_compiles: bool = False
) -> None:
    """`builds` hold no candidate. Ending the budget stops the work."""
    job = workspace.job
    suites = [suite for suite in job.suites if not (suite.needs_model or suite.compiles_as_it_runs)]
    if not (suites and builds.baseline.results):
        return
    kept = Kept.in_folder(builds.baseline.results)
    name = key_of([suite.model_dump() for suite in suites], job.runner.model_dump(), job.shard, job.shards)
    if kept.load(name, _DONE):
        return
    with suite_context(workspace, builds, budget) as context, workspace.progress.task("Preparing base"):
        made = make_adapters(workspace, context, suites)
        adapters = {name: each for name, each in made.items() if not isinstance(each, CannotMeasure)}
        tracing = prepare_tracing(workspace, builds, context, parts={})
        with (
            device_lock.hold(job.runner.cards, job.runner.env, workspace.progress),
            workspace.timing("device"),
        ):
            with untimed_work_beside(list(adapters.values()), budget, workspace.progress):
                studied = _study_probes(workspace, tracing, budget, adapters)
            for suite, adapter, survey, cells in studied:
                if nothing_compiles and survey.wants_a_rehearsal:
                    timed = [cell for cell in cells if cell not in survey.untimed]
                    rehearse(adapter, timed, survey.lanes, context.logs / f"{suite.name}-base.log")
    if not budget.spent:
        kept.save(name, _DONE, True)


def _study_probes(
    workspace: Workspace, tracing: TraceStage | None, budget: Budget, adapters: Mapping[str, Adapter]
) -> list[_Surveyed]:
    with ThreadPoolExecutor() as checking:
        try:
            to_trace, surveyed = tee(_surveyed(workspace, adapters, checking, is_traced=tracing is not None))
            if tracing:
                tracing.trace_base(to_trace)
            return list(surveyed)
        except BaseException:
            budget.end()
            raise


def _surveyed(
    workspace: Workspace, adapters: Mapping[str, Adapter], checking: Executor, is_traced: bool
) -> Iterator[_Surveyed]:
    """Gives each suite of probes with the cells to trace, and starts to check those that are not timed."""
    for suite in workspace.job.suites:
        if suite.one_shot or suite.name not in adapters or not (is_traced or suite.finds_ops):
            continue
        with contextlib.suppress(MeasuringError, OutOfTime):
            with contextlib.closing(adapters[suite.name]) as adapter:
                survey = adapter.survey([])
            records = select(workspace.job, suite, survey).cells_and_points
            if survey.check_ahead:
                checking.submit(survey.check_ahead, [], [each.cell for each in records if not each.timed])
            # A footprint can spare head a check too.
            traced = [each for each in records if each.timed or survey.self_contained]
            yield suite, adapter, survey, [each.cell for each in traced if not each.muted]
