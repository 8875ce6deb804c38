import os
import shutil
import subprocess
import sys

import psutil
import pytest
from support.hip_builds import ARCHITECTURES

from kerneldelta.binaries import instructions
from kerneldelta.binaries.code_objects import read_code_object
from kerneldelta.binaries.elf import Elf
from kerneldelta.binaries.programs import Programs
from kerneldelta.errors import CannotMeasure
from kerneldelta.hardware import canary
from kerneldelta.hardware.canary_kernels import KERNELS

COMPILE = """
import sys
from kerneldelta.hardware.hip_child import compile_canaries
sys.stdout.buffer.write(compile_canaries(sys.argv[1]))
"""


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_the_real_hiprtc_compiles_the_canaries_to_the_intended_instructions(real_hip, arch):
    env = {**os.environ, "LD_LIBRARY_PATH": str(real_hip)}
    code_object = subprocess.check_output([sys.executable, "-c", COMPILE, arch], env=env)
    names = {kernel.symbol: kernel.arch for kernel in read_code_object(Elf(code_object), 0)}
    assert names == {kernel.name: arch for kernel in KERNELS}
    counts = instructions.count_by_function(Programs(None).disassemble(code_object, names))
    steps = 6 if arch.startswith("gfx9") else 5
    assert counts["sum_by_shuffle"]["ds_bpermute"] == steps
    assert counts["sum_by_shuffle"]["DPP"] == 0
    assert counts["sum_by_dpp"]["ds_bpermute"] == steps - 4
    assert counts["sum_by_dpp"]["DPP"] == 4
    assert counts["multiply_add"]["vector"] >= 32


def test_the_whole_path_with_the_real_compiler_on_a_wave_of_64(stand_in, real_hip):
    health = canary.examine(0, stand_in(arch="gfx906:sramecc+:xnack-", compiler=real_hip))
    assert health.stage == "done"
    assert health.error == ""
    assert health.devices == [canary.Device("Stand-in", "gfx906", 64, 16 << 30)]
    assert [result.name for result in health.results] == [kernel.name for kernel in KERNELS]
    assert [result.wrong for result in health.results] == [0] * len(KERNELS)
    assert health.results[0].rate == pytest.approx(2 * 64 * 2**20 / 1e-3 / 1e9)


@pytest.mark.parametrize(
    ("arch", "device"), [("gfx1151", ""), ("gfx906;gfx1151", "ROCm0"), ("gfx11-generic", "0")]
)
def test_a_healthy_gpu_passes_in_silence(stand_in, arch, device):
    assert canary.require_healthy(arch, device, stand_in()) == ""


@pytest.mark.parametrize(
    ("fault", "arch", "device", "message"),
    [
        ("wrong", "gfx1151", "", "wrong results in the canary sum_by_dpp\\."),
        ("idle", "gfx1151", "", "wrong results in the canary copy_memory, multiply_add, sum_by"),
        ("crashes", "gfx1151", "", "failed to run the canaries .*signal 6"),
        ("", "gfx1201", "", "configured as gfx1201, but its GPU is gfx1151"),
        ("", "gfx12-generic", "", "configured as gfx12-generic, but its GPU is gfx1151"),
        ("", "gfx1151", "ROCm1", "device 1 is configured, but HIP finds 1"),
    ],
)
def test_an_unfit_gpu_cannot_measure(stand_in, fault, arch, device, message):
    with pytest.raises(CannotMeasure, match=message):
        canary.require_healthy(arch, device, stand_in(fault))


@pytest.mark.alone
def test_a_hung_gpu_cannot_measure_and_leaves_no_process(stand_in, monkeypatch):
    monkeypatch.setattr(canary, "TIMEOUT", 5)
    with pytest.raises(CannotMeasure, match="did not answer within 5 s"):
        canary.require_healthy("gfx1151", "", stand_in("hangs"))
    for child in psutil.Process().children():
        assert "hip_child" not in " ".join(child.cmdline())


@pytest.mark.parametrize(
    ("fault", "why"), [("absent", "HIP finds no device"), ("full", "too little GPU memory")]
)
def test_a_gpu_that_cannot_be_checked_is_only_a_warning(stand_in, monkeypatch, fault, why):
    monkeypatch.setattr(canary.host, "architectures", lambda: ["gfx1151"])
    assert why in canary.require_healthy("gfx1151", "", stand_in(fault))


def test_the_driver_names_another_card_where_hip_finds_none(stand_in, monkeypatch):
    monkeypatch.setattr(canary.host, "architectures", lambda: ["gfx803"])
    with pytest.raises(CannotMeasure, match="the driver shows gfx803"):
        canary.require_healthy("gfx1151", "", stand_in("absent"))


def test_a_compiler_that_lacks_the_architecture_is_only_a_warning(stand_in, real_hip):
    env = stand_in(arch="gfx9999", compiler=real_hip)
    assert "could not be compiled" in canary.require_healthy("gfx9999", "", env)


def test_without_a_runtime_there_is_a_warning(tmp_path):
    (tmp_path / "libamdhip64.so").write_text("not a library")
    warning = canary.require_healthy("gfx1151", "", {"LD_LIBRARY_PATH": str(tmp_path)})
    assert "the HIP runtime could not be loaded" in warning


def test_a_runtime_that_has_only_versioned_names_is_loaded(stand_in_libraries, tmp_path):
    libraries = tmp_path / "rocm/lib"
    libraries.mkdir(parents=True)
    for name in ("libamdhip64", "libhiprtc"):
        shutil.copy(stand_in_libraries / name / f"{name}.so", libraries / f"{name}.so.7")
    variables = {"ROCM_PATH": str(libraries.parent), "STAND_IN_GPU": "", "STAND_IN_ARCH": "gfx1151"}
    assert canary.examine(0, variables).stage == "done"


def test_without_pyhip_there_is_a_warning(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['pyhip'] = None")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    assert "pyhip is not installed" in canary.require_healthy("gfx1151", "", {})


def test_a_vulkan_device_is_not_asked_through_hip(stand_in):
    assert canary.require_healthy("gfx1151", "Vulkan0", stand_in("wrong")) == ""
