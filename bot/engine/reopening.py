"""Makes the arms of a stored run ready to be started again."""

import contextlib
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..config.suites import AnySuite
from ..errors import CannotMeasure, InputError, MeasuringError
from ..hardware import device_lock
from ..hardware.monitor import Monitor
from ..measure.adapter import Adapter, SuiteContext
from ..measure.budget import Budget
from ..measure.kinds import adapter_makers
from ..progress import Progress
from ..record import ARMS, Run
from .building import Builds, build
from .plan import job_for_this_machine
from .stored_command import request_and_sources
from .workspace import Workspace, open_workspace, suite_variables


class Reopened:
    def __init__(self, workspace: Workspace, builds: Builds, scratch: Path) -> None:
        self.logs = workspace.out / "logs"
        self._workspace = workspace
        self._context = SuiteContext(
            builds.baseline,
            builds.candidates,
            {},
            builds.builder,
            self.logs,
            scratch,
            Budget(),
            Monitor(None, False),
        )

    def suite(self, name: str) -> AnySuite:
        job = self._workspace.job
        for suite in (*job.suites, *job.settings.suite):
            if suite.name == name:
                return suite
        raise InputError(f"the config no longer has the suite '{name}'")

    def adapter(self, suite_name: str) -> Adapter:
        """Gives one that has surveyed its suite."""
        suite, workspace = self.suite(suite_name), self._workspace
        context = replace(self._context, env=suite_variables(workspace.job, suite, workspace.sources.spec))
        with contextlib.closing(adapter_makers([suite])[suite.name](context)) as adapter:
            adapter.survey(["head"])
        return adapter


@contextlib.contextmanager
def reopen(run: Run, runner: str, progress: Progress) -> Iterator[Reopened]:
    """Builds what is no longer in the cache, and holds the device."""
    request, sources = request_and_sources(run, runner)
    job = job_for_this_machine(request)
    failure = None
    with tempfile.TemporaryDirectory() as out, open_workspace(job, sources, Path(out), progress) as workspace:
        _require_same_code(run, workspace)
        try:
            builds = _build(workspace)
            with (
                tempfile.TemporaryDirectory(dir=workspace.cache.root / "scratch") as scratch,
                device_lock.hold(job.runner.cards, job.runner.env, progress),
            ):
                yield Reopened(workspace, builds, Path(scratch))
        except MeasuringError as error:  # the workspace would only note it in a run that nobody reads
            failure = CannotMeasure(str(error), error.excerpt)
    if failure:
        raise failure


def _require_same_code(run: Run, workspace: Workspace) -> None:
    for arm in ARMS:
        then, now = getattr(run, arm), getattr(workspace.runs["head"], arm)
        if then.tree and then.tree != now.tree:
            raise InputError(f"{arm} ({then.label}) has changed since this run; run it again first")


def _build(workspace: Workspace) -> Builds:
    builds = build(workspace)
    for arm, built in workspace.parts["head"].builds.items():
        if not built.ok:
            raise CannotMeasure(f"{arm} does not build", built.excerpt, detail=built.reason)
    return builds
