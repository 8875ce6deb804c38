"""Asks an AMD GPU what it is and has it run a few known kernels, in a child that may hang or crash."""

import json
import os
import re
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter

from ..errors import CannotMeasure
from ..gpu_targets import amd_targets_in, runs_on
from ..process import child
from . import host

TIMEOUT = 60.0
_HIP_DEVICE = re.compile(r"(?:ROCm|HIP)?(\d{0,4})", re.IGNORECASE)


@dataclass(frozen=True)
class Device:
    name: str
    arch: str
    wave: int
    bytes: int


@dataclass(frozen=True)
class Result:
    name: str
    wrong: int  # values
    rate: float
    unit: str


@dataclass(frozen=True)
class Health:
    """How far the child came, and what it found."""

    index: int
    stage: Literal["load", "find", "compile", "launch", "done"] = "load"
    runtime: int = 0
    devices: list[Device] | None = None
    results: list[Result] = field(default_factory=list)
    error: str = ""
    hung: bool = False

    def mismatch(self, arch: str) -> str:
        """How the card differs from the configured one, if it does."""
        if self.devices and self.index >= len(self.devices):
            return f"device {self.index} is configured, but HIP finds {len(self.devices)}"
        if self.devices and not _suits(arch, self.devices[self.index].arch):
            device = self.devices[self.index]
            return f"the runner is configured as {arch}, but its GPU is {device.arch} ({device.name})"
        return ""

    def fault(self, arch: str) -> str:
        """Why the GPU is unfit; empty if it is fit, or if that could not be found out."""
        if self.hung and self.stage in ("find", "launch"):
            return f"the GPU did not answer within {TIMEOUT:g} s"
        if mismatch := self.mismatch(arch):
            return mismatch
        if wrong := [result.name for result in self.results if result.wrong]:
            return f"the GPU gave wrong results in the canary {', '.join(wrong)}"
        if self.stage == "launch" and not self.error.startswith("hipErrorOutOfMemory"):
            return f"the GPU failed to run the canaries ({self.error})"
        return ""

    @property
    def lacks_pyhip(self) -> bool:
        return self.error.startswith("ModuleNotFoundError")

    @property
    def gap(self) -> str:
        """Why the canaries did not all run, when the GPU is not to blame."""
        if self.lacks_pyhip:
            return "pyhip is not installed"
        return {
            "load": "the HIP runtime could not be loaded",
            "find": "HIP finds no device",
            "compile": "the canaries could not be compiled",
            "launch": "too little GPU memory is free",
            "done": "",
        }[self.stage]


def _suits(configured: str, card: str) -> bool:
    targets = amd_targets_in(configured)
    return not targets or any(runs_on(target, card) for target in targets)


def hip_index(device: str) -> int | None:
    """None for a device that is not HIP's, such as Vulkan0."""
    match = _HIP_DEVICE.fullmatch(device)
    return int(match[1] or 0) if match else None


def examine(index: int, env: Mapping[str, str]) -> Health:
    variables = {**os.environ, **env}
    # ROCm's own folder is often known to builds through their RUNPATH only.
    libraries = [variables.get("LD_LIBRARY_PATH"), f"{variables.get('ROCM_PATH', '/opt/rocm')}/lib"]
    env = {**env, "LD_LIBRARY_PATH": os.pathsep.join(filter(None, libraries))}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        log = Path(folder) / "log"
        argv = [sys.executable, "-m", f"{__package__}.hip_child", str(index)]
        code = child.run_logged(child.Command(argv, Path(folder), env), log, TIMEOUT)
        lines = log.read_text(errors="replace").splitlines()
    facts: dict[str, object] = {"index": index, "hung": code is None}
    if code != 0:
        last_words = [line for line in lines if line and not line.startswith("@kd ")][-1:]
        facts["error"] = ": ".join([f"the check {child.describe_exit(code)}", *last_words])[:500]
    for line in lines:
        if line.startswith("@kd {") and line.endswith("}"):
            facts |= json.loads(line.removeprefix("@kd "))
    return TypeAdapter(Health).validate_python(facts)


def require_healthy(arch: str, device: str, env: Mapping[str, str]) -> str:
    """Raises CannotMeasure for an unfit GPU. Gives a warning if the GPU could not be checked."""
    if (index := hip_index(device)) is None:
        return ""
    health = examine(index, env)
    advice = "`kerneldelta doctor` on that runner says more"
    if fault := health.fault(arch):
        raise CannotMeasure(f"{fault}. {advice}")
    if not health.gap:
        return ""
    shown = [each for each in host.architectures() if each.startswith("gfx")]
    if health.stage == "find" and shown and not any(_suits(arch, card) for card in shown):
        raise CannotMeasure(f"the runner is configured as {arch}, but the driver shows {shown[0]}. {advice}")
    return f"the GPU's health was not checked: {health.gap}. {advice}"
