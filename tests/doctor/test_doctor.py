import json
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.programs import require, require_namespaces

NODE = "sys/class/kfd/kfd/topology/nodes/1"
CARD = "sys/class/drm/renderD128/device"
LEVEL = f"{CARD}/power_dpm_force_performance_level"
AMD_MACHINE = {
    "dev/kfd": "",
    "dev/dri/renderD128": "",
    f"{NODE}/properties": "gfx_target_version 90006\ndrm_render_minor 128\n",
    f"{NODE}/gpu_id": "77",
    f"{CARD}/hwmon/hwmon3/power1_average": "21000000",
    f"{CARD}/hwmon/hwmon3/temp1_input": "40000",
    LEVEL: "auto\n",
}


def configure(env, arch="gfx906", top=""):
    variables = ", ".join(f"{name} = {json.dumps(value)}" for name, value in env.items())
    runner = f'[[runner]]\nname = "box"\narch = "{arch}"\nenv = {{ {variables} }}\n'
    Path("kerneldelta.toml").write_text(f"{top}\n{runner}")


def findings(result):
    """The findings by their check, after asserting that each warning and each problem has a fix."""
    by_check = {}
    for finding in result.json["findings"]:
        if finding["status"] in ("warning", "problem"):
            assert finding["fix"]
        by_check[finding["check"]] = SimpleNamespace(**finding)
    return by_check


def test_a_sound_amd_runner_is_fit_and_no_setting_is_changed(kd, machine, stand_in, tmp_path):
    machine(AMD_MACHINE)
    configure(stand_in(arch="gfx906"))
    result = kd("doctor", "--quick", "--format", "json")
    found = findings(result)
    assert result.code == 0
    assert result.json["fit"] is True
    assert found["devices"].detail == "HIP 6.3; 0: Stand-in, gfx906, wave64, 16 GiB"
    assert found["sensors"].detail == "amdgpu: no MHz, 40 °C, 21 W"
    for check in ("devices", "sensors", "access", "canaries", "other users", "performance level"):
        assert found[check].status == "ok"
    assert {name: (tmp_path / "root" / name).read_text() for name in AMD_MACHINE} == AMD_MACHINE


@pytest.mark.parametrize(
    ("files", "env", "check", "status", "words"),
    [
        ({}, {"HIP_LAUNCH_BLOCKING": "1"}, "variables", "problem", "HIP_LAUNCH_BLOCKING=1"),
        ({}, {"HIP_LAUNCH_BLOCKING": "0"}, "variables", "ok", "none"),
        ({}, {"HSA_OVERRIDE_GFX_VERSION": "9.0.6"}, "variables", "warning", "another architecture"),
        ({LEVEL: "low\n"}, {}, "performance level", "problem", "low"),
        ({LEVEL: "manual\n"}, {}, "performance level", "warning", "manual"),
        ({"sys/class/kfd/kfd/proc/4242/vram_77": "4096"}, {}, "other users", "warning", "4242"),
        ({}, {"STAND_IN_ARCH": "gfx1100"}, "devices", "problem", "configured as gfx906"),
        ({}, {"STAND_IN_GPU": "wrong"}, "canaries", "problem", "wrong results"),
        ({}, {"STAND_IN_GPU": "absent"}, "canaries", "problem", "hipErrorNoDevice"),
        ({}, {"PATH": "/nowhere"}, "compilers", "problem", "no C++ compiler"),
    ],
)
def test_each_fault_is_found_and_has_a_fix(kd, machine, stand_in, files, env, check, status, words):
    machine(AMD_MACHINE | files)
    configure(stand_in(arch="gfx906") | env)
    result = kd("doctor", "--quick", "--format", "json")
    assert findings(result)[check].status == status
    assert words in findings(result)[check].detail
    assert result.code == (3 if status == "problem" else 0)


def test_an_amd_runner_without_its_driver_is_unfit_and_nothing_is_measured(kd, machine, stand_in):
    configure(stand_in("absent"))
    result = kd("doctor")
    assert result.code == 3
    assert "Runner box is unfit" in result.out
    assert "/dev/kfd is missing" in result.out
    assert "fix the problems above first" in result.out


def test_rocm_under_wsl_is_said_to_be_unsupported(kd, machine):
    machine({"dev/dxg": ""})
    configure({})
    access = findings(kd("doctor", "--quick", "--format", "json"))["access"]
    assert access.status == "problem"
    assert "ROCm under WSL is not supported" in access.detail


def test_a_toolchain_that_the_sandbox_or_the_service_would_miss_is_named(kd, machine, own_rocm, monkeypatch):
    require_namespaces()
    configure({}, "cpu")
    found = findings(kd("doctor", "--quick", "--format", "json"))
    assert "hipcc is HIP version: 9.9 outside" in found["sandbox toolchain"].detail
    assert "PATH (for " in found["service"].detail
    monkeypatch.setenv("ROCM_PATH", str(own_rocm))
    found = findings(kd("doctor", "--quick", "--format", "json"))
    assert "hipcc" not in found["sandbox toolchain"].detail
    assert "ROCM_PATH" in found["service"].detail


def test_a_missing_sandbox_and_a_small_disk_are_warnings(kd, machine, monkeypatch, tmp_path):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'no namespaces | here' >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    configure({}, "cpu", "cache.max_gb = 1e9")
    result = kd("doctor", "--quick", "--format", "markdown", "--out", "out")
    assert result.code == 0
    assert (
        "| 🟡 sandbox | pull requests from forks will be unmeasured: no namespaces \\| here |" in result.out
    )
    assert "| 🟡 disk |" in result.out
    assert Path("out/report.md").read_text() == result.out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--runner", "bx"], "did you mean 'box'"),
        (["--config", "gone.toml"], "no such config"),
        (["--quick", "--full"], "not both"),
    ],
)
def test_bad_usage_is_refused(kd, options, message):
    configure({})
    result = kd("doctor", *options)
    assert result.code == 2
    assert message in result.err


@pytest.mark.alone
def test_without_a_config_or_a_gpu_the_cpus_noise_is_measured(kd, machine):
    found = findings(kd("doctor", "--format", "json"))
    assert found["devices"].status == "warning"
    assert "on 6 shapes of one build against itself on cpu" in found["noise floor"].detail


def test_the_full_trial_builds_with_hipcc_and_does_not_pass_a_demo_that_cannot_run(kd, machine, stand_in):
    """The stand-in answers pyhip only: the sample links HIP's real runtime, which finds no such card."""
    require("hipcc")
    require_namespaces()
    machine(AMD_MACHINE)
    configure(stand_in(arch="gfx906") | {"ROCR_VISIBLE_DEVICES": "99"})
    result = kd("doctor", "--full", "--out", "out")
    assert result.code == 3
    assert "| ✅ canaries |" in result.out
    assert "| ❌ demo |" in result.out
    assert "| ❌ demo in the sandbox |" in result.out
    assert "| ✅ inspect | 9 GPU kernels read; no GPU code changed on gfx906" in result.out
