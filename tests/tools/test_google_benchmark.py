"""A real Google Benchmark binary."""

import pytest
from support.programs import missing, require

SOURCE = """
#include <benchmark/benchmark.h>
#include <cstdlib>
void sum(benchmark::State & state) {
    for (auto _ : state) state.SetIterationTime(1e-3 * (state.range(0) == 64 ? SLOWDOWN : 1));
}
template <typename T> void scan(benchmark::State & state) {
    if (SLOWDOWN > 1) ENDING;
    for (auto _ : state) state.SetIterationTime(1e-3);
}
BENCHMARK(sum)->Arg(6)->UseManualTime()->Iterations(3);
BENCHMARK_TEMPLATE(scan, float *)->UseManualTime()->Iterations(3);
BENCHMARK(sum)->Arg(64)->UseManualTime()->Iterations(3);
BENCHMARK_MAIN();
"""
CONFIG = """
[build]
steps = ["c++ -DSLOWDOWN=${SLOWDOWN:-1} bench.cpp -lbenchmark -o bench"]

[[suite]]
name = "bench"
kind = "google-benchmark"
command = "./bench"
"""


@pytest.mark.parametrize("ending", ["std::abort()", "std::exit(0)"])
def test_a_slowdown_and_a_crash_between_two_build_options(kd, project, ending):
    require("c++")
    project.commit(files={"bench.cpp": SOURCE.replace("ENDING", ending), "kerneldelta.toml": CONFIG})
    result = kd("run", "--head-build-env", "SLOWDOWN=2", "--format", "json")
    if "benchmark/benchmark.h" in result.problems:
        missing("needs Google Benchmark's headers and library")
    found = [(each["op"].split("/iter")[0], each["verdict"], each["head"]) for each in result.json["cells"]]
    assert found == [
        ("sum/6", "same", 1000),
        ("scan<float *>", "unmeasured", None),
        ("sum/64", "slower", 2000),
    ]
    assert [each["head"] for each in result.json["checks"]] == ["crash"]
