import re
import subprocess

import pytest
from support.hip_builds import ARCHITECTURES, DPP_REDUCTION, SHUFFLE_REDUCTION, build, tile
from support.programs import require, require_namespaces

from kerneldelta.binaries import programs
from kerneldelta.binaries.compare import compare_builds
from kerneldelta.process.sandbox import Sandbox
from kerneldelta.report import code_summary
from kerneldelta.report.code_tables import code_tables
from kerneldelta.report.data import kernel_fields

METADATA = {
    "vgprs": "vgpr_count",
    "sgprs": "sgpr_count",
    "vgpr_spills": "vgpr_spill_count",
    "sgpr_spills": "sgpr_spill_count",
    "scratch_bytes": "private_segment_fixed_size",
    "lds_bytes": "group_segment_fixed_size",
}
CALLS = """
static __device__ const float table[8] = {1, 2, 3, 5, 8, 13, 21, 34};
__device__ float offsets[8];
static CALLED float inner(float x) { return x * 3; }
static CALLED float outer(float x) { return inner(x) + inner(x * x); }
static CALLED float other(float x) { return x / 7; }
static __device__ float (*const choices[2])(float) = {outer, other};
static CALLED void no_device_code(const char * file, int line, volatile char * out) { *out = file[line]; }
static CALLED void say(const char * text, volatile char * out) { *out = text[*out]; }
__global__ void calls(float * x) { x[THREAD] = outer(x[THREAD]); }
__global__ void chooses(float * x) { x[THREAD] = choices[THREAD & 1](x[THREAD]); }
__global__ void looks_up(float * x) { x[THREAD] = table[THREAD] + offsets[THREAD]; }
__global__ void stub(char * x) { no_device_code(__FILE__, __LINE__ + 100, x); }
__global__ void second_stub(char * x) { no_device_code(__FILE__, __LINE__ + 100, x); }
__global__ void speaks(char * x) { say(__FILE__, x); say("a long greeting", x); }
"""
NEIGHBOUR = """
static __device__ const float first[16] = {4, 5, 6};
__device__ float more[99];
static CALLED float near(float x) { return x * x * x; }
__global__ void neighbour(float * x) { x[THREAD] = near(first[THREAD]) + more[THREAD]; }
"""


def differing(changes):
    return {(kernel.family, kernel.change) for kernel in changes.kernels}


def cells(changes):
    texts = []
    for table in code_tables(changes):
        for row in table.rows:
            texts += row.texts
    return texts


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_a_new_spill_has_the_figures_of_llvm_readelf(compare_sources, tmp_path, arch):
    changes = compare_sources(tile(24), tile(300), "tile.co", architectures=[arch])
    (fields,) = map(kernel_fields, changes.kernels)
    for arm, folder in (("base", "base"), ("head", "head of the branch")):
        command = [require("llvm-readelf-19"), "--notes", "--symbols", tmp_path / folder / "tile.co"]
        listing = subprocess.check_output(command, text=True)
        expected = {ours: int(re.search(rf"\.{key}: +(\d+)", listing)[1]) for ours, key in METADATA.items()}
        expected["code_bytes"] = int(re.search(r"(\d+) FUNC", listing)[1])
        assert fields[arm].items() >= expected.items()
    assert fields["name"] == "tile(float volatile*)"
    assert fields["arch"] == arch
    assert fields["base"]["vgpr_spills"] == 0
    assert fields["head"]["vgpr_spills"] > 0
    assert f"tile now spills {fields['head']['vgpr_spills']} VGPRs" in code_summary.summary(changes)


@pytest.mark.parametrize(
    ("arch", "options"),
    [
        *((arch, []) for arch in (*ARCHITECTURES, "gfx1010", "gfx1030", "gfx1102")),
        ("gfx1100", ["-mwavefrontsize64"]),
    ],
)
def test_the_occupancy_bound_is_the_compilers(tmp_path, arch, options):
    widths = (8, 55, 75) if arch == "gfx1010" else (8, 40, 75, 100, 150, 230)  # it is slow to compile for
    source = "".join(tile(width, f"tile{width}", 256) for width in widths)
    options = [*options, "-Rpass-analysis=kernel-resource-usage"]
    build(tmp_path / "head/tile.co", source, architectures=[arch], options=options)
    (tmp_path / "base").mkdir()
    remarks = (tmp_path / "head/compiler.log").read_text()
    expected = re.findall(r"Name: _Z\d+(tile\d+).*?SIMD\]: (\d+)", remarks, re.DOTALL)
    kernels = compare_builds(tmp_path / "base", tmp_path / "head").kernels
    assert {kernel.family: str(kernel.head.occupancy) for kernel in kernels} == dict(expected)
    assert len({waves for _, waves in expected}) > 2


