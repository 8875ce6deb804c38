"""The ggml probe against real builds of ggml."""

import shutil
import subprocess
from pathlib import Path

import pytest
from support.programs import ROOT, debian_ggml, llama_build, require, software_vulkan

CONFIG = """
inspect = false

[[suite]]
name = "ops"
kind = "ggml"
threshold = 60  # other tests are running, and this one is about results
env = { KERNELDELTA_ROTATE_MB = 1 }
grid = [
    { op = "MUL_MAT", type = "*", m = 64, k = 512, n = 3, cache = "warm" },
    { op = "MUL_MAT", type = ["q4_0", "f16"], m = 67, k = 288, n = [1, 13] },
    { op = "MUL_MAT_ID", type = "q4_K", experts = 8, used = 2, m = 32, k = 256, n = 5, routing = "skewed" },
    { op = "MUL_MAT_ID", type = "f16", experts = 8, used = 2, m = 32, k = 256, n = 3, inputs = "own" },
    { op = "FLASH_ATTN_EXT", hs = 576, hsv = 512, values = ["keys", "own"], heads = 4, kv = 256, n = 2 },
    { op = "FLASH_ATTN_EXT", hs = 64, sinks = "yes", capacity = 512, heads = 4, gqa = 2, kv = 256, n = 2 },
    { op = "MUL_MAT+GLU", type = "q8_0", m = 64, k = 256, n = 1 },
    { op = "FLASH_ATTN_EXT", type = ["f16", "q8_0"], hs = [64, 256], heads = 4, gqa = 2, kv = 300, n = 3 },
    { op = ["RMS_NORM", "SOFT_MAX", "ROPE", "GLU", "ADD", "CPY"], k = 128, heads = 2, n = 5 },
    { op = ["RMS_NORM+MUL", "RMS_NORM+MUL+ROPE"], k = 128, heads = 2, n = 5 },
    { op = "TOPK_MOE", experts = 32, used = 4, n = 5 },
]
"""
# Takes the place of one function of libggml in head, as a wrong kernel would.
WRONG_OPERATIONS = """
#include <dlfcn.h>
#include <ggml-backend.h>
extern "C" ggml_status ggml_backend_graph_compute_async(ggml_backend_t backend, ggml_cgraph * graph) {
    const auto real = (decltype(&ggml_backend_graph_compute_async)) dlsym(RTLD_NEXT, __func__);
    const auto status = real(backend, graph);
    for (int i = 0; i < ggml_graph_n_nodes(graph) - 1; i++) {
        ggml_tensor * node = ggml_graph_node(graph, i);
        char * last_row = (char *) node->data + ggml_nbytes(node) - node->nb[1];
        if (ggml_is_contiguous(node)) __builtin_memmove(last_row, node->data, node->nb[1]);
        if (ggml_nrows(node) == 1) ((float *) node->data)[1] = 1000;
    }
    return status;
}
"""
# Tells graphs apart as the CUDA backend does, by their nodes' strides and not by the weights' type.
STALE_CAPTURES = """
#include <dlfcn.h>
#include <ggml-backend.h>
#include <map>
#include <vector>
extern "C" ggml_status ggml_backend_graph_compute_async(ggml_backend_t backend, ggml_cgraph * graph) {
    static std::map<std::vector<size_t>, ggml_type> captured;
    std::vector<size_t> strides;
    for (int i = 0; i < ggml_graph_n_nodes(graph); i++) {
        for (const size_t stride : ggml_graph_node(graph, i)->nb) strides.push_back(stride);
    }
    const ggml_type type = ggml_graph_node(graph, 0)->src[0]->type;
    if (captured.emplace(strides, type).first->second != type) return GGML_STATUS_SUCCESS;
    return ((decltype(&ggml_backend_graph_compute_async)) dlsym(RTLD_NEXT, __func__))(backend, graph);
}
"""
# Fails a graph that would let the Vulkan backend quantise its activations once for all executions.
SHARED_ACTIVATIONS = """
#include <dlfcn.h>
#include <ggml-backend.h>
#include <map>
extern "C" ggml_status ggml_backend_graph_compute_async(ggml_backend_t backend, ggml_cgraph * graph) {
    std::map<const ggml_tensor *, int> readers;
    for (int i = 0; i < ggml_graph_n_nodes(graph); i++) {
        const ggml_tensor * node = ggml_graph_node(graph, i);
        const bool product = node->op == GGML_OP_MUL_MAT || node->op == GGML_OP_MUL_MAT_ID;
        if (product && ++readers[node->src[1]] > 2) return GGML_STATUS_FAILED;  // gate and up are two
    }
    return ((decltype(&ggml_backend_graph_compute_async)) dlsym(RTLD_NEXT, __func__))(backend, graph);
}
"""
# Gives wrong results only where a model's attention or experts differ from the plainest ones.
BLIND_SPOTS = """
#include <dlfcn.h>
#include <ggml-backend.h>
extern "C" ggml_status ggml_backend_graph_compute_async(ggml_backend_t backend, ggml_cgraph * graph) {
    for (int i = 0; i < ggml_graph_n_nodes(graph); i++) {
        ggml_tensor * node = ggml_graph_node(graph, i), ** sources = node->src;
        if (node->op == GGML_OP_MUL_MAT_ID) sources[1]->ne[1] = 1;  // every expert reads the first input
        if (node->op != GGML_OP_FLASH_ATTN_EXT) continue;
        sources[4] = nullptr;  // the sinks
        if (sources[1]->ne[0] != sources[2]->ne[0]) sources[2]->nb[1] = sources[2]->nb[1] / 2;
        if (sources[1]->view_src->ne[2] > sources[1]->ne[1]) sources[1]->nb[1] = 0;  // a larger cache
    }
    return ((decltype(&ggml_backend_graph_compute_async)) dlsym(RTLD_NEXT, __func__))(backend, graph);
}
"""


