"""A model's own graph, recorded from real llama-bench and computed again node by node."""

from pathlib import Path

import pytest
from support.programs import ROOT, llama_build
from support.tiny_model import write_model

CONFIG = """
models = ["tiny.gguf"]
inspect = false
threshold = 90  # other tests are running

[[suite]]
name = "graph"
kind = "ggml"
from_models = true
grid = { n = [1, 16], depth = [0, 300], cache = "warm" }
"""
PLANT = (ROOT / "benchmarks/planted_faults.cpp").read_text()


@pytest.fixture
def run_graph(kd, tmp_path, kept_probes):
    write_model(tmp_path / "tiny.gguf")
    Path("kerneldelta.toml").write_text(CONFIG)

    def run(*options, base=None):
        builds = ("--base-dir", base or llama_build(9222), "--head-dir", base or llama_build(9222))
        return kd("run", *builds, "--format", "json", *options)

    return run


def test_the_cells_are_the_nodes_of_each_pass_and_the_estimate_covers_them_all(run_graph):
    result = run_graph("--out", "out")
    assert result.json["verdict"] in ("same", "inconclusive")
    assert {each["head"] for each in result.json["checks"]} == {"pass"}
    cells = result.json["cells"]
    assert {"MUL_MAT", "RMS_NORM", "ROPE", "SET_ROWS", "SWIGLU", "SOFT_MAX"} <= {each["op"] for each in cells}
    scores = {each["params"]["ne"] for each in cells if each["op"] == "SOFT_MAX"}
    assert scores == {"256x1x4", "512x1x4", "256x16x4", "512x16x4"}  # the cache is padded to 256 tokens
    estimates = [
        (each["width"], each["depth"], each["node_share"]) for each in result.json["inference_estimates"]
    ]
    assert estimates == [(1, 0, 1), (1, 300, 1), (16, 0, 1), (16, 300, 1)]
    assert "prompt (16) at depth 300" in Path("out/report.md").read_text()


def test_a_wrong_result_shows_in_every_node(run_graph, preloading):
    result = run_graph("--set", "n=16", "--set", "depth=0", *preloading(PLANT), "--head-env", "PLANT=wrong")
    assert result.json["verdict"] == "broken"
    assert {each["head"] for each in result.json["checks"] if "node" in each["params"]} == {"fail"}


def test_nodes_that_head_no_longer_computes_are_named_and_give_no_estimate(run_graph, preloading):
    unnormalised = (
        "#include <ggml.h>\nggml_tensor * ggml_rms_norm(ggml_context * c, ggml_tensor * x, float e) {"
    )
    result = run_graph(
        "--set", "n=1", "--set", "depth=0", *preloading(unnormalised + "return ggml_norm(c, x, e); }")
    )
    assert "head computes another graph for tiny at n=1, depth=0" in result.problems
    assert "of NORM, RMS_NORM" in result.problems
    assert "RMS_NORM" not in {each["op"] for each in result.json["cells"]}
    assert result.json["inference_estimates"] == []


def test_without_llama_bench_the_header_gives_the_products(run_graph, ggml_alone):
    result = run_graph("--set", "n=1", base=ggml_alone)
    assert "only a model's matrix products were measured" in result.problems
    assert {each["op"] for each in result.json["cells"]} == {"MUL_MAT"}
