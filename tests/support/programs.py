"""Programs that tests need. A missing one skips the test on a user's machine, and fails it in CI."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / ".tools"


def missing(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def skip_in_quick_run():
    if os.environ.get("QUICK_TESTS"):
        pytest.skip("`make quick` leaves out the tests that need another program")


def require(name):
    skip_in_quick_run()
    folders = [ROOT / ".venv/bin", TOOLS / "actions/bin", os.environ["PATH"], TOOLS / "cuda/bin"]
    search_path = os.pathsep.join(map(str, folders))
    return shutil.which(name, path=search_path) or missing(f"needs the program {name}")


def llama_build(number):
    skip_in_quick_run()
    folder = TOOLS / f"llama-{number}"
    if not (folder / "bin/llama-bench").exists():
        missing(f"needs conda-forge's llama.cpp {number}, which `make test` installs with micromamba")
    return folder.resolve()


def debian_ggml():
    """The folder of Debian's newest ggml, and a compiler whose programs use the C runtime that it needs."""
    skip_in_quick_run()
    if not (TOOLS / "debian/ready").exists():
        missing("needs Debian's newest libggml, which `make test` fetches where apt has a Debian mirror")
    loader = next((TOOLS / "debian/runtime/usr/lib").resolve().glob("*-linux-gnu/ld-linux*"))
    options = [f"-Wl,--dynamic-linker={loader}", f"-Wl,--disable-new-dtags,-rpath,{loader.parent}"]
    return (TOOLS / "debian/ggml/usr").resolve(), shlex.join([require("c++"), *options])


def software_vulkan():
    """The manifest of Mesa's Vulkan driver for CPUs."""
    reason = "needs conda-forge's mesa-lavapipe, which `make test` installs with micromamba"
    return next(TOOLS.glob("vulkan/share/vulkan/icd.d/*.json"), None) or missing(reason)


def require_namespaces():
    trial = [require("bwrap"), "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"]
    if subprocess.run(trial, capture_output=True, check=False).returncode:
        missing("needs a kernel that lets bubblewrap make namespaces")


def python_with_torch():
    """An interpreter that has PyTorch for the CPU, Triton and pytest-benchmark."""
    skip_in_quick_run()
    if not (TOOLS / "python/ready").exists():
        missing("needs PyTorch and Triton, which `make test` installs with micromamba")
    return (TOOLS / "python/bin/python").resolve()