@pytest.fixture
def run_builds(kd, tmp_path, kept_probes):
    require("c++")

    def run(*options, extra=""):
        (tmp_path / "kerneldelta.toml").write_text(CONFIG + extra)
        return kd(
            "run",
            "--base-dir",
            llama_build(8646),
            "--head-dir",
            llama_build(9222),
            "--format",
            "json",
            *options,
        )

    return run


def test_every_op_and_type_is_timed_and_right_on_both_builds(run_builds):
    report = run_builds().json
    assert (report["verdict"], report["problems"]) in (("same", []), ("faster", []))
    assert len({each["op"] for each in report["cells"]}) == 13
    assert {each["head"] for each in report["checks"]} == {"pass"}
    verdicts = {
        each["params"].get("type"): each["verdict"] for each in report["cells"] if each["op"] == "MUL_MAT"
    }
    assert len(verdicts) > 24
    assert [name for name, verdict in verdicts.items() if verdict == "added"] == ["q1_0"]


def test_every_op_and_type_is_right_on_debians_newest_ggml(run_builds, monkeypatch):
    tree, compiler = debian_ggml()
    monkeypatch.setenv("CXX", compiler)
    report = run_builds("--base-dir", tree, "--head-dir", tree).json
    assert [problem for problem in report["problems"] if "the same code" not in problem["message"]] == []
    assert len({each["op"] for each in report["cells"]}) == 13
    assert {each["head"] for each in report["checks"]} == {"pass"}


def test_a_function_that_ggml_changes_costs_only_the_operations_that_use_it(run_builds, ggml_alone, tmp_path):
    shutil.copytree(ggml_alone, head := tmp_path / "head", symlinks=True)
    header = (head / "include/ggml.h").read_text()
    header = header.replace("ggml_rope_ext(", "ggml_rope_renamed(")
    header = header.replace("ggml_swiglu_split(", "ggml_swiglu_split(int new_argument,")
    header = header.replace(
        "ggml_mul_mat_id(", 'ggml_mul_mat_id(ggml_context *, ...) asm("gone"); void old_id('
    )
    (head / "include/ggml.h").write_text(header)
    result = run_builds("--base-dir", ggml_alone, "--head-dir", head, "--set", "type=q8_0")
    lost = {"ROPE", "RMS_NORM+MUL+ROPE", "GLU", "MUL_MAT+GLU", "MUL_MAT_ID"}
    assert result.json["verdict"] == "unmeasured"
    assert {each["message"].partition(" was not measured")[0] for each in result.json["problems"]} == lost
    assert "ggml_rope_ext" in result.problems
    timed = {each["op"] for each in result.json["cells"] if each["faster_pct"] is not None}
    assert len(timed) == 13 - len(lost)
    assert timed.isdisjoint(lost)


def test_a_row_in_the_wrong_place_is_caught_in_every_op(run_builds, preloading):
    result = run_builds(*preloading(WRONG_OPERATIONS))
    assert result.json["verdict"] == "broken"
    assert [each for each in result.json["checks"] if each["head"] != "fail"] == []


def test_faults_that_only_a_model_s_own_layout_reaches_are_caught(run_builds, preloading):
    spots = """
        [[suite]]
        name = "spots"
        kind = "ggml"
        op = "FLASH_ATTN_EXT"
        threshold = 90
        env = { KERNELDELTA_ROTATE_MB = 1 }
        grid = [
            { sinks = ["no", "yes"], kv = 256, n = 9 },
            { capacity = [256, 512], kv = 256, n = 9 },
            { hs = 576, hsv = [576, 512], values = "keys", heads = 4, kv = 256, n = 9 },
        ]

        [[suite]]
        name = "experts"
        kind = "ggml"
        op = "MUL_MAT_ID"
        threshold = 90
        env = { KERNELDELTA_ROTATE_MB = 1 }
        grid = { inputs = ["shared", "own"], type = "f16", experts = 8, used = 2, m = 32, k = 64, n = 9 }
    """
    result = run_builds("--suite", "spots,experts", *preloading(BLIND_SPOTS), extra=spots)
    assert [each["head"] for each in result.json["checks"]] == ["pass", "fail"] * 4