def test_a_dpp_rewrite_shows_in_the_instructions(compare_sources):
    changes = compare_sources(SHUFFLE_REDUCTION, DPP_REDUCTION, architectures=ARCHITECTURES)
    assert {kernel.arch for kernel in changes.kernels} == set(ARCHITECTURES)
    for kernel in changes.kernels:
        assert kernel.instructions["ds_bpermute"] == (5, 1)
        assert kernel.instructions["DPP"] == (0, 4)
    assert "reduce has 5 ds_bpermute → 1, 4 DPP added" in code_summary.summary(changes)


def test_a_refactor_built_elsewhere_changes_nothing(compare_sources):
    renamed = CALLS.replace("inner", "tripled").replace("table", "steps")
    refactored = "// A comment\n// of two lines.\n" + renamed
    changes = compare_sources(CALLS, refactored, "kernels.so", architectures=ARCHITECTURES)
    assert code_summary.summary(changes) == (
        "no GPU code changed on gfx906, gfx942, gfx1151, gfx1201; no host code changed"
    )
    assert [arch.unchanged for arch in changes.architectures] == [6] * 4


@pytest.mark.parametrize("options", [[], ["-Xoffload-linker", "--strip-all"]], ids=["plain", "stripped"])
def test_a_new_neighbour_changes_no_other_kernel(compare_sources, options):
    head = NEIGHBOUR.replace("\n", " ") + CALLS
    changes = compare_sources(CALLS, head, architectures=[*ARCHITECTURES, "gfx1030"], options=options)
    assert differing(changes) == {("neighbour", "added")}


@pytest.mark.parametrize("options", [[], ["-Xoffload-linker", "--strip-all"]], ids=["plain", "stripped"])
@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("x * 3", "x * 5", {"calls", "chooses"}),
        ("x / 7", "x / 9", {"chooses"}),
        ("21, 34", "21, 35", {"looks_up"}),
        ("long greeting", "long farewell", {"speaks"}),
    ],
)
def test_an_edit_to_what_a_kernel_reaches_changes_that_kernel(compare_sources, old, new, changed, options):
    changes = compare_sources(
        CALLS, CALLS.replace(old, new), architectures=["gfx906", "gfx1201"], options=options
    )
    assert differing(changes) == {(name, "changed") for name in changed}
    assert len(changes.kernels) == 2 * len(changed)


def test_a_launch_bound_is_part_of_a_kernel(compare_sources):
    changes = compare_sources(tile(2, threads=256), tile(2, threads=128))
    assert differing(changes) == {("tile", "changed")}
    assert not any(arch.unchanged for arch in changes.architectures)


def test_a_callees_instructions_count_towards_its_kernel(compare_sources):
    changes = compare_sources(CALLS, CALLS.replace("x * 3", "x * 3 / (x + 1)"))
    calls = next(kernel for kernel in changes.kernels if kernel.family == "calls")
    assert calls.instructions["vector"][1] > calls.instructions["vector"][0] + 5


def test_one_changed_copy_of_a_static_kernel_is_found(tmp_path):
    source = "static __global__ void fix_up(int * x) { *x = %d; }\nvoid * use%d() { return (void *) fix_up; }"
    base = build(tmp_path / "base/lib.so", source % (1, 1), source % (1, 2))
    head = build(tmp_path / "head/lib.so", source % (1, 1), source % (2, 2))
    assert differing(compare_builds(base, head)) == {("fix_up", "changed")}


def test_without_a_disassembler_the_figures_remain(compare_sources, monkeypatch):
    monkeypatch.setattr(programs, "find_llvm", lambda name: None)
    changes = compare_sources(SHUFFLE_REDUCTION, DPP_REDUCTION)
    (kernel,) = changes.kernels
    assert kernel.name == "reduce(float*)"
    assert kernel.instructions == {}
    assert any("needs an llvm-objdump that knows gfx1151" in str(text) for text in cells(changes))


def test_llvms_programs_work_in_the_sandbox(tmp_path):
    require_namespaces()
    base = build(tmp_path / "base/k.o", SHUFFLE_REDUCTION)
    head = build(tmp_path / "head/k.o", DPP_REDUCTION)
    (kernel,) = compare_builds(base, head, Sandbox()).kernels
    assert kernel.name == "reduce(float*)"
    assert kernel.instructions["DPP"] == (0, 4)
