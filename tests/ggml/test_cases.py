"""Suites of kind `ggml-cases`, on real ggml, with a small stand-in for test-backend-ops' source."""

import shutil
import subprocess
import threading
from dataclasses import replace
from pathlib import Path

import pytest
from support.programs import ROOT, require, software_vulkan

from kerneldelta import load_run
from kerneldelta.build.compiled import compile_all
from kerneldelta.ggml.cases.references import is_ready_to_time
from kerneldelta.ggml.cases.selection import Selector

HARNESS = Path(__file__).with_name("stand_in_harness.cpp").read_text()
# One change serves several tests, since each harness takes seconds to compile.
CHANGED = (
    HARNESS.replace("/* MORE CASES */", "cases.emplace_back(new of_one_input<ggml_cos>(256, 64));")
    .replace("<sum_of_16>(4, 4)", "<sum_of_16>(8, 2)")
    .replace("1e-9 : 1e-7; /* TOLERANCE */", "1e9 : 1e9;")
    .replace("cases.emplace_back(new of_one_input<ggml_sqr>(10, 3));", "")
)
CONFIG = """
inspect = false
threshold = 90  # other tests are running

[[suite]]
name = "ops"
kind = "ggml-cases"

[[suite]]
name = "rows"
kind = "ggml"
grid = { op = "ADD", k = 64, n = 2 }
"""
KERNEL = "int tile() { return 32; }\n"
PLANT = (ROOT / "benchmarks/planted_faults.cpp").read_text()
REFUSES_SMALL_SQUARES = """
#include <dlfcn.h>
#include <ggml.h>
extern "C" ggml_tensor * ggml_sqr(ggml_context * context, ggml_tensor * rows) {
    GGML_ASSERT(rows->ne[0] != 10);
    return ((decltype(&ggml_sqr)) dlsym(RTLD_NEXT, __func__))(context, rows);
}
"""
REFUSES_SQUARE_SUMS = """
#include <dlfcn.h>
#include <ggml.h>
extern "C" ggml_tensor * ggml_reshape_1d(ggml_context * context, ggml_tensor * rows, int64_t length) {
    GGML_ASSERT(rows->ne[0] != 4);
    return ((decltype(&ggml_reshape_1d)) dlsym(RTLD_NEXT, __func__))(context, rows, length);
}
"""
LACKS_ODD_NORMS = """
#include <ggml-backend.h>
extern "C" bool ggml_backend_dev_supports_op(ggml_backend_dev_t, const ggml_tensor * node) {
    return node->op != GGML_OP_NORM || node->ne[0] != 33;
}
"""
WRITES_PAST_THE_END = """
#include <dlfcn.h>
#include <ggml-backend.h>
extern "C" ggml_status ggml_backend_graph_compute_async(ggml_backend_t backend, ggml_cgraph * graph) {
    const ggml_tensor * result = ggml_graph_node(graph, -1);
    ((char *) result->data)[ggml_nbytes(result) + 64] = 1;
    return ((decltype(&ggml_backend_graph_compute_async)) dlsym(RTLD_NEXT, __func__))(backend, graph);
}
"""


@pytest.fixture
def run_cases(kd, tmp_path, ggml_alone, kept_probes):
    require("c++")
    head_tree = shutil.copytree(ggml_alone, tmp_path / "head", symlinks=True)

    def run(*options, base=HARNESS, head=HARNESS, suite="ops", extra=""):
        for tree, source in ((ggml_alone, base), (head_tree, head)):
            (tree / "tests").mkdir(exist_ok=True)
            (tree / "tests/test-backend-ops.cpp").write_text(source)
        (tmp_path / "kerneldelta.toml").write_text(CONFIG + extra)
        arms = ("--base-dir", ggml_alone, "--head-dir", head_tree)
        return kd("run", *arms, "--suite", suite, "--format", "json", *options)

    return run


@pytest.fixture
def run_edit(kd, project, ggml_alone, kept_probes):
    """Judges an edit in a repository whose build takes real ggml. Gives what was timed and checked."""
    require("c++")
    # The real one's shaders cannot be read, and so might differ.
    (vulkan,) = (path for path in ggml_alone.glob("lib/libggml-vulkan*") if not path.is_symlink())
    stub = b"void * ggml_backend_vk_reg(void) { return 0; }"
    subprocess.run(["cc", "-shared", "-xc", "-", "-o", vulkan], input=stub, check=True)
    build = f'[build]\nsteps = ["cp -a {ggml_alone}/. .", "c++ -shared -fPIC kernel.cpp -o libkernel.so"]\n'
    config = CONFIG.replace("inspect = false", "") + build
    project.commit(
        files={"kerneldelta.toml": config, "tests/test-backend-ops.cpp": HARNESS, "kernel.cpp": KERNEL}
    )

    def run(source, *options):
        project.write(files={"kernel.cpp": source})
        result = kd("run", "--suite", "ops", "--format", "json", "--out", "out", *options)
        return named(result.json["cells"]), named(result.json["checks"]), Path("out/report.md").read_text()

    return run


