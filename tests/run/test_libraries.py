"""Each arm provably loads its own libraries."""

import shutil
import subprocess

from support.programs import require

from kerneldelta.resources import kernels_folder

PROBE = """
#include "probe.hpp"
extern "C" void work();
kd::Kernel prepare(const kd::Cell &) { kd::Kernel kernel; kernel.run = work; return kernel; }
int main() { return kd::serve("CPU", prepare); }
"""
CONFIG = '[[suite]]\nname = "work"\ncommand = "./probe"\nop = "WORK"\n'


def test_a_copied_build_that_loads_the_other_arm_is_unmeasured(kd, tmp_path):
    (base := tmp_path / "base").mkdir()
    (base / "probe.cpp").write_text(PROBE)
    (base / "work.cpp").write_text('extern "C" void work() {}')
    compiler = require("c++")
    subprocess.run([compiler, "-shared", "-fPIC", "work.cpp", "-o", "libwork.so"], cwd=base, check=True)
    link = [f"-I{kernels_folder()}", "probe.cpp", "-L.", "-lwork", f"-Wl,-rpath,{base}", "-o", "probe"]
    subprocess.run([compiler, "-std=c++17", *link], cwd=base, check=True)
    shutil.copytree(base, tmp_path / "head")
    (tmp_path / "kerneldelta.toml").write_text(CONFIG)
    result = kd("run", "--base-dir", base, "--head-dir", tmp_path / "head", "--format", "json")
    assert result.code == 3
    assert f"head loaded {base}/libwork.so" in result.problems
