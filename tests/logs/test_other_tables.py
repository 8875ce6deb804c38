"""Other tools' tables: their real output where they install, and else the layout that their source prints."""

import json
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.programs import llama_build, python_with_torch, require
from support.tiny_model import write_model

from kerneldelta.errors import InputError
from kerneldelta.formats.figures import Choice
from kerneldelta.logs.recognise import read


def rows(text, **choice):
    log = read(text, Choice(**choice))
    assert log.warnings == []
    return {
        str(row.cell): (*[pytest.approx(value) for value in row.values], row.unit)
        for row in log.rows.values()
    }


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


NVBENCH_STATE = {
    "name": "Device=0 T=I32 Elements=2^20",
    "summaries": [
        {"tag": "nv/cold/time/cpu/mean", "data": [{"name": "value", "value": "0.5"}]},
        {"tag": "nv/cold/time/gpu/mean", "data": [{"name": "value", "value": "0.0001"}]},
    ],
}
LAYOUTS = {
    "transA,M,cold_iters,rocblas-Gflops,us,CPU-Gflops,us,norm_error\nN,64,2, 9.5, 100, 1, 900, 0\n"
    "transA,M,cold_iters,rocblas-Gflops,us,CPU-Gflops,us,norm_error\nN,32,2, 9.5, 50, 1, 800, 0\n": {
        "rocblas-bench transA=N M=64": (100, "us"),
        "rocblas-bench transA=N M=32": (50, "us"),
    },
    "Is supported 2 / Total solutions: 2\n"
    "[0]:m,hipblaslt-Gflops,hipblaslt-GB/s,us,soulution_index\n    8,1,1,300,7\n"
    "[1]:m,hipblaslt-Gflops,hipblaslt-GB/s,us,soulution_index\n    8,1,1,100,9\nWinner: \n"
    "[1]:m,hipblaslt-Gflops,hipblaslt-GB/s,us,soulution_index\n    8,1,1,100,9\n": {
        "hipblaslt-bench m=8": (100, "us")
    },
    '"Name","Calls","TotalDurationNs","AverageNs","Percentage","MinNs"\n'
    '"f(int, int)",2,200000,1.000e+05,100,9\n': {"f(int, int)": (100, "us")},
    json.dumps({"benchmarks": [{"name": "fold", "states": [NVBENCH_STATE]}]}): {
        "fold T=I32 Elements=2^20": (100, "us")
    },
    "## fold\n\n### [0] A card\n\n"
    "| Elements | Samples | CPU Time | Noise | GPU Time | Noise |\n|---|---|---|---|---|---|\n"
    "| 2^20 = 1048576 | 500x | 1.2 ms | 3% | 100.000 us | 1% |\n": {
        "fold Elements=2^20 = 1048576": (100, "us")
    },
    "Benchmark,Device,Device Name,N,Skipped,Samples,GPU Time (sec)\nfold,0,A card,8,No,50,0.0001\n": {
        "fold N=8": (100, "us")
    },
    'name,iterations,real_time,cpu_time,time_unit,error_occurred\n"fold/8",10,0.1,9,ms,\n': {
        "fold/8": (100, "us")
    },
    "kernel,m,time_ms,stddev_ms,iterations\ngemm,64,0.1,0.01,77\n": {"gemm m=64": (100, "us")},
    "m;Latency (µs)\n64;1.000,5\n": {"Latency m=64": (1000.5, "us")},
    "m;time_ns\n8;1 500,5\n;\n16;100.000\n": {"time m=8": (1.5005, "us"), "time m=16": (100, "us")},
    "latency_us,m\n100,8\n200,16\n": {"latency m=8": (100, "us"), "latency m=16": (200, "us")},
    "name   TFLOPS\ngemm     12.5\n": {"gemm": (12.5, "TFLOPS")},
    "| op | cycles |\n|--|--|\n| add | 12 |\n": {"add": (12, "cost")},
}


@pytest.mark.parametrize("text", LAYOUTS, ids=lambda text: text[:20])
def test_a_layout(text):
    assert rows(text) == LAYOUTS[text]
    assert rows(f"$ ./bench\nSome words, and more\n```\n{text}\n```\nDone\n") == LAYOUTS[text]


