"""The measure stage: takes the device, checks its health, and measures every suite of the job."""

import os
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..config.settings import Runner
from ..errors import CannotMeasure
from ..hardware import cards, device_lock, host
from ..hardware.canary import require_healthy
from ..hardware.monitor import Monitor, watching_all
from ..hardware.sensors import find_sensor
from ..measure.adapter import SuiteContext
from ..measure.budget import Budget
from ..record import Part, Problem
from .building import Builds
from .energy import measure_energy
from .launches import SuiteLauncher, effect_of_losing, launch_until_decided
from .peaks import measure_peaks
from .selection import empty_record
from .tracing.preparation import prepare_tracing
from .tracing.stage import TraceStage
from .untimed import untimed_work_beside
from .workspace import Workspace


def measure(workspace: Workspace, builds: Builds) -> None:
    """Measures the candidates that were built, and adds the samples to their runs."""
    job = workspace.job
    if not builds.candidates or not job.suites:
        return
    parts = {candidate.name: workspace.parts[candidate.name] for candidate in builds.candidates}
    monitor, *other_monitors = [
        _monitor_for(job.runner, card, job.settings.energy) for card in job.runner.cards
    ]
    with tempfile.TemporaryDirectory(
        dir=workspace.cache.root / "scratch", ignore_cleanup_errors=True
    ) as scratch:
        context = SuiteContext(
            baseline=builds.baseline,
            candidates=builds.candidates,
            env={},
            builder=builds.builder,
            logs=workspace.out / "logs",
            scratch=Path(scratch),
            budget=Budget(job.budget_seconds),
            monitor=monitor,
            other_monitors=other_monitors,
        )
        launchers = _make_launchers(workspace, context, parts)
        tracing = prepare_tracing(workspace, builds, context, parts)
        with (
            device_lock.hold(job.runner.cards, job.runner.env, workspace.progress),
            watching_all(monitor, other_monitors) as conditions,
        ):
            for part in parts.values():
                part.conditions = conditions
            _check_device(job.runner, parts)
            _measure_suites(workspace, context, launchers, tracing, parts)


def _monitor_for(runner: Runner, device: str, energy: bool) -> Monitor:
    card = cards.physical_device(device, {**os.environ, **runner.env})
    arch = host.CPU_ARCH if runner.device.lower() == host.CPU_ARCH else runner.arch
    return Monitor(find_sensor(card, arch), energy)


def _make_launchers(
    workspace: Workspace, context: SuiteContext, parts: Mapping[str, Part]
) -> list[SuiteLauncher]:
    """Makes each suite's adapter, which may compile, before the device is taken."""
    launchers = []
    for suite in workspace.job.suites:
        for part in parts.values():
            part.suites.append(empty_record(workspace.job, suite))
        make_adapter = workspace.adapter_makers[suite.name]
        try:
            adapter = make_adapter(replace(context, env=workspace.suite_variables[suite.name]))
        except CannotMeasure as error:
            for part in parts.values():
                part.problems.append(Problem.from_error(effect_of_losing(suite), error, suite.name))
        else:
            launchers.append(SuiteLauncher(workspace.job, suite, adapter, parts))
    return launchers


def _check_device(runner: Runner, parts: Mapping[str, Part]) -> None:
    """Raises CannotMeasure for an unfit AMD card, and warns of one that could not be checked."""
    if not runner.arch.startswith("gfx"):
        return
    warnings = dict.fromkeys(require_healthy(runner.arch, card, runner.env) for card in runner.cards)
    for part in parts.values():
        for warning in filter(None, warnings):
            part.problems.append(Problem("warning", warning))
        if host.is_wsl():
            detail = "the card's clocks and other users go unseen"
            part.problems.append(Problem.of("warning", "ROCm under WSL is not supported", detail))


def _measure_suites(
    workspace: Workspace,
    context: SuiteContext,
    launchers: Sequence[SuiteLauncher],
    tracing: TraceStage | None,
    parts: Mapping[str, Part],
) -> None:
    started = time.monotonic()
    context.budget.start()
    try:
        with context.monitor.not_timing(), untimed_work_beside(launchers, context.budget, workspace.progress):
            if tracing:
                launchers = tracing.choose_cells(launchers)
        launch_until_decided(launchers, parts, workspace.progress, context.budget, workspace.save)
        if tracing:
            with context.monitor.not_timing():
                tracing.explain(launchers)
    finally:
        for part in parts.values():
            part.seconds = round(time.monotonic() - started, 2)
    with context.monitor.not_timing():
        if workspace.job.settings.inspect:
            measure_peaks(workspace.job.runner, context, launchers, parts)
        for candidate in parts if context.monitor.measures_energy else ():
            measure_energy(launchers, candidate, workspace.progress, context.budget)