def named(entries):
    return {" ".join([each["op"], *each["params"].values()]).replace(" f32", "") for each in entries}


def with_status(result, status):
    return named(check for check in result.json["checks"] if check["status"] == status)


def test_every_case_is_checked_and_each_operation_is_timed_at_a_useful_size(run_cases):
    result = run_cases("--out", "out")
    assert result.json["verdict"] == "same"
    (suite,) = load_run("out").record.parts[0].suites
    limits = {record.cell.params["ne"]: record.launches[0].base.limit for record in suite.cells}
    assert (limits["33x2"], limits["1024x64"]) == (1e-9, 1e-7)  # the second is from the perf list
    assert named(result.json["cells"]) == {
        "NORM 64x5 4096x16",
        "NORM 33x2 4096x16",
        "SQR 1024x64",
        "SQR 10x3 4096x16",
        "SCALE 10x3 4096x16",
        "SUM 4x4 launch",
    }
    assert with_status(result, "correct") == named(result.json["checks"]) > {"NORM 33x2", "SUM 4x4"}


def test_with_the_same_machine_code_the_timed_cases_stand_for_the_others(run_edit):
    timed, checked, report = run_edit(KERNEL + "// a comment\n")
    assert checked == timed
    _, all_checked, _ = run_edit(KERNEL.replace("32", "64"))
    assert all_checked > checked
    assert f"{len(all_checked - checked)} more not run, as they reach no changed code" in report
    assert run_edit(KERNEL + "// a comment\n", "--full")[1] == all_checked


def test_the_cases_that_were_chosen_ahead_are_not_chosen_again(kd, run_edit, preloading, monkeypatch):
    monkeypatch.setenv(*preloading(LACKS_ODD_NORMS)[1].split("="))  # as any real device lacks some
    assert kd("build", "--suite", "ops").code == 0
    chosen_again, select = [], Selector.select

    def spy(selector, cases, are_new):
        chosen_again.extend(cases)
        return select(selector, cases, are_new)

    monkeypatch.setattr(Selector, "select", spy)
    timed, _, _ = run_edit(KERNEL.replace("32", "64"))
    assert (len(timed), chosen_again) == (5, [])


@pytest.mark.parametrize("trace", ["true", "false"])
def test_on_a_gpu_head_need_not_wait_for_a_base_that_was_built_ahead(
    kd, project, ggml_alone, kept_probes, monkeypatch, trace
):
    require("c++")
    monkeypatch.setenv("VK_DRIVER_FILES", str(software_vulkan()))
    config = f"""threshold = 90
trace = {trace}
build.steps = ["cp -a {ggml_alone}/. ."]
runner = [{{ name = "gpu", arch = "vulkan", env = {{ GGML_VK_VISIBLE_DEVICES = 0 }} }}]
suite = [{{ name = "ops", kind = "ggml-cases", grid = {{ op = "SQR", ne = "10x3", resized = "64x4" }} }}]
"""
    project.commit(files={"kerneldelta.toml": config, "tests/test-backend-ops.cpp": HARNESS})
    assert kd("build").code == 0
    was_ready = []

    def spy(cell, inputs):
        was_ready.append(is_ready_to_time(cell, inputs))
        return was_ready[-1]

    monkeypatch.setattr("kerneldelta.ggml.cases.probes.is_ready_to_time", spy)
    project.commit(files={"kernel.cpp": KERNEL})
    result = kd("run", "--base", "HEAD^", "--head", "HEAD", "--format", "json")
    assert with_status(result, "correct") == {"SQR 10x3 64x4"}
    assert set(was_ready) == {True}


def test_the_harness_compiles_beside_the_probe(run_cases, monkeypatch):
    both_have_begun = threading.Barrier(2, timeout=30)

    def after_the_other_has_begun(*arguments):
        both_have_begun.wait()
        return compile_all(*arguments)

    for module in ("probe_build", "cases.programs"):
        monkeypatch.setattr(f"kerneldelta.ggml.{module}.compile_all", after_the_other_has_begun)
    result = run_cases("--set", "op=NORM,ADD", suite="ops,rows")
    assert {each["op"] for each in result.json["cells"]} == {"NORM", "ADD"}


