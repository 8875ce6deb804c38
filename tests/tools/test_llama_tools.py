"""Real llama-bench and llama-perplexity, from two builds, on a tiny model."""

from pathlib import Path

import pytest
from support.programs import llama_build
from support.tiny_model import write_model

CONFIG = """
models = ["tiny model.gguf"]
inspect = false
threshold = 90  # other tests are running

[[suite]]
name = "bench"
kind = "llama-bench"
launches = 4
grid = { prompt = [16], generate = [4], depth = [0, 32], t = [1] }

[[suite]]
name = "shapes"
kind = "ggml"
from_models = true
grid = { n = [1, 16, 32], cache = "warm" }

[[suite]]
name = "perplexity"
kind = "perplexity"
text = "TEXT"
chunks = 2
grid = { ub = [4, 64], c = [64], t = [1] }
"""


@pytest.fixture
def run_builds(kd, tmp_path, kept_probes):
    write_model(tmp_path / "tiny model.gguf")
    (text := tmp_path / "text").write_text("Two revisions go in, and a verdict comes out. " * 20)
    Path("kerneldelta.toml").write_text(CONFIG.replace("TEXT", str(text)))
    builds = ("--base-dir", llama_build(8646), "--head-dir", llama_build(9222))
    return lambda *options: kd("run", *builds, "--format", "json", *options)


def test_llama_bench_and_the_estimate_from_the_model_s_own_shapes(run_builds):
    result = run_builds("--suite", "bench,shapes", "--out", "out")
    assert result.code == 0
    assert result.json["problems"] == []
    assert result.err.index(" minutes for 4 launches") < result.err.index("bench: launch 1")
    tests = [each for each in result.json["cells"] if each["unit"] == "t/s"]
    assert [each["op"] for each in tests] == ["pp16", "tg4", "pp16 @ d32", "tg4 @ d32"]
    assert all(each["launches"] == 4 and each["interval_pct"] and each["base"] > 1 for each in tests)
    shapes = {
        (each["params"]["m"], each["params"]["k"]) for each in result.json["cells"] if each["unit"] == "us"
    }
    assert shapes == {("256", "256"), ("512", "256"), ("256", "512"), ("259", "256")}
    estimates = result.json["inference_estimates"]
    # These builds have BLAS, so there is none for a width of 32.
    assert [(each["width"], each["arithmetic_share"]) for each in estimates] == [(1, 1), (16, 1)]
    assert "tiny_model, estimate: generation" in Path("out/report.md").read_text()


def test_perplexity_agrees_between_builds_and_catches_wrong_logits(run_builds):
    same = run_builds("--suite", "perplexity")
    assert same.code == 0
    assert [each["head"] for each in same.json["checks"]] == ["pass", "pass"]
    wrong = run_builds("--suite", "perplexity", "--head-env", "LLAMA_ARG_ROPE_FREQ_BASE=3")
    assert wrong.json["verdict"] == "broken"
    assert wrong.json["checks"][0]["head"] == "fail"


def test_a_model_that_does_not_load_is_unmeasured(run_builds):
    Path("tiny model.gguf").write_text("not a model")
    result = run_builds("--suite", "bench,shapes")
    assert result.code == 3
    assert "cannot run tiny_model" in result.problems
    assert "cannot read" in result.problems


def test_a_suite_that_needs_a_model_says_how_to_name_one(kd):
    options = ("run", "--config", "llama.cpp", "--runner", "cpu", "--suite", "llama_bench")
    assert "needs a model: give --model" in kd(*options).err
    assert "no such file" in kd(*options, "--model", "models/gone.gguf").err
