"""Real cubins from nvcc, held against what ptxas says of them."""

import re
import subprocess

import pytest
from support.programs import require

from kerneldelta.binaries.compare import compare_builds
from kerneldelta.report import code_summary

ARCHITECTURES = ("sm_75", "sm_90", "sm_120")
SOURCE = """
#include <cassert>
#include <cstdio>
static __device__ const int table[8] = {1, 2, 3, 4, 5, 6, 7, 9};
__constant__ float weights[4] = {1, 2, 3, 4};
__device__ __noinline__ float callee(float x) { return x * x + 3; }
static __device__ __noinline__ void no_device_code(const char * file, int line) {
    printf("%s:%d", file, line);
    __trap();
}
namespace { __global__ void looks_up(float * x) { x[threadIdx.x] += table[threadIdx.x % 8]; } }
__global__ void weighs(float * x) { *x = weights[threadIdx.x]; }
__global__ void calls(float * x) { assert(x[0] > 0); x[1] = callee(x[2]); }
__global__ void stub(float * x) {
    if (*x) no_device_code(__FILE__, __LINE__);
    no_device_code(__FILE__, __LINE__);
}
__global__ void indexes(float * x, int k) {
    float held[64];
    for (int i = 0; i < 64; i++) held[i * k % 64] = x[i];
    *x = held[k];
}
constexpr int width = 8;
__global__ __launch_bounds__(1024) void tile(volatile float * values) {
    __shared__ volatile float staged[64];
    float held[width];
    _Pragma("unroll") for (int i = 0; i < width; i++) held[i] = values[threadIdx.x + i];
    staged[threadIdx.x] = held[0];
    _Pragma("unroll") for (int i = 0; i < width; i++) values[threadIdx.x + i] = held[i];
}
void launch(float * x) { looks_up<<<1, 1>>>(x); tile<<<1, 1>>>(x); }
"""
NEIGHBOUR = """// A comment

static __device__ const int other[4] = {4, 4, 2, 1};
__global__ void neighbour(int * x) { *x = other[*x]; }
"""
EDITS = {"7, 9}": "7, 8}", "3, 4};\n__dev": "3, 5};\n__dev", "x + 3": "x + 4", "width = 8": "width = 100"}


def build(folder, source, *options, architectures=ARCHITECTURES, name="kernels.so"):
    folder.mkdir()
    (folder / "kernels.cu").write_text(source)
    command = [require("nvcc"), "-O3", "-Xptxas=-v", "-Xcompiler=-fPIC", str(folder / "kernels.cu"), *options]
    command += [f"-gencode=arch=compute_{arch[3:]},code={arch}" for arch in architectures]
    command += {"so": ["-shared", "-cudart=none"], "cubin": ["-cubin"]}[name.partition(".")[2]]
    result = subprocess.run([*command, "-o", str(folder / name)], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    (folder / "ptxas.log").write_text(result.stderr)
    return folder / name


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return build(tmp_path_factory.mktemp("cuda") / "base", SOURCE)


def test_each_edit_is_found_in_its_own_kernel_with_the_figures_of_ptxas(base, tmp_path):
    source = SOURCE
    for old, new in EDITS.items():
        source = source.replace(old, new)
    changes = compare_builds(base, build(tmp_path / "head", source, "-compress-mode=size"))
    assert changes.unread == []
    edited = ("looks_up", "weighs", "calls", "tile")
    assert {(each.family, each.arch) for each in changes.kernels} == {
        (name, arch) for name in edited for arch in ARCHITECTURES
    }
    log = (tmp_path / "head/ptxas.log").read_text()
    for kernel in (each for each in changes.kernels if each.family == "tile"):
        said = rf"_Z4tile\w+' for '{kernel.arch}'.*?(\d+) bytes stack frame, (\d+) bytes spill stores"
        figures = re.search(said + r".*?Used (\d+) registers.*?(\d+) bytes smem", log, re.DOTALL).groups()
        head = kernel.head
        assert (head.scratch_bytes, head.vgpr_spills * 4, head.vgprs, head.lds_bytes) == tuple(
            map(int, figures)
        )
        assert (kernel.base.vgpr_spills, head.occupancy) == (0, 8)
    assert re.search(r"tile now spills \d+ registers on sm_", code_summary.summary(changes))


def test_a_comment_a_neighbour_and_another_folder_change_no_other_code(base, tmp_path):
    head = build(tmp_path / "the head", NEIGHBOUR + SOURCE, "-Xfatbin=-compress-all", "-compress-mode=speed")
    changes = compare_builds(base, head)
    assert {(each.family, each.change) for each in changes.kernels} == {("neighbour", "added")}
    assert [each.unchanged for each in changes.architectures] == [6, 6, 6]
    assert changes.binaries[0].functions == []


def test_a_bare_cubin_is_read_and_an_array_on_the_stack_is_no_spill(tmp_path):
    one = {"architectures": ["sm_90"], "name": "kernels.cubin"}
    changes = compare_builds(build(tmp_path / "base", "", **one), build(tmp_path / "head", SOURCE, **one))
    (kernel,) = (each for each in changes.kernels if each.family == "indexes")
    assert (kernel.head.scratch_bytes, kernel.head.vgpr_spills) == (256, 0)


def test_code_that_is_only_ptx_is_named_as_unread(tmp_path):
    path = build(
        tmp_path / "base", NEIGHBOUR, "-gencode=arch=compute_80,code=compute_80", architectures=["sm_90"]
    )
    (unread,) = compare_builds(path, path).unread
    assert "compute_80, which is compiled only when it is loaded" in unread.reason