def test_a_cell_is_never_taken_for_one_whose_graph_was_captured_before(run_builds, preloading):
    twins = """
        [[suite]]
        name = "twins"
        kind = "ggml"
        threshold = 60
        grid = { type = ["q4_0", "iq4_nl"], m = 67, k = 288, n = 13 }
    """
    result = run_builds("--suite", "twins", *preloading(STALE_CAPTURES), extra=twins)
    assert [each["head"] for each in result.json["checks"]] == ["pass", "pass"]


def test_a_gpu_backend_runs_many_executions_in_one_graph(run_builds, preloading, ggml_alone, monkeypatch):
    tree = ggml_alone  # the whole build bundles libraries of which the driver loads its own
    monkeypatch.setenv("VK_DRIVER_FILES", str(software_vulkan()))
    vulkan = """
        [[runner]]
        name = "gpu"
        arch = "vulkan"
        # ggml skips a software device unless it is named, and gets ragged sizes wrong on its matrix cores.
        env = { GGML_VK_VISIBLE_DEVICES = 0, GGML_VK_DISABLE_COOPMAT = 1, GGML_VK_DISABLE_COOPMAT2 = 1 }

        [[suite]]
        name = "batched"
        kind = "ggml"
        threshold = 90
        env = { KERNELDELTA_ROTATE_MB = 1 }
        grid = [
            { op = ["MUL_MAT", "MUL_MAT+GLU"], type = "q8_0", m = 67, k = 288, n = 1 },
            { op = "MUL_MAT_ID", type = "q8_0", experts = 8, used = 2, m = 32, k = 256, n = 1 },
            { op = "RMS_NORM+MUL+ROPE", k = 128, n = 2 },
            { op = "TOPK_MOE", experts = 32, used = 4, n = 2 },
        ]
    """
    options = ("--base-dir", tree, "--head-dir", tree, "--suite", "batched", "--out", "out")
    result = run_builds(*options, *preloading(SHARED_ACTIVATIONS), extra=vulkan)
    assert [(each["base"], each["head"]) for each in result.json["checks"]] == [("pass", "pass")] * 5
    assert all(each["base"] and each["head"] for each in result.json["cells"])
    assert "Vulkan0: llvmpipe" in Path("out/report.md").read_text()


def test_a_gpu_runner_that_finds_only_the_cpu_is_unmeasured(run_builds):
    result = run_builds(extra='[[runner]]\nname = "gpu"\narch = "vulkan"')
    assert result.code == 3
    assert "ggml finds only" in result.problems


def test_a_probe_that_does_not_compile_is_unmeasured(kd, tmp_path):
    (tree := tmp_path / "tree/include").mkdir(parents=True)
    (tree / "ggml.h").write_text("")
    (tree / "ggml-backend.h").write_text("#error from the future")
    for name in ("libggml.so", "libggml-base.so"):
        (tree.parent / name).touch()
    (tmp_path / "kerneldelta.toml").write_text(CONFIG)
    result = kd("run", "--base-dir", tree.parent, "--head-dir", tree.parent, "--format", "json")
    assert result.code == 3
    assert "does not compile" in result.problems


@pytest.mark.parametrize(("call", "expected"), [("hipGraphLaunch", 0), ("hipGraphLaunchNot", 1)])
def test_graph_capture_on_hip_is_read_from_the_backend_s_imports(tmp_path, call, expected):
    (tmp_path / "backend.c").write_text(f"void {call}(void); void features(void) {{ {call}(); }}")
    (tmp_path / "main.cpp").write_text("""
        #include "imports.hpp"
        int main() {
            void * features = dlsym(dlopen("./backend.so", RTLD_LAZY), "features");
            return library_imports(features, "hipGraphLaunch") ? 0 : 1;
        }
    """)
    subprocess.run([require("cc"), "-shared", "-fPIC", "backend.c", "-o", "backend.so"], check=True)
    subprocess.run([require("c++"), "-std=c++17", f"-I{ROOT}/kernels/ggml", "main.cpp", "-ldl"], check=True)
    assert subprocess.run(["./a.out"], check=False).returncode == expected


SIDE_BY_SIDE = """
inspect = false
threshold = 90
runner = [{ name = "card", lanes = 2 }]
suite = [
    { name = "sums", kind = "ggml", grid = { op = "ADD", k = 64, n = [2, 3] } },
    { name = "norms", kind = "ggml", grid = { op = "RMS_NORM", k = 64, n = 2 } },
]
"""


def test_suites_that_are_launched_together_keep_their_own_cells(kd, ggml_alone, kept_probes):
    require("c++")
    Path("kerneldelta.toml").write_text(SIDE_BY_SIDE)
    result = kd("run", "--base-dir", ggml_alone, "--head-dir", ggml_alone, "--format", "json", "--out", "out")
    assert [(cell["suite"], cell["op"]) for cell in result.json["cells"]] == [("sums", "ADD")] * 2 + [
        ("norms", "RMS_NORM")
    ]
    assert all(cell["launches"] >= 6 for cell in result.json["cells"])
    assert {check["status"] for check in result.json["checks"]} == {"correct"}
