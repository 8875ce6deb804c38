"""Checks the GPU: access, identity, health, other users and clocks. It changes no setting."""

import os
from collections.abc import Iterator
from pathlib import Path

from ..hardware import amdgpu, canary
from ..hardware.reading import Sensor
from ..hardware.sensors import from_driver
from .findings import Finding, Status

_SLOW_LEVELS = ("low", "profile_min_sclk", "profile_min_mclk")
_USUAL_LEVELS = ("auto", "high", "profile_peak", "perf_determinism")
_FIXES_BY_STAGE = {
    "load": "Install ROCm's HIP runtime, and set ROCM_PATH if it is not in /opt/rocm.",
    "find": "See that `rocminfo` lists the card, and that no *_VISIBLE_DEVICES variable hides it.",
    "compile": "Install a ROCm release that supports this architecture, with hiprtc and comgr.",
    "launch": "Stop the other programs that use the GPU.",
}
_RESET = "Look for amdgpu errors in `dmesg`, undo any overclock or undervolt, and restart the machine."


def access(root: Path) -> Finding:
    kfd = root / "dev/kfd"
    renderers = list(root.glob("dev/dri/renderD*"))
    if not (kfd.exists() and renderers):
        fix = "Load the amdgpu driver. Give a container `--device /dev/kfd --device /dev/dri`."
        return Finding("access", "problem", f"{'/dev/dri' if kfd.exists() else '/dev/kfd'} is missing", fix)
    if not (_usable(kfd) and any(map(_usable, renderers))):
        fix = "Add the runner's user to the groups render and video, and restart its service."
        return Finding("access", "problem", "this user may not open /dev/kfd and a render node", fix)
    return Finding("access", "ok", "/dev/kfd and a render node can be opened")


def under_wsl(needed: bool) -> Finding:
    detail = "ROCm under WSL is not supported: /dev/dxg does not show the card, its clocks or its users"
    fix = "Measure on Linux itself, with the amdgpu driver. Under WSL a runner can be `build_only`."
    return Finding("access", "problem" if needed else "warning", detail, fix)


def _usable(node: Path) -> bool:
    return os.access(node, os.R_OK | os.W_OK)


def devices_and_canaries(health: canary.Health, arch: str) -> Iterator[Finding]:
    fault = health.fault(arch)
    if health.devices:
        listed = "; ".join(
            f"{index}: {each.name}, {each.arch}, wave{each.wave}, {each.bytes / 2**30:.0f} GiB"
            for index, each in enumerate(health.devices)
        )
        version = f"HIP {health.runtime // 10**7}.{health.runtime // 10**5 % 100}"
        if mismatch := health.mismatch(arch):
            yield Finding(
                "devices", "problem", f"{mismatch}; {listed}", "Correct the runner's `arch` or `device`."
            )
            return
        yield Finding("devices", "ok", f"{version}; {listed}")
    if fault:
        yield Finding("canaries", "problem", fault, _RESET)
    elif health.lacks_pyhip:
        yield Finding("canaries", "warning", health.gap, "pip install pyhip-interface")
    elif health.gap:
        detail = f"{health.gap} ({health.error[:500] or 'no error given'})"
        fix = _FIXES_BY_STAGE[health.stage]
        yield Finding("canaries", "problem" if health.stage == "find" else "warning", detail, fix)
    else:
        rates = ", ".join(f"{each.name} {each.rate:,.0f} {each.unit}" for each in health.results)
        yield Finding("canaries", "ok", f"all correct: {rates}")


def conditions(sensor: Sensor | None) -> Iterator[Finding]:
    """To be read before we use the card ourselves."""
    if sensor is None or (reading := from_driver(sensor.read)) is None:
        fix = "Let the runner read /sys/class/kfd and /sys/class/drm, or for NVIDIA load libnvidia-ml.so.1."
        yield Finding("sensors", "warning", "none: energy, throttling and other users go unseen", fix)
        return
    figures = reading.by_unit
    shown = ", ".join(f"{value:,.0f} {unit}" if value else f"no {unit}" for unit, value in figures.items())
    if reading.throttling:
        detail = f"{shown}; throttled already by {' and '.join(reading.throttling)}"
        yield Finding("sensors", "warning", detail, "Stop other work on the card, and check its cooling.")
    else:
        yield Finding("sensors", "ok", f"{sensor.name}: {shown}")
    if users := sorted(from_driver(sensor.users) or ()):
        detail = f"the card is in use by process {', '.join(map(str, users[:10]))}"
        yield Finding("other users", "warning", detail, "Stop them, or give the runner a card of its own.")
    else:
        yield Finding("other users", "ok", "no process computes on the card")


def performance_level(card: str, root: Path) -> Finding:
    if (found := amdgpu.find_card(card, root)) is None:
        return Finding("performance level", "skipped", "the driver does not show this card")
    path = found.folder / "power_dpm_force_performance_level"
    try:
        level = path.read_text().strip()
    except OSError as error:  # as when the card sleeps
        return Finding("performance level", "skipped", f"cannot be read: {error.strerror}")
    if level in _USUAL_LEVELS:
        return Finding("performance level", "ok", level)
    detail = f"{level}: the clocks are not those that users have"
    status: Status = "problem" if level in _SLOW_LEVELS else "warning"
    return Finding("performance level", status, detail, f"echo auto | sudo tee {path}")
