"""nvcc can make other code of the same source. That must not read as head's change, nor hide one."""

import os
from pathlib import Path

import pytest
from support.programs import require, require_namespaces

from kerneldelta.binaries import compiler_variation

SOURCE = """
#include "tile.cuh"
template <int n> __global__ void tile(float * x) { *x *= n == 7 ? FACTOR + CHANCE : n; }
""" + "".join(f"template __global__ void tile<{n}>(float *);\n" for n in range(12))
OVERRIDABLE = "#ifndef FACTOR\n#define FACTOR 50\n#endif\n"
RULES = """
rule cuda
  command = sh ../varying_nvcc.sh -arch=sm_90 -Xcompiler=-fPIC -MD -MF $out.d -c $in -o $out
rule link
  command = c++ -shared $in -o $out
build tile.o: cuda ../tile.cu
build libtile.so: link tile.o
"""
# The real nvcc varies too rarely for a test. This one does so in the build of an arm whose header says so.
VARYING_NVCC = """
chance=0
case "$*" in *"-o tile.o") chance=$(sed -n 's/.*by chance //p' ../tile.cuh) ;; esac
exec {nvcc} -DCHANCE=${{chance:-0}} "$@"
"""


@pytest.fixture
def cuda_library(project, monkeypatch, no_probe_processes):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{Path(require('ninja')).parent}")
    monkeypatch.setattr("kerneldelta.build.recompiling._TRIES", 1)
    require("cmake")
    nvcc = require("nvcc")
    readable = f'[sandbox]\nreadable = ["{Path(nvcc).resolve().parents[1]}"]\n'
    steps = ('"sh build.sh"', '"cmake --version", "ninja -C build"')
    project.configure(readable, before="trace = false\n", replace=steps)
    files = {"tile.cu": SOURCE, "tile.cuh": "#define FACTOR 50\n", "build/build.ninja": RULES}
    project.commit(files=files | {"varying_nvcc.sh": VARYING_NVCC.format(nvcc=nvcc)})


def changed_kernels(result):
    return [kernel["name"] for kernel in result.json["kernels"]]


def commit_header(project, chance, factor=50):
    project.commit(files={"tile.cuh": f"// by chance {chance}\n#define FACTOR {factor}\n"})


@pytest.mark.parametrize(("base", "head", "options"), [(1, 0, []), (0, 1, []), (1, 2, ["--sandbox"])])
def test_code_that_differs_by_chance_is_no_change(kd, project, cuda_library, tmp_path, base, head, options):
    if options:
        require_namespaces()
    commit_header(project, base)
    commit_header(project, head)
    result = kd("run", "--base", "HEAD~", "--format", "json", "--out", tmp_path / "out", *options)
    assert changed_kernels(result) == []
    assert "both arms' sources gave the same code" in (tmp_path / "out/report.md").read_text()


def test_a_real_change_to_a_kernel_that_varies_is_still_one(kd, project, cuda_library):
    commit_header(project, chance=1, factor=60)
    result = kd("run", "--base", "HEAD~", "--format", "json")
    assert "Seeing whether nvcc varies" in result.err
    assert changed_kernels(result) == ["void tile<7>(float*)"]


def test_a_change_of_the_compiler_s_options_is_still_one(kd, project, cuda_library):
    project.commit(files={"tile.cuh": OVERRIDABLE})
    project.commit(files={"build/build.ninja": RULES.replace("-MD", "-DFACTOR=60 -MD")})
    result = kd("run", "--base", "HEAD~", "--format", "json")
    assert "Seeing whether nvcc varies" in result.err
    assert changed_kernels(result) == ["void tile<7>(float*)"]


def test_an_option_that_a_build_script_adds_is_still_a_change(kd, project, cuda_library):
    project.configure(before="trace = false\n")
    project.commit(files={"tile.cuh": OVERRIDABLE, "build.sh": "ninja -C build"})
    project.commit(files={"build.sh": "NVCC_APPEND_FLAGS=-DFACTOR=60 ninja -C build"})
    assert changed_kernels(kd("run", "--base", "HEAD~", "--format", "json")) == ["void tile<7>(float*)"]


def test_an_unchanged_kernel_of_the_same_name_excuses_nothing(kd, project, cuda_library):
    other = SOURCE.replace("FACTOR + CHANCE", "n")
    rules = RULES + "build other.o: cuda ../other.cu\nbuild libother.so: link other.o\n"
    project.commit(files={"other.cu": other, "build/build.ninja": rules})
    commit_header(project, chance=0, factor=60)
    assert changed_kernels(kd("run", "--base", "HEAD~", "--format", "json")) == ["void tile<7>(float*)"]


def test_a_kernel_in_an_edited_source_does_not_keep_the_tries_going(kd, project, cuda_library, monkeypatch):
    other = (
        SOURCE.replace("tile<", "other<").replace("void tile", "void other").replace("FACTOR + CHANCE", "1")
    )
    rules = RULES.replace("link tile.o", "link tile.o other.o") + "build other.o: cuda ../other.cu\n"
    project.commit(files={"other.cu": other, "build/build.ninja": rules})
    project.write(files={"other.cu": other.replace("? 1", "? 2")})
    commit_header(project, chance=1)
    monkeypatch.setattr("kerneldelta.build.recompiling._TRIES", 8)
    read, objects = compiler_variation._identities_in, []
    monkeypatch.setattr(compiler_variation, "_identities_in", lambda path: objects.append(path) or read(path))
    assert changed_kernels(kd("run", "--base", "HEAD~", "--format", "json")) == ["void other<7>(float*)"]
    assert len(objects) < 16


def test_an_edited_source_is_not_compiled_again(kd, project, cuda_library):
    project.commit(files={"tile.cu": SOURCE.replace("FACTOR + CHANCE", "9")})
    result = kd("run", "--base", "HEAD~", "--format", "json")
    assert "Seeing whether nvcc varies" not in result.err
    assert changed_kernels(result) == ["void tile<7>(float*)"]
