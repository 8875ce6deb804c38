"""What base has run is kept, and spares head the traces and tests that cannot reach its change."""

from dataclasses import replace
from pathlib import Path

import pytest
from support.programs import require

from kerneldelta.engine.tracing.book import TraceBook
from kerneldelta.measure.probe_adapter import ProbeAdapter
from kerneldelta.record import storage

HERE = Path(__file__).parent
SETTINGS = """
#define TILE_EDIT 0
#define NORM_EDIT 0
#define SLOW_FROM 1000
#define BLOCKS 1
#define NORM_BLOCKS 1
"""
# With arguments it is test-backend-ops, and its 300 cases all run `product`.
MAIN = r"""
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
int probe_main();
void product(int), normalise(int);
void (*for_a_rare_case)(int) = product;
bool supports(int n) { const volatile int lacking = 1000; return n != lacking; }
int main(int count, char ** words) {
    if (count == 1) return probe_main();
    const char * only = nullptr;
    for (int i = 1; i < count; i++) if (!strcmp(words[i - 1], "-o")) only = words[i];
    FILE * log = fopen(getenv("CASE_LOG"), "a");
    const bool only_support = !strcmp(words[1], "support");
    puts("Backend 1/1: ROCm0");
    for (int n = 1; n <= 300; n++) {
        char name[40];
        sprintf(name, "MUL_MAT(n=%d)", n);
        if (only && !strstr(only, name)) continue;
        if (only_support) {
            printf("  %s: %sSUPPORTED\n", name, supports(n) ? "" : "NOT ");
            continue;
        }
        if (getenv("FAILS_WHEN_TRACED") && getenv("KERNELDELTA_TRACE")) abort();
        std::thread(n == 2 ? for_a_rare_case : product, n).join();
        fprintf(log, "%s\n", getenv("KERNELDELTA_ARM"));
        printf("  %s: OK\n", name);
    }
    puts("1/1 backends passed");
}
"""
BUILD = """
set -e
cc -w -shared -fPIC runtime.c -o libamdhip64.so
HIP_PLATFORM=amd HIPCC -O2 --offload-arch=gfx906 -Dmain=probe_main -c probe.hip
c++ -no-pie main.cpp probe.o -L. -lamdhip64 -Wl,-rpath,'$ORIGIN:$ORIGIN/..' -ldl -pthread -o probe
mkdir bin
cp probe bin/test-backend-ops
"""
CONFIG = """
[build]
steps = ["sh build.sh"]

[[suite]]
name = "rows"
kind = "probe"
command = "./probe"
grid = { op = ["PRODUCT", "NORM"], n = "WIDTHS" }

[[suite]]
name = "tests"
kind = "test-backend-ops"

[[suite]]
name = "support"
kind = "test-backend-ops"
mode = "support"
"""


@pytest.fixture
def judge_edit(kd, project, tmp_path, monkeypatch):
    """Builds base ahead. A result also says what head's trace and tests have run."""
    monkeypatch.setattr("kerneldelta.build.toolchain._PROGRAMS", ())
    monkeypatch.setenv("CASE_LOG", str(log := tmp_path / "cases"))
    survey, trace, traced = ProbeAdapter.survey, TraceBook.trace, []

    def note_trace(book, suite, adapter, arm, cells, *arguments, **options):
        traced.extend(cell.op for cell in cells if (suite, arm) == ("rows", "head"))
        trace(book, suite, adapter, arm, cells, *arguments, **options)

    # As ggml's probes are.
    monkeypatch.setattr(ProbeAdapter, "survey", lambda *given: replace(survey(*given), self_contained=True))
    monkeypatch.setattr(TraceBook, "trace", note_trace)
    files = {
        "settings.h": SETTINGS,
        "main.cpp": MAIN,
        "probe.hip": (HERE / "gpu_probe.hip").read_text(),
        "runtime.c": (HERE / "stand_in_runtime.c").read_text(),
        "build.sh": BUILD.replace("HIPCC", str(require("hipcc"))),
    }
    base = project.commit(files=files)

    def run(edits, *options, widths="4"):
        config = tmp_path / "config.toml"
        config.write_text(CONFIG.replace("WIDTHS", widths))
        options = ("--config", config, *options)
        assert kd("build", "--base", base, *options[:2]).code == 0
        edited = dict(files)
        for old, new in edits.items():
            edited = {name: text.replace(old, new) for name, text in edited.items()}
        assert edited != files
        log.write_text("")
        traced.clear()
        result = kd(
            "run", "--base", base, "--head", project.commit(files=edited), "--format", "json", *options
        )
        result.traced, result.tests = set(traced), log.read_text().count("head")
        result.screened = {cell["op"] for cell in result.json["cells"] if cell["screened"]}
        result.support = [check["status"] for check in result.json["checks"] if check["suite"] == "support"]
        return result

    return run