@pytest.mark.parametrize(
    ("text", "option", "choice", "expected"),
    [
        ("n,time_ms,gflops\n8,2,3\n", "--figure", {"figures": ["GFLOPS"]}, (3, "gflops")),
        ("n,score\n8,3\n", "--figure", {"figures": ["score"], "faster": "higher"}, (3, "rate")),
    ],
)
def test_a_figure_is_never_guessed(kd, text, option, choice, expected):
    Path("log").write_text(text)
    refused = kd("compare", "log", "log")
    assert (refused.code, option in refused.err) == (2, True)
    assert list(rows(text, **choice).values()) == [expected]


@pytest.mark.parametrize("row", ["c,FAILED", "c,", "c,0", "c,1,2", "c,-3"])
def test_a_row_that_cannot_be_read_is_noted(row):
    log = read(f"name,time_ms\na,1\n{row}\nb,2\n")
    assert log.lacks_rows
    assert [str(each.cell) for each in log.rows.values()] == ["a", "b"]


@given(st.sampled_from(list(LAYOUTS)), st.integers(0, 300), st.text(',|;"\n 1e.-', max_size=4))
def test_damage_gives_sound_rows_or_a_clear_error(text, place, noise):
    try:
        log = read(text[:place] + noise + text[place + len(noise) :])
    except InputError:
        return
    assert all(0 < value < 1e15 for row in log.rows.values() for value in row.values)


def test_real_pytest_benchmark(monkeypatch):
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)  # under which it times nothing
    Path("test_it.py").write_text(
        "import time\ndef test_short(benchmark): benchmark(time.sleep, 0.002)\n"
        "def test_long(benchmark): benchmark(time.sleep, 0.02)\n"
    )
    options = ["--benchmark-json=out.json", "--benchmark-max-time=0.05"]
    printed = output_of(python_with_torch(), "-m", "pytest", *options)
    saved = Path("out.json").read_text()
    medians = {each["name"]: each["stats"]["median"] * 1e6 for each in json.loads(saved)["benchmarks"]}
    for text in (saved, printed):
        found = {row.cell.op: row.values[0] for row in read(text).rows.values()}
        assert found == pytest.approx(medians, rel=1e-3)


PERF_REPORT = """
import triton.testing as testing
lines = dict(line_arg="provider", line_vals=[1, 3], line_names=["Triton", "Torch JIT"], args={})
sizes = [(8, 4096), (16, 2**27)]
@testing.perf_report(testing.Benchmark(["M", "N"], sizes, ylabel="GB/s", plot_name="add", **lines))
def add(M, N, provider):
    return M / provider
add.run(print_data=True, save_path=".")
"""


def test_real_perf_report_of_triton():
    Path("bench.py").write_text(PERF_REPORT)
    for text in (output_of(python_with_torch(), "bench.py"), Path("add.csv").read_text()):
        found = rows(text)
        assert len(found) == 4
        assert found["Torch JIT M=16 N=134217728"] == (pytest.approx(16 / 3, rel=1e-5), "GB/s")


@pytest.mark.parametrize("options", [[], ["--output-format", "jsonl"]])
def test_real_batched_bench(tmp_path, options):
    write_model(tmp_path / "m.gguf")
    command = [
        llama_build(9222) / "bin/llama-batched-bench",
        "-m",
        "m.gguf",
        "-c",
        "256",
        "-t",
        "1",
        *options,
    ]
    found = rows(output_of(*command, "-npp", "8", "-ntg", "4", "-npl", "1,2,4"))
    # The tool may exit before it has printed its last row.
    assert list(found)[:4] == [f"{op} PP=8 TG=4 B={batch}" for batch in (1, 2) for op in ("S_PP", "S_TG")]


def test_real_google_benchmark_with_its_context():
    Path("b.cpp").write_text(
        "#include <benchmark/benchmark.h>\n"
        "void f(benchmark::State & s) {"
        " for (auto _ : s) s.SetIterationTime(1e-4); s.SetBytesProcessed(9); }\n"
        "BENCHMARK(f)->UseManualTime()->Iterations(2)->Repetitions(2);\nBENCHMARK_MAIN();\n"
    )
    output_of(require("c++"), "b.cpp", "-lbenchmark", "-o", "b")
    for form in ("console", "csv", "json"):
        log = read(
            output_of("./b", f"--benchmark_format={form}", "--benchmark_context=size=8,hdp_name=A card")
        )
        (row,) = log.rows.values()
        assert row.values == pytest.approx([100, 100])
    assert (row.settings["size"], row.settings["device"]) == ("8", "A card")
    assert "date" not in row.settings
