"""Runs the checks that apply to one runner."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .. import demo
from ..build.recipe import runner_variables
from ..config.load import load
from ..config.settings import Runner, Settings
from ..engine.runners import LOCAL_RUNNER, runner_for_this_machine
from ..errors import InputError
from ..hardware import canary, device_lock, host
from ..hardware.cards import architectures_in_use, physical_device
from ..hardware.sensors import find_sensor
from ..progress import Progress
from ..resources import DEFAULT_CONFIG
from . import gpu, machine
from .findings import Finding
from .trials import Trials


@dataclass(frozen=True)
class Checkup:
    settings: Settings
    runner: Runner
    progress: Progress

    @classmethod
    def of(cls, config: str | None, runner_name: str | None, progress: Progress) -> "Checkup":
        """Makes the checkup of a config's runner; without a config, of this machine's first GPU."""
        known = config or Path(DEFAULT_CONFIG).exists()
        settings = load(config or DEFAULT_CONFIG) if known else Settings()
        if not settings.runner:
            settings = settings.model_copy(update={"runner": (LOCAL_RUNNER,)})
        name = runner_name or runner_for_this_machine(settings, architectures_in_use("", os.environ))
        runner = settings.find_runner(name)
        if runner is None:
            raise InputError(f"--runner: no runner '{name}'; {settings.advice_on_runner(name)}")
        return cls(settings, runner, progress)

    @property
    def _env(self) -> dict[str, str]:
        expanded = runner_variables(self.runner, self.runner.env)
        return {name: expanded[name] for name in self.runner.env}

    @property
    def _build_env(self) -> dict[str, str]:
        return runner_variables(self.runner, self.settings.build.env, self.runner.env)

    @property
    def _card(self) -> str:
        return physical_device(self.runner.device, {**os.environ, **self._env})

    @property
    def arch(self) -> str:
        """The configured one, or else that of the runner's card."""
        if self.runner.device.lower() == host.CPU_ARCH:
            return host.CPU_ARCH
        return self.runner.arch or architectures_in_use(self.runner.device, {**os.environ, **self._env})[0]

    def examine(self) -> Iterator[Finding]:
        yield machine.system()
        yield from machine.programs(self._build_env, amd=self.arch.startswith("gfx"))
        confinement = machine.confinement(self.settings)
        yield confinement
        if confinement.status == "ok":
            yield machine.toolchain_in_sandbox(self.settings, self._build_env)
        yield from machine.shell_variables(self._build_env)
        yield machine.disk(self.settings)
        yield from machine.variables(self._env)
        if self.runner.build_only:
            yield Finding("devices", "skipped", "this runner only builds")
        elif host.is_wsl() and (not self.runner.arch or self.arch.startswith("gfx")):
            yield gpu.under_wsl(needed=bool(self.runner.arch))
        elif self.arch == host.CPU_ARCH and not self.runner.arch:
            fix = "For an AMD card, load the amdgpu driver; give a container /dev/kfd and /dev/dri."
            yield Finding("devices", "warning", "no driver shows a GPU, so only the CPU can be measured", fix)
        elif self.arch != host.CPU_ARCH:
            yield from self._examine_gpu()

    def _examine_gpu(self) -> Iterator[Finding]:
        index = canary.hip_index(self.runner.device) if self.arch.startswith("gfx") else None
        if index is not None:
            yield gpu.access(host.ROOT)
        with device_lock.hold(self.runner.cards, self._env, self.progress):
            yield from gpu.conditions(find_sensor(self._card, self.arch))
            if self.arch.startswith("gfx"):
                yield gpu.performance_level(self._card, host.ROOT)
            if index is not None:
                self.progress.say("Running the canaries")
                yield from gpu.devices_and_canaries(canary.examine(index, self._env), self.runner.arch)

    def measure(self, out: Path, full: bool) -> Iterator[Finding]:
        """Runs the bundled sample: against itself, and with `full` also as the demo."""
        if self.runner.build_only:
            return
        runner = self._sample_runner()
        if runner.arch != self.arch:
            detail = f"the sample cannot be built for {self.arch} here, so it runs on the CPU"
            yield Finding("sample", "warning", detail, "Put hipcc, or nvcc for NVIDIA, on the PATH.")
        with tempfile.TemporaryDirectory() as scratch:
            repository = Path(scratch) / "sample"
            demo.make_repository(repository)
            trials = Trials(repository, runner, self.settings, out, self.progress)
            yield trials.noise_floor()
            if full:
                yield from trials.whole_path(machine.confinement(self.settings).status == "ok")

    def _sample_runner(self) -> Runner:
        """Gives the user's runner as the sample needs it: on the CPU, where the card has no compiler."""
        runner = self.runner.model_copy(update={"template": False, "shards": 1})
        backend = host.backend_for(self.arch).lower()
        compiler = {"hip": "hipcc", "cuda": "nvcc"}.get(backend)
        if not compiler or not shutil.which(compiler, path=self._env.get("PATH")):
            return runner.model_copy(update={"arch": host.CPU_ARCH, "device": "", "devices": ()})
        env = {**runner.env, "BACKEND": backend}
        if backend == "hip":
            env["GPU_ARCH"] = (runner.target or self.arch).replace(";", ",")
        return runner.model_copy(update={"arch": self.arch, "env": env})
