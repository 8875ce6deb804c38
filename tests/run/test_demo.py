"""The demo's real builds and timings."""

import shutil
import subprocess

import pytest
from support.programs import require

from kerneldelta.resources import kernels_folder


@pytest.mark.alone
def test_the_demo_finds_the_widths_that_the_new_schedule_slows(kd):
    require("make")
    require("c++")
    result = kd("demo", "--format", "json")
    assert result.code == 0
    assert result.json["verdict"] == "slower"
    assert result.cells("slower") == {f"{name} 64 {n} 128" for name in ("iq4_nl", "q4_0") for n in (80, 96)}
    assert {each["head"] for each in result.json["checks"]} == {"pass"}


def test_the_sample_builds_with_hipcc(tmp_path):
    require("hipcc")
    shutil.copytree(kernels_folder() / "sample", tmp_path / "sample")
    settings = ["BACKEND=hip", "GPU_ARCH=gfx906", f"KERNELDELTA_INCLUDE={kernels_folder()}"]
    subprocess.run(["make", "-C", "sample", *settings], check=True)
    assert b"amdhsa--gfx906" in (tmp_path / "sample/build/probe").read_bytes()
