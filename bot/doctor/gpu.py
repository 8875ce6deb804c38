"""Checks the GPU: access, identity, health, other users and clocks. It changes no setting."""

import os
from collections.abc import Iterator
from pathlib import Path

from ..hardware import amdgpu, canary
from ..hardware.reading import Sensor, SensorReading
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
    """Checks that this user can open the device files that HIP needs."""
    kfd = root / "dev/kfd"
    renderers = list(root.glob("dev/dri/renderD*"))
    driver_fix = "Load the amdgpu driver. Give a container `--device /dev/kfd --device /dev/dri`."
    if not kfd.exists():
        return Finding("access", "problem", "/dev/kfd is missing", driver_fix)
    if not renderers:
        return Finding("access", "problem", "/dev/dri is missing", driver_fix)
    if _usable(kfd) and any(_usable(renderer) for renderer in renderers):
        return Finding("access", "ok", "/dev/kfd and a render node can be opened")
    fix = "Add the runner's user to the groups render and video, and restart its service."
    return Finding("access", "problem", "this user may not open /dev/kfd and a render node", fix)


def under_wsl(needed: bool) -> Finding:
    """Says that WSL is not supported, which is a problem if the runner needs its GPU."""
    detail = "ROCm under WSL is not supported: /dev/dxg does not show the card, its clocks or its users"
    fix = "Measure on Linux itself, with the amdgpu driver. Under WSL a runner can be `build_only`."
    return Finding("access", "problem" if needed else "warning", detail, fix)


def _usable(node: Path) -> bool:
    return os.access(node, os.R_OK | os.W_OK)


def devices_and_canaries(health: canary.Health, arch: str) -> Iterator[Finding]:
    """Reports the devices that HIP found, and then the canaries unless the card is the wrong one."""
    if health.devices:
        listed = "; ".join(_describe(index, device) for index, device in enumerate(health.devices))
        mismatch = health.mismatch(arch)
        if mismatch:
            fix = "Correct the runner's `arch` or `device`."
            yield Finding("devices", "problem", f"{mismatch}; {listed}", fix)
            return
        major = health.runtime // 10**7
        minor = health.runtime // 10**5 % 100
        yield Finding("devices", "ok", f"HIP {major}.{minor}; {listed}")
    yield _canaries(health, arch)


def _describe(index: int, device: canary.Device) -> str:
    return f"{index}: {device.name}, {device.arch}, wave{device.wave}, {device.bytes / 2**30:.0f} GiB"


def _canaries(health: canary.Health, arch: str) -> Finding:
    fault = health.fault(arch)
    if fault:
        return Finding("canaries", "problem", fault.message, _RESET)
    if health.lacks_pyhip:
        return Finding("canaries", "warning", health.gap, "pip install pyhip-interface")
    if health.gap:
        error = health.error[:500] or "no error given"
        status: Status = "problem" if health.stage == "find" else "warning"
        return Finding("canaries", status, f"{health.gap} ({error})", _FIXES_BY_STAGE[health.stage])
    rates = ", ".join(f"{result.name} {result.rate:,.0f} {result.unit}" for result in health.results)
    return Finding("canaries", "ok", f"all correct: {rates}")


def conditions(sensor: Sensor | None) -> Iterator[Finding]:
    """Reports the card's sensors and its other users. Call it before we use the card ourselves."""
    reading = from_driver(sensor.read) if sensor else None
    if sensor is None or reading is None:
        fix = "Let the runner read /sys/class/kfd and /sys/class/drm, or for NVIDIA load libnvidia-ml.so.1."
        yield Finding("sensors", "warning", "none: energy, throttling and other users go unseen", fix)
        return
    yield _sensors(sensor, reading)
    yield _other_users(sensor)


def _sensors(sensor: Sensor, reading: SensorReading) -> Finding:
    figures = ", ".join(_figure(value, unit) for unit, value in reading.by_unit.items())
    if reading.throttling:
        detail = f"{figures}; throttled already by {' and '.join(reading.throttling)}"
        return Finding("sensors", "warning", detail, "Stop other work on the card, and check its cooling.")
    return Finding("sensors", "ok", f"{sensor.name}: {figures}")


def _figure(value: float | None, unit: str) -> str:
    return f"{value:,.0f} {unit}" if value else f"no {unit}"


def _other_users(sensor: Sensor) -> Finding:
    users = from_driver(sensor.users)
    if not users:
        return Finding("other users", "ok", "no process computes on the card")
    pids = ", ".join(str(pid) for pid in sorted(users)[:10])
    fix = "Stop them, or give the runner a card of its own."
    return Finding("other users", "warning", f"the card is in use by process {pids}", fix)


def performance_level(card: str, root: Path) -> Finding:
    """Checks that an AMD card's clocks are not forced to an unusual level."""
    found = amdgpu.find_card(card, root)
    if found is None:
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
