"""The check of a generated model's logits, through real builds of llama-perplexity."""

import subprocess

import pytest
from support.programs import ROOT, llama_build, require

CONFIG = """
inspect = false

[[suite]]
name = "logits"
kind = "logits"
grid = { ub = [8, 256], t = 1 }
"""
# As a race would, it spoils one token of one graph, and every kernel is right on its own.
ONE_SPOILT_TOKEN = """
#include <dlfcn.h>
#include <ggml-backend.h>
extern "C"
ggml_status ggml_backend_sched_graph_compute_async(ggml_backend_sched_t sched, ggml_cgraph * graph) {
    static bool has_spoilt = false;
    const auto real = (decltype(&ggml_backend_sched_graph_compute_async)) dlsym(RTLD_NEXT, __func__);
    const ggml_status status = real(sched, graph);
    const ggml_tensor * logits = ggml_graph_node(graph, -1);
    if (logits->ne[1] < 8 || has_spoilt) return status;
    __builtin_memcpy(logits->data, (char *) logits->data + logits->nb[1], logits->nb[1]);
    has_spoilt = true;
    return status;
}
"""


@pytest.fixture
def run_logits(kd, tmp_path):
    def run(base, head, *options):
        (tmp_path / "kerneldelta.toml").write_text(CONFIG)
        return kd("run", "--base-dir", base, "--head-dir", head, "--format", "json", *options)

    return run


def test_two_releases_give_the_logits_of_the_reference(run_logits):
    report = run_logits(llama_build(8646), llama_build(9222)).json
    assert [(check["base"], check["head"]) for check in report["checks"]] == [("pass", "pass")] * 2


def test_one_wrong_token_is_broken(run_logits, preloading):
    report = run_logits(llama_build(9222), llama_build(9222), *preloading(ONE_SPOILT_TOKEN)).json
    assert report["verdict"] == "broken"
    assert all("wrong logits at 1 of 254 positions" in check["detail"] for check in report["checks"])


def test_a_head_without_the_program_does_not_pass(run_logits, ggml_alone):
    assert run_logits(llama_build(9222), ggml_alone).json["verdict"] in ("broken", "unmeasured")


def test_ggml_alone_skips_the_suite_and_earns_no_pass_by_it(run_logits, ggml_alone):
    result = run_logits(ggml_alone, ggml_alone)
    assert result.json["suites"][0]["skipped"] == "base has no llama-perplexity"
    assert result.json["verdict"] == "unmeasured"


@pytest.mark.parametrize(
    ("target", "code", "made"), [("good", 0, True), ("goo", 0, False), ("bad", 1, False)]
)
def test_a_target_is_built_only_if_the_project_has_it(tmp_path, target, code, made):
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.14)
        project(sample NONE)
        add_custom_target(good touch made)
        add_custom_target(bad false)
    """)
    require("ninja")
    subprocess.run([require("cmake"), "-B", "build", "-G", "Ninja"], check=True)
    script = ["cmake", "-D", f"TARGET={target}", "-P", ROOT / "kernels/ggml/build_if_present.cmake"]
    assert subprocess.run(script, check=False).returncode == code
    assert (tmp_path / "build/made").exists() == made
