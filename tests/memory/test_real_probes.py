"""What probe.hpp and the ggml probe find that a cell takes."""

import subprocess
from pathlib import Path

import pytest
from support.programs import llama_build, require

MIB = 2**20
CONFIG = """
inspect = false
[[suite]]
name = "ops"
kind = "ggml"
threshold = 90  # other tests are running
grid = [
    { op = "MUL_MAT", type = "f16", m = 2048, k = 2048, n = [1, 2, 3], cache = "warm" },
    { op = "RMS_NORM", k = 128, n = 4 },
]
"""
# Gives the backend a pool, which grows for two or three columns and lasts until the backend is freed.
# For four columns, memory is taken and given back within the execution.
GREEDY_BACKEND = """
#include <dlfcn.h>
#include <ggml-backend.h>
#include <cstdlib>
#include <cstring>
#define REAL(name) ((decltype(&name)) dlsym(RTLD_NEXT, #name))
static void * pool;
static bool is_fresh;
extern "C" void ggml_backend_free(ggml_backend_t backend) {
    free(pool), pool = nullptr, is_fresh = true;
    REAL(ggml_backend_free)(backend);
}
extern "C" ggml_status ggml_backend_graph_compute_async(ggml_backend_t backend, ggml_cgraph * graph) {
    const int64_t n = ggml_graph_node(graph, 0)->ne[1];
    if ((n == 2 || n == 3) && !pool) pool = malloc(100 << 20);
    if (n == 4 && is_fresh) free(memset(malloc(50 << 20), 1, 50 << 20));
    is_fresh = false;
    return REAL(ggml_backend_graph_compute_async)(backend, graph);
}
"""


def test_a_backend_s_own_memory_is_found_in_each_cell_that_needs_it(kd, tmp_path, kept_probes):
    build = llama_build(9222)
    Path("kerneldelta.toml").write_text(CONFIG)
    Path("greedy.cpp").write_text(GREEDY_BACKEND)
    options = ["-shared", "-fPIC", "-fno-builtin", f"-I{build}/include"]
    subprocess.run([require("c++"), *options, "greedy.cpp", "-o", "greedy.so"], check=True)
    preload = f"LD_PRELOAD={tmp_path / 'greedy.so'}"
    report = kd(
        "run", "--base-dir", build, "--head-dir", build, "--head-env", preload, "--format", "json"
    ).json
    more = {grown["params"]["n"]: (grown["head"] - grown["base"]) / MIB for grown in report["growth"]}
    assert more == pytest.approx({"2": 100, "3": 100, "4": 50}, abs=2)
    # The weights count in each cell that uses them, though they are kept from one to the next.
    base = [cell["memory_bytes"]["base"] / MIB for cell in report["cells"]]
    assert base[1:] == pytest.approx([8, 8, 0], abs=1)
