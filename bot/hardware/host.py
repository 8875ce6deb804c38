"""Identifies this machine's processor and GPU."""

import platform
import re
from pathlib import Path

from . import amdgpu

ROOT = Path("/")  # of /sys and /dev
CPU_ARCH = "cpu"
NVIDIA_ARCH = "cuda"


def cpu_model(root: Path = Path("/")) -> str:
    return _cpu_field(root, "model name") or platform.processor() or platform.machine()


def cpu_features(root: Path = Path("/")) -> str:
    """The processor's feature flags.

    A native build depends on them, and virtual machines share a model name across generations.
    """
    return _cpu_field(root, "flags") or _cpu_field(root, "Features")


def _cpu_field(root: Path, name: str) -> str:
    cpuinfo = root / "proc/cpuinfo"
    if not cpuinfo.exists():
        return ""
    match = re.search(rf"^{name}\s*: (.*)$", cpuinfo.read_text(), re.MULTILINE)
    return match[1] if match else ""


def architectures() -> list[str]:
    """The architecture of each GPU that a driver shows, or the CPU's if there is none."""
    found = [card.arch for card in amdgpu.cards(ROOT)]
    if any(ROOT.glob("dev/nvidia[0-9]*")):
        found.append(NVIDIA_ARCH)
    return found or [CPU_ARCH]


def is_wsl() -> bool:
    """Whether the GPU comes from Windows, through WSL. The compute driver's files are then missing."""
    return (ROOT / "dev/dxg").exists() and not (ROOT / "dev/kfd").exists()


def backend_for(arch: str) -> str:
    """The programming model that an architecture implies, such as HIP for gfx1151."""
    if arch.startswith("gfx"):
        return "HIP"
    if arch.startswith("sm_"):
        return "CUDA"
    return arch.upper()
