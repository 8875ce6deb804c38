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

from ..errors import CannotMeasure, as_message
from ..gpu_targets import amd_targets_in, runs_on
from ..process import child
from . import host

TIMEOUT = 60.0
_HIP_DEVICE = re.compile(r"(?:ROCm|HIP)?(\d{0,4})", re.IGNORECASE)
_LONGEST_CRASH_MESSAGE = 500
_ADVICE = "`kerneldelta doctor` on that runner says more"
_GAP_BY_STAGE = {
    "load": "the HIP runtime could not be loaded",
    "find": "HIP finds no device",
    "compile": "the canaries could not be compiled",
    "launch": "too little GPU memory is free",
    "done": "",
}


@dataclass(frozen=True)
class Device:
    name: str
    arch: str
    wave: int
    bytes: int


@dataclass(frozen=True)
class Result:
    name: str
    wrong: int  # how many values of its output
    rate: float
    unit: str


@dataclass(frozen=True)
class Fault:
    """Why a GPU is unfit."""

    summary: str
    detail: str = ""

    @property
    def message(self) -> str:
        return as_message(self.summary, self.detail)


@dataclass(frozen=True)
class Health:
    """How far the child came, and what it found."""

    index: int
    stage: Literal["load", "find", "compile", "launch", "done"] = "load"
    runtime: int = 0
    devices: list[Device] | None = None
    results: list[Result] = field(default_factory=list)
    error_type: str = ""  # the name of the exception's class, or how the child ended if it raised none
    error_detail: str = ""
    hung: bool = False

    @property
    def error(self) -> str:
        return as_message(self.error_type, self.error_detail)

    def mismatch(self, arch: str) -> str:
        """How the card differs from the configured one; empty if it does not."""
        if not self.devices:
            return ""
        if self.index >= len(self.devices):
            return f"device {self.index} is configured, but HIP finds {len(self.devices)}"
        device = self.devices[self.index]
        if not _runs_on_card(arch, device.arch):
            return f"the runner is configured as {arch}, but its GPU is {device.arch} ({device.name})"
        return ""

    def fault(self, arch: str) -> Fault | None:
        """Why the GPU is unfit; None if it is fit, or if that could not be found out."""
        if self.hung and self.stage in ("find", "launch"):
            return Fault(f"the GPU did not answer within {TIMEOUT:g} s")
        mismatch = self.mismatch(arch)
        if mismatch:
            return Fault(mismatch)
        wrong = [result.name for result in self.results if result.wrong]
        if wrong:
            return Fault(f"the GPU gave wrong results in the canary {', '.join(wrong)}")
        if self.stage == "launch" and self.error_type != "hipErrorOutOfMemory":
            return self._launch_fault()
        return None

    def _launch_fault(self) -> Fault:
        summary = f"the GPU failed to run the canaries ({self.error_type}"
        # The bracket encloses the whole error, so it closes after the detail if there is one.
        if self.error_detail:
            return Fault(summary, f"{self.error_detail})")
        return Fault(f"{summary})")

    @property
    def lacks_pyhip(self) -> bool:
        return self.error_type == "ModuleNotFoundError"

    @property
    def gap(self) -> str:
        """Why the canaries did not all run, when the GPU is not to blame; empty if they did."""
        if self.lacks_pyhip:
            return "pyhip is not installed"
        return _GAP_BY_STAGE[self.stage]


def _runs_on_card(configured: str, card: str) -> bool:
    """Whether code for the configured architecture runs on the card. True if it names no AMD target."""
    targets = amd_targets_in(configured)
    if not targets:
        return True
    return any(runs_on(target, card) for target in targets)


def hip_index(device: str) -> int | None:
    """The index in a name such as ROCm1; None for a device that is not HIP's, such as Vulkan0."""
    match = _HIP_DEVICE.fullmatch(device)
    if match is None:
        return None
    return int(match[1] or 0)


def examine(index: int, env: Mapping[str, str]) -> Health:
    """Runs the canaries on a device in a child, and gathers what the child reports."""
    code, lines = _run_child(index, env)
    facts: dict[str, object] = {"index": index, "hung": code is None}
    if code != 0:
        ending = f"the check {child.describe_exit(code)}"
        room = _LONGEST_CRASH_MESSAGE - len(f"{ending}: ")
        facts["error_type"] = ending
        facts["error_detail"] = _last_plain_line(lines)[:room]
    for line in lines:
        if line.startswith("@kd {") and line.endswith("}"):
            facts |= json.loads(line.removeprefix("@kd "))
    return TypeAdapter(Health).validate_python(facts)


def _run_child(index: int, env: Mapping[str, str]) -> tuple[int | None, list[str]]:
    """Returns the child's exit code, which is None after a timeout, and the lines that it printed."""
    child_env = {**env, "LD_LIBRARY_PATH": _library_path({**os.environ, **env})}
    argv = [sys.executable, "-m", f"{__package__}.hip_child", str(index)]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        log = Path(folder) / "log"
        code = child.run_logged(child.Command(argv, Path(folder), child_env), log, TIMEOUT)
        return code, log.read_text(errors="replace").splitlines()


def _library_path(variables: Mapping[str, str]) -> str:
    """LD_LIBRARY_PATH with ROCm's folder added, which builds often know through their RUNPATH only."""
    rocm_libraries = f"{variables.get('ROCM_PATH', '/opt/rocm')}/lib"
    inherited = variables.get("LD_LIBRARY_PATH")
    if not inherited:
        return rocm_libraries
    return os.pathsep.join([inherited, rocm_libraries])


def _last_plain_line(lines: list[str]) -> str:
    """The last line that is neither empty nor one of the child's own reports."""
    for line in reversed(lines):
        if line and not line.startswith("@kd "):
            return line
    return ""


def require_healthy(arch: str, device: str, env: Mapping[str, str]) -> str:
    """Raises CannotMeasure for an unfit GPU. Returns a warning if the GPU could not be checked."""
    index = hip_index(device)
    if index is None:
        return ""
    health = examine(index, env)
    fault = health.fault(arch)
    if fault:
        raise CannotMeasure(fault.summary, detail=fault.detail, advice=_ADVICE)
    if not health.gap:
        return ""
    if health.stage == "find":
        _require_match_with_driver(arch)
    return f"the GPU's health was not checked: {health.gap}. {_ADVICE}"


def _require_match_with_driver(arch: str) -> None:
    """Raises CannotMeasure if the driver shows AMD cards, and none of them is the configured one."""
    cards = [card for card in host.architectures() if card.startswith("gfx")]
    if cards and not any(_runs_on_card(arch, card) for card in cards):
        summary = f"the runner is configured as {arch}, but the driver shows {cards[0]}"
        raise CannotMeasure(summary, advice=_ADVICE)
