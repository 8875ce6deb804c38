"""nvcc can make other code of the same source. That must not read as head's change, nor hide one."""

import os
from pathlib import Path

import pytest
from support.programs import require, require_namespaces

SOURCE = """
#include "tile.cuh"
template <int n> __global__ void tile(float * x) { *x *= n == 7 ? FACTOR + CHANCE : n; }
""" + "".join(f"template __global__ void tile<{n}>(float *);\n" for n in range(12))
RULES = """
rule cuda
  command = sh ../varying_nvcc.sh -arch=sm_90 -Xcompiler=-fPIC -MD -MF $out.d -c $in -o $out
rule link
  command = c++ -shared $in -o $out
build tile.o: cuda ../tile.cu
build libtile.so: link tile.o
"""
# The real nvcc varies too rarely for a test. This one gives one code in base's build, and another ever after.
VARYING_NVCC = """
case "$*" in *"-o tile.o") grep -q head ../tile.cuh && chance=1 || chance=0 ;; *) chance=1 ;; esac
exec {nvcc} -DCHANCE=$chance "$@"
"""


@pytest.fixture
def cuda_library(project, monkeypatch, no_probe_processes):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{Path(require('ninja')).parent}")
    monkeypatch.setattr("kerneldelta.build.recompiling._TRIES", 2)
    nvcc = require("nvcc")
    readable = f'[sandbox]\nreadable = ["{Path(nvcc).resolve().parents[1]}"]\n'
    project.configure(readable, before="trace = false\n", replace=("sh build.sh", "ninja -C build"))
    files = {"tile.cu": SOURCE, "tile.cuh": "#define FACTOR 50\n", "build/build.ninja": RULES}
    project.commit(files=files | {"varying_nvcc.sh": VARYING_NVCC.format(nvcc=nvcc)})


def changed_kernels(result):
    return [kernel["name"] for kernel in result.json["kernels"]]


@pytest.mark.parametrize("options", [[], ["--sandbox"]])
def test_code_that_base_s_source_gives_too_is_no_change(kd, project, cuda_library, tmp_path, options):
    if options:
        require_namespaces()
    project.commit(files={"tile.cuh": "// head\n#define FACTOR 50\n"})
    result = kd("run", "--base", "HEAD~", "--format", "json", "--out", tmp_path / "out", *options)
    assert changed_kernels(result) == []
    assert "nvcc gave head's code for it from base's source too" in (tmp_path / "out/report.md").read_text()


def test_a_real_change_to_a_kernel_that_varies_is_still_one(kd, project, cuda_library):
    project.commit(files={"tile.cuh": "// head\n#define FACTOR 60\n"})
    result = kd("run", "--base", "HEAD~", "--format", "json")
    assert "Seeing whether nvcc varies" in result.err
    assert changed_kernels(result) == ["void tile<7>(float*)"]


def test_an_edited_source_is_not_compiled_again(kd, project, cuda_library):
    project.commit(files={"tile.cu": SOURCE.replace("FACTOR + CHANCE", "9")})
    result = kd("run", "--base", "HEAD~", "--format", "json")
    assert "Seeing whether nvcc varies" not in result.err
    assert changed_kernels(result) == ["void tile<7>(float*)"]
