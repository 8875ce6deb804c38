"""The measure stage: takes the device, checks its health, and measures every suite of the job."""

import time
from collections.abc import Mapping, Sequence

from ..binaries.programs import Programs
from ..config.settings import Runner
from ..errors import CannotMeasure
from ..hardware import device_lock, host
from ..hardware.canary import require_healthy
from ..hardware.monitor import watching_all
from ..judge.verdict import judge
from ..measure.adapter import SuiteContext
from ..measure.budget import Budget
from ..record import Part, Problem
from .adapters import make_adapters
from .building import Builds
from .context import suite_context
from .early_stop import EarlyStop
from .energy import has_work, measure_energy
from .jit import inspect_jit_kernels
from .launches import SuiteLauncher, effect_of_losing
from .loop import launch_until_decided
from .peaks import has_rates, measure_peaks
from .selection import empty_record
from .tracing.preparation import prepare_tracing
from .tracing.stage import TraceStage
from .untimed import untimed_work_beside
from .workspace import Workspace


def measure(
    workspace: Workspace, builds: Builds, early_stop: EarlyStop | None = None, only_verdicts: bool = False
) -> None:
    """Measures the candidates that were built, and adds the samples to their runs."""
    job = workspace.job
    if not builds.candidates or not job.suites:
        return
    parts = {candidate.name: workspace.parts[candidate.name] for candidate in builds.candidates}
    with suite_context(workspace, builds, Budget(job.budget_seconds)) as context:
        with workspace.timing("probes"):
            launchers = _make_launchers(workspace, context, parts)
            tracing = prepare_tracing(workspace, builds, context, parts)
        with (
            device_lock.hold(job.runner.cards, job.runner.env, workspace.progress),
            workspace.timing("device"),
            watching_all(context.monitor, context.other_monitors) as conditions,
        ):
            for part in parts.values():
                part.conditions = conditions
            _check_device(job.runner, parts)
            launchers = _measure_suites(workspace, context, launchers, tracing, parts, early_stop)
            if job.settings.inspect:
                inspect_jit_kernels(launchers, parts, Programs(builds.builder.sandbox))
            if not only_verdicts and not any(part.goes_on for part in parts.values()):
                _measure_after_the_verdict(workspace, context, launchers, parts)


def _make_launchers(
    workspace: Workspace, context: SuiteContext, parts: Mapping[str, Part]
) -> list[SuiteLauncher]:
    """Makes each suite's adapter, which may compile, before the device is taken."""
    job = workspace.job
    for part in parts.values():
        part.suites += [empty_record(job, suite) for suite in job.suites]
    adapters = make_adapters(workspace, context, job.suites)
    launchers = []
    for suite in job.suites:
        made = adapters[suite.name]
        if isinstance(made, CannotMeasure):
            for part in parts.values():
                part.problems.append(Problem.from_error(effect_of_losing(suite), made, suite.name))
        else:
            launchers.append(SuiteLauncher(job, suite, made, parts, workspace.make_schedule))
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
    launchers: list[SuiteLauncher],
    tracing: TraceStage | None,
    parts: Mapping[str, Part],
    early_stop: EarlyStop | None,
) -> list[SuiteLauncher]:
    """Gives the suites that it has measured, with those that the trace added."""
    progress, budget = workspace.progress, context.budget
    started = time.monotonic()
    budget.start()
    try:
        beside = untimed_work_beside([launcher.adapter for launcher in launchers], budget, progress)
        with workspace.timing("trace"), context.monitor.not_timing(), beside:
            if tracing:
                launchers = tracing.choose_cells(launchers)
            elif context.lanes.fitting > 1:  # only suites that know their cells can be launched together
                for launcher in (launcher for launcher in launchers if not launcher.suite.one_shot):
                    launcher.find_cells()
                    launcher.check_ahead()
        with workspace.timing("measure"):
            has_stopped = launch_until_decided(launchers, parts, progress, budget, workspace.save, early_stop)
        if tracing:
            with workspace.timing("trace"), context.monitor.not_timing():
                tracing.explain(launchers)
    finally:
        for part in parts.values():
            part.seconds = round(time.monotonic() - started, 2)
    for part in parts.values():
        part.goes_on = has_stopped
    return launchers


def _measure_after_the_verdict(
    workspace: Workspace, context: SuiteContext, launchers: Sequence[SuiteLauncher], parts: Mapping[str, Part]
) -> None:
    """Adds what only explains. The runs are whole without it, even if it is interrupted."""
    for part in parts.values():
        part.finished = True
    with workspace.timing("energy"), context.monitor.not_timing():
        with_energy = [
            name for name in parts if context.monitor.measures_energy and has_work(launchers, name)
        ]
        has_peaks = workspace.job.settings.inspect and has_rates(parts)
        # On a GPU the peaks take a few seconds too.
        with_more = list(parts) if has_peaks and not workspace.job.runner.is_cpu else with_energy
        if with_more:
            workspace.save()
        for candidate in with_more:
            verdict = judge(workspace.runs[candidate]).verdict
            subject = "Its energy is" if candidate in with_energy else "The device's peaks are"
            workspace.progress.say(f"Verdict: {verdict}. {subject} measured next; Ctrl-C skips that.")
        if has_peaks:
            measure_peaks(workspace.job.runner, context, launchers, parts)
        for candidate in with_energy:
            measure_energy(launchers, candidate, workspace.progress, context.budget)