def test_an_operation_is_chosen_by_name_and_a_misspelt_one_is_not_measured(run_cases):
    result = run_cases("--set", "op=NORM", suite="ops,rows")
    assert {each["op"] for each in result.json["cells"]} == {"NORM"}
    result = run_cases("--set", "op=NROM")
    assert result.code == 3
    assert "no case of NROM" in result.problems


@pytest.mark.parametrize("op", ["NORM", "SCALE"])
def test_head_cannot_pass_a_wrong_result_by_loosening_its_tolerance(run_cases, preloading, op):
    planted = (*preloading(PLANT), "--head-env", "PLANT=wrong", "--head-env", f"PLANT_IN={op}")
    result = run_cases(*planted, head=CHANGED)
    assert result.json["verdict"] == "broken"
    assert with_status(result, "broken") == named(each for each in result.json["checks"] if each["op"] == op)


def test_a_case_that_head_adds_is_timed_on_both_arms(run_cases):
    result = run_cases("--set", "op=COS", head=CHANGED)
    (cell,) = result.json["cells"]
    assert (cell["op"], cell["verdict"]) == ("COS", "same")
    assert with_status(result, "correct") == {"COS 256x64"}


def test_a_write_outside_the_result_is_caught(run_cases, preloading):
    result = run_cases("--set", "op=NORM", *preloading(WRITES_PAST_THE_END))
    assert result.json["verdict"] == "broken"
    assert all("outside its tensors" in check["detail"] for check in result.json["checks"])


@pytest.mark.parametrize(
    ("fault", "case"),
    [(REFUSES_SMALL_SQUARES, "SQR 10x3"), (LACKS_ODD_NORMS, "NORM 33x2")],
    ids=["abort", "lack"],
)
def test_a_case_that_head_no_longer_runs_is_broken(run_cases, preloading, fault, case):
    result = run_cases("--set", f"op={case.split()[0]}", *preloading(fault))
    assert (result.json["verdict"], with_status(result, "broken")) == ("broken", {case})


def test_a_case_that_head_withdraws_from_its_harness_is_named(run_cases, preloading):
    result = run_cases("--set", "op=SQR", *preloading(REFUSES_SMALL_SQUARES), head=CHANGED)
    assert result.json["verdict"] == "same"
    assert "head lacks 1 of base's test-backend-ops cases, which were not run: some of SQR" in result.problems


def test_an_operation_that_keeps_none_of_base_s_cases_earns_no_pass(run_cases, preloading):
    result = run_cases("--set", "op=SUM,COS", *preloading(REFUSES_SQUARE_SUMS), head=CHANGED)
    assert result.json["verdict"] == "unmeasured"
    assert "SUM could not be compared" in result.problems


def test_a_harness_that_the_probe_cannot_drive_costs_only_its_cases(run_cases):
    unknown = HARNESS.replace("make_test_cases_eval", "renamed")
    result = run_cases(base=unknown, head=unknown, suite="ops,rows")
    assert result.json["verdict"] == "unmeasured"
    assert "the cases of test-backend-ops were not run" in result.problems
    assert [(cell["op"], cell["verdict"]) for cell in result.json["cells"]] == [("ADD", "same")]


def test_a_gpu_backend_is_held_against_the_cpu_backend_of_base(run_cases, preloading, monkeypatch):
    monkeypatch.setenv("VK_DRIVER_FILES", str(software_vulkan()))
    runner = '[[runner]]\nname = "gpu"\narch = "vulkan"\nenv = { GGML_VK_VISIBLE_DEVICES = 0 }'
    planted = (*preloading(PLANT), "--head-env", "PLANT=wrong", "--head-env", "PLANT_IN=SQR")
    was_ready = []

    def spy(cell, inputs):
        was_ready.append((is_ready_to_time(cell, inputs), is_ready_to_time(replace(cell, op="SUM"), inputs)))
        return was_ready[-1][0]

    monkeypatch.setattr("kerneldelta.ggml.cases.probes.is_ready_to_time", spy)
    result = run_cases(
        "--set", "op=SQR,SCALE", "--set", "ne=10x3", "--set", "resized=64x4", *planted, extra=runner
    )
    assert with_status(result, "correct") == {"SCALE 10x3 64x4"}
    assert with_status(result, "broken") == {"SQR 10x3 64x4"}
    assert was_ready[-1] == (True, False)  # so both languages give its reference the same name