def test_only_what_ran_the_changed_kernel_on_base_is_traced_and_tested(judge_edit):
    result = judge_edit({"NORM_EDIT 0": "NORM_EDIT 1"})
    assert (result.json["verdict"], result.traced, result.screened) == ("same", {"NORM"}, {"PRODUCT"})
    assert result.tests == len(result.support) == 75
    kernels = result.json["cells"][0]["kernels"]
    assert kernels["head"] == kernels["base"] != []

    result = judge_edit({"NORM_EDIT 0": "NORM_EDIT 1"}, "--full")
    assert (result.traced, result.screened, result.tests) == ({"NORM", "PRODUCT"}, set(), 300)

    result = judge_edit({"TILE_EDIT 0": "TILE_EDIT 1"})
    assert (result.traced, result.screened, result.tests) == ({"PRODUCT"}, {"NORM"}, 300)


def test_the_mean_says_that_it_leaves_screened_cells_out(judge_edit, tmp_path):
    judge_edit({"NORM_EDIT 0": "NORM_EDIT 1"}, "--out", tmp_path / "out", widths="1..3")
    assert "geometric mean of the 3 that run changed code" in (tmp_path / "out/report.md").read_text()


def widths_of(result, op):
    return [int(cell["params"]["n"]) for cell in result.json["cells"] if cell["op"] == op]


def test_a_sweep_that_the_change_does_not_reach_keeps_a_few_points(judge_edit, tmp_path):
    judge_edit({"NORM_EDIT 0": "NORM_EDIT 1"}, "--out", tmp_path / "out", widths="1..200")
    rows, *_ = storage.load(tmp_path / "out").parts[0].suites
    assert {sweep.points[0].cell.op: len(sweep.points) for sweep in rows.sweeps} == {"PRODUCT": 7, "NORM": 33}
    assert "26 more not run, as they reach no changed code" in (tmp_path / "out/report.md").read_text()


def test_with_the_same_machine_code_a_sample_is_screened_unless_cells_are_asked_for(judge_edit):
    edits = {"#define TILE": "// a comment\n#define TILE"}
    result = judge_edit(edits, widths="1..10")
    assert (result.json["verdict"], result.traced, result.tests) == ("same", set(), 75)
    assert widths_of(result, "PRODUCT") == widths_of(result, "NORM") == [1, 6]
    assert len(widths_of(judge_edit(edits, "--suite", "rows", widths="1..10"), "NORM")) == 10


def test_a_changed_host_function_counts_as_a_changed_kernel_does(judge_edit):
    result = judge_edit({"#define BLOCKS 1": "#define BLOCKS 2"})
    assert (result.json["verdict"], result.traced, result.tests) == ("slower", {"PRODUCT"}, 300)


def test_lost_support_is_found_in_a_case_that_no_sample_holds(judge_edit):
    result = judge_edit({"lacking = 1000": "lacking = 2"})
    assert (result.json["verdict"], len(result.support), result.tests) == ("broken", 300, 75)


def test_a_table_that_now_leads_to_the_changed_code_spares_nothing(judge_edit):
    result = judge_edit({"NORM_EDIT 0": "NORM_EDIT 1", "(int) = product": "(int) = normalise"})
    assert (result.traced, result.screened, result.tests) == ({"NORM", "PRODUCT"}, set(), 300)


def test_a_base_that_fails_under_the_tracer_is_tested_without_it(judge_edit, monkeypatch):
    monkeypatch.setenv("FAILS_WHEN_TRACED", "1")
    result = judge_edit({"NORM_EDIT 0": "NORM_EDIT 1"})
    assert (result.json["verdict"], result.tests) == ("same", 300)
    assert {check["status"] for check in result.json["checks"] if check["suite"] == "tests"} == {"correct"}


def test_a_cell_that_moves_all_the_same_is_traced_for_its_cause(judge_edit, monkeypatch):
    monkeypatch.setenv("SLOW_MACHINE", "1")
    result = judge_edit({"NORM_EDIT 0": "NORM_EDIT 1"})
    assert (result.json["verdict"], result.traced) == ("slower", {"NORM", "PRODUCT"})
