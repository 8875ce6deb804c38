"""Real HIP programs, compiled for gfx906 and traced against a stand-in for the runtime."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.programs import require, require_namespaces

from kerneldelta.engine.tracing.book import TraceBook

BUILT_ALREADY = '[build]\nsteps = ["true"]\n'
HERE = Path(__file__).parent
USUAL = {"TILE_EDIT": 0, "NORM_EDIT": 0, "SLOW_FROM": 1000, "BLOCKS": 1, "NORM_BLOCKS": 1}
EDITS = {
    "base": {},
    "dispatch": {"SLOW_FROM": 64, "BLOCKS": 2},
    "norm": {"NORM_EDIT": 1, "NORM_BLOCKS": 2},
    "tile": {"TILE_EDIT": 1},
}
SUITE = """
[[suite]]
name = "{name}"
kind = "probe"
command = "{command}"
when = "{when}"
grid = {{ op = "{op}", n = {widths} }}
"""


def suite(op, widths=(4,), when="always", command="./probe"):
    return SUITE.format(name=op.lower(), op=op, widths=list(widths), when=when, command=command)


def build(folder, edits):
    folder.mkdir()
    (folder / "settings.h").write_text("".join(f"#define {name} {value}\n" for name, value in edits.items()))
    runtime = ["cc", "-w", "-shared", "-fPIC", HERE / "stand_in_runtime.c", "-o", "libamdhip64.so"]
    compiler = [require("hipcc"), "-O2", "--offload-arch=gfx906", "-I.", "-c", HERE / "gpu_probe.hip"]
    linker = [
        "c++",
        "-no-pie",
        "gpu_probe.o",
        "-L.",
        "-lamdhip64",
        "-Wl,-rpath,$ORIGIN",
        "-ldl",
        "-o",
        "probe",
    ]
    for command in (runtime, compiler, linker):
        subprocess.run(command, cwd=folder, env=os.environ | {"HIP_PLATFORM": "amd"}, check=True)


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    root = tmp_path_factory.mktemp("hip")
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda name: build(root / name, USUAL | EDITS[name]), EDITS))
    return root


@pytest.fixture
def compare(kd, builds, monkeypatch):
    monkeypatch.setattr("kerneldelta.build.toolchain._PROGRAMS", ())

    def run(head, config, *options):
        Path("kerneldelta.toml").write_text(config)
        arms = ("--base-dir", builds / "base", "--head-dir", builds / head)
        result = kd("run", *arms, "--format", "json", "--out", "out", *options)
        result.report = Path("out/report.md").read_text().replace("\\", "")
        return result

    return run


def launches(result, arm):
    return [
        [(each["name"], each["grid"], each["block"], each["shared_bytes"], each["share"]) for each in kernels]
        for kernels in (cell["kernels"][arm] for cell in result.json["cells"])
    ]


def test_each_cell_has_its_kernels_and_each_loss_its_cause(compare):
    result = compare("dispatch", suite("PRODUCT", [7, 9, 64, 99]))
    assert result.json["verdict"] == "slower"
    quantise = ("quantise(float*)", [1, 1, 1], [64, 1, 1], 0)
    assert launches(result, "base")[1] == [
        ("void tile<32>(float*)", [9, 2, 1], [128, 1, 1], 256, 0.9),
        (*quantise, 0.1),
    ]
    assert launches(result, "head")[3][0][:4] == ("void slow_tile<64>(float*)", [99, 1, 1], [256, 1, 1], 512)
    first, second = (each["text"] for each in result.json["causes"])
    assert first.startswith("2 slower shapes now launch slow_tile<64> in place of tile<32>: ")
    assert first.endswith(" VGPRs")
    assert second == (
        "1 slower shape runs the same kernels; tile<32> is launched differently, as in grid 9×2×1 → 18×2×1"
    )
    assert f"**Cause** {first}" in result.report


def test_a_changed_kernel_that_no_cell_runs_is_no_pass(compare):
    result = compare("norm", suite("PRODUCT"))
    assert (result.code, result.json["verdict"]) == (0, "inconclusive")
    assert {"runner": "local", "name": "norm", "kind": "kernel"} in result.json["unexercised"]
    assert result.report.startswith("**🟡 Inconclusive: norm changed and was not measured**")


def test_a_loss_outside_the_planned_cells_is_found_unasked(compare):
    result = compare(
        "norm", suite("PRODUCT") + suite("MODULES", when="named") + suite("NORM", [4, 8], "nightly")
    )
    assert result.json["verdict"] == "slower"
    assert [(each["op"], each["found"]) for each in result.json["cells"]] == [
        ("PRODUCT", False),
        ("NORM", True),
    ]
    assert result.json["unexercised"] == []
    assert result.json["completeness"] == {
        "planned": 2,
        "decided": 2,
        "undecided": 0,
        "excused": 0,
        "missing": 0,
    }
    assert "1 slower shape runs the same kernels; the code of norm changed" in result.report


def test_naming_a_suite_keeps_the_run_to_it(compare):
    result = compare("norm", suite("PRODUCT") + suite("NORM", when="nightly"), "--suite", "product")
    assert result.json["verdict"] == "inconclusive"
    assert {each["op"] for each in result.json["cells"]} == {"PRODUCT"}


def test_a_green_report_says_what_it_covered(compare):
    some, both = compare("tile", suite("PRODUCT", [4])), compare("tile", suite("PRODUCT", [4, 7]))
    assert some.json["verdict"] == both.json["verdict"] == "same"
    assert "1 of 2 changed kernels ran" in some.report.partition("\n")[0]
    assert "all 2 changed kernels ran" in both.report.partition("\n")[0]


def test_a_muted_cell_covers_nothing(compare):
    muted = suite("NORM") + 'cells = [{ where = { n = 4 }, mute = "noisy" }]'
    assert compare("norm", suite("PRODUCT") + muted).json["verdict"] == "inconclusive"


def test_kernels_from_modules_and_from_a_captured_graph_are_seen(compare):
    modules, graph = launches(compare("base", suite("MODULES") + suite("GRAPH")), "head")
    assert modules == [
        ("by_items", [12, 1, 1], [64, 1, 1], 0, 0.75),
        ("gemm", [4, 1, 1], [64, 1, 1], 0, 0.25),
    ]
    assert graph == [("norm(float*)", [4, 1, 1], [32, 1, 1], 0, None)]


@pytest.mark.parametrize(
    "blind",
    [
        suite("GRAPH") + 'env = { CAPTURE_AT_START = "1" }',
        suite("MODULES", command="env -u LD_PRELOAD ./probe"),
    ],
)
def test_what_a_trace_cannot_see_is_not_called_unrun(compare, blind):
    result = compare("tile", suite("NORM") + blind)
    assert result.json["verdict"] == "same"
    assert result.json["cells"][1]["kernels"] is None
    assert result.json["unexercised"] == []
    assert "the changed code was not traced" in result.report


def test_it_works_in_the_sandbox_behind_a_shell(compare, builds):
    require_namespaces()
    result = compare(
        "norm", suite("PRODUCT", command="sh -c 'true | ./probe >/dev/null; ./probe; true'"), "--sandbox"
    )
    assert result.json["verdict"] == "inconclusive"
    assert len(launches(result, "head")[0]) == 2


def test_without_a_compiler_nothing_is_traced_and_the_report_says_why(compare, tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    result = compare("norm", suite("PRODUCT"))
    assert (result.json["verdict"], result.json["unexercised"]) == ("same", [])
    assert "not traced: libkerneldelta-tracer.so does not compile: cannot run 'cc'" in result.report


def test_base_is_traced_once_for_all_heads(kd, project, builds, monkeypatch):
    def commit(name):
        for file in ("probe", "libamdhip64.so"):
            shutil.copy(builds / name / file, project.root)
        return project.commit(files={"kerneldelta.toml": BUILT_ALREADY + suite("PRODUCT", [7, 64])})

    base, results = commit("base"), []
    for head in ("tile", "dispatch"):
        results.append(kd("run", "--base", base, "--head", commit(head), "--format", "json", "--out", head))
        shutil.rmtree(head)
        monkeypatch.setattr(TraceBook, "trace", tracing_only_head)
    assert launches(results[0], "base") == launches(results[1], "base") != launches(results[1], "head")


def tracing_only_head(book, suite, adapter, arm, *arguments, trace=TraceBook.trace, **options):
    assert arm != "base"
    trace(book, suite, adapter, arm, *arguments, **options)
