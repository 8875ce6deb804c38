"""Makes what the adapters of a job work with."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..config.settings import Runner
from ..hardware import cards, host
from ..hardware.lanes import Lanes, fitting_lanes
from ..hardware.monitor import Monitor
from ..hardware.reading import Sensor
from ..hardware.sensors import find_sensor
from ..measure.adapter import SuiteContext
from ..measure.budget import Budget
from .building import Builds
from .tracing.base_tracer import BaseTracer
from .tracing.untouched import candidates_with_the_same_code, replaced_code
from .workspace import Workspace


@contextlib.contextmanager
def suite_context(workspace: Workspace, builds: Builds, budget: Budget) -> Iterator[SuiteContext]:
    """It lacks only a suite's own variables."""
    runner, settings = workspace.job.runner, workspace.job.settings
    sensors = [sensor_for(runner, card) for card in runner.cards]
    monitor, *other_monitors = [Monitor(sensor, settings.energy) for sensor in sensors]
    scratches = workspace.cache.root / "scratch"
    with tempfile.TemporaryDirectory(dir=scratches, ignore_cleanup_errors=True) as scratch:
        yield SuiteContext(
            baseline=builds.baseline,
            candidates=builds.candidates,
            env={},
            builder=builds.builder,
            logs=workspace.out / "logs",
            scratch=Path(scratch),
            budget=budget,
            monitor=monitor,
            other_monitors=other_monitors,
            lanes=Lanes(runner.lanes, runner.lanes or fitting_lanes(sensors[0], len(builds.candidates) + 1)),
            working_copy=_working_copy(workspace),
            same_code=candidates_with_the_same_code(workspace, builds),
            replaced_code=replaced_code(workspace, builds),
            footprint_tracer=BaseTracer(builds, Path(scratch), settings.trace and settings.inspect).get,
        )


def _working_copy(workspace: Workspace) -> Path | None:
    repository = workspace.sources.baseline.repository
    return repository.local.resolve() if repository and repository.local else None


def sensor_for(runner: Runner, device: str) -> Sensor | None:
    card = cards.physical_device(device, {**os.environ, **runner.env})
    arch = host.CPU_ARCH if runner.device.lower() == host.CPU_ARCH else runner.arch
    return find_sensor(card, arch)
