"""What other tools' tables show beside their figures, and units that could be misread."""

from pathlib import Path

import pytest


@pytest.fixture
def compare(kd):
    def run(base, head, form="json"):
        Path("base").write_text(base)
        Path("head").write_text(head)
        return kd("compare", "base", "head", "--format", form)

    return run


RATES = [
    "tok_s",
    "gb_s",
    "bandwidth_GB_s",
    "img_s",
    "samples_sec",
    "tokens/ms",
    "elements_per_us",
    "B per cycle",
]
TIMES = ["time_s", "wall_s", "mean_sec", "latency_p50_s", "ms/token", "T (s)"]


@pytest.mark.parametrize("column", [*RATES, *TIMES])
def test_a_column_s_name_gives_its_direction(compare, column):
    result = compare(f"kernel,{column}\na,4\n", f"kernel,{column}\na,2\n")
    assert result.json["verdict"] == ("slower" if column in RATES else "faster")


@pytest.mark.parametrize("column", ["t_s", "frob_s"])
def test_a_name_that_may_be_either_is_refused(compare, column):
    assert compare(f"kernel,{column}\na,4\n", f"kernel,{column}\na,2\n").code == 2


@pytest.mark.parametrize(
    ("before", "after", "changes"),
    [
        ("1.0 TB/s", "800 GB/s", [-20, 0]),
        ("1 GiB/s", "512 MiB/s", [-50, 0]),
        ("2 TFLOPS", "500 GFLOPS", [-75, 0]),
    ],
)
def test_a_row_is_paired_across_prefixes(compare, before, after, changes):
    table = "| kernel | speed |\n|-|-|\n| a | {} |\n| b | {} |\n"
    result = compare(table.format(before, after), table.format(after, after))
    assert [cell["faster_pct"] for cell in result.json["cells"]] == changes


def test_a_row_that_changes_its_quantity_is_no_pass(compare):
    table = "| kernel | figure |\n|-|-|\n| a | {} |\n| b | 5 ms |\n| c | 5 ms |\n"
    assert compare(table.format("1 ms"), table.format("1 GB/s")).json["verdict"] == "unmeasured"


PYTEST = "Name (time in ms)    Min    Median\ntest_a[3]    1.0    {}\n\n{}\n"
FAILURES = [
    ("kernel,time_ms,status\na,{},{}\n", "PASS", "FAIL"),
    ("kernel,correct,n,time_ms\na,{1},8,{0}\n", "true", "false"),
    ("M,rocblas-Gflops,us,norm_error_1\n8,1,{},{}\n", "1e-07", "0.93"),
    ("M,rocblas-Gflops,us,norm_error\n8,1,{},{}\n", "1e-07", "nan"),
    ("[0]:m,hipblaslt-Gflops,us,norm_error,atol,rtol\n  8,1,{},0.01,{}\n", "0.01,0.01", "failed,failed"),
    (PYTEST, "== 1 passed in 0.1s ==", "FAILED a.py::test_a[3] - assert 1 == 2\n== 1 failed in 0.1s =="),
]


@pytest.mark.parametrize(("log", "right", "wrong"), FAILURES)
def test_a_faster_row_that_fails_its_check_is_broken(compare, log, right, wrong):
    assert compare(log.format(9, right), log.format(1, right)).json["verdict"] == "faster"
    assert compare(log.format(9, right), log.format(1, wrong)).json["verdict"] == "broken"


def test_a_failure_of_pytest_that_has_no_row_is_no_pass(compare):
    result = compare(PYTEST.format(1, ""), PYTEST.format(1, "== 1 failed, 1 passed in 0.1s =="))
    assert result.json["verdict"] == "unmeasured"


def test_an_error_that_grows_is_named(compare):
    log = "M,rocblas-Gflops,us,norm_error\n8,1,5,{}\n"
    assert "grew from 1e-07 to 0.01" in compare(log.format("1e-07"), log.format("0.01")).problems


def batched(*batches, flash_attention=1):
    rows = "".join(f"| 8 | 4 | {batch} | 90 | 9 | 50 |\n" for batch in batches)
    header = "| PP | TG | B | S_PP t/s | S_TG t/s | S t/s |\n|-|-|-|-|-|-|\n"
    return f"main: n_kv_max = 8192, flash_attn = {flash_attention}\n\n{header}{rows}"


def test_batched_bench_that_stops_early_is_no_pass(compare):
    assert compare(batched(1, 2, 4), batched(1, 2)).json["verdict"] == "unmeasured"


def test_batched_bench_s_settings_are_compared(compare):
    assert "flash" in compare(batched(1), batched(1, flash_attention=0), "markdown").out


def test_a_head_that_lacks_a_row_and_shows_an_error_is_no_pass(compare):
    rows = "name,time_ms\na,1\nb,1\n"
    assert compare(rows + "c,1\n", rows).json["verdict"] == "same"
    assert compare(rows + "c,1\n", rows + "\nlaunch failed\n").json["verdict"] == "unmeasured"


@pytest.mark.parametrize("row", ['"gemm<64>",400,2400,6', '"gemm<128>",100,2000,20'])
def test_a_profile_whose_total_has_grown_is_no_pass(compare, row):
    log = '"Name","Calls","TotalDurationNs","AverageNs"\n{}\n"a",1,1,1\n"b",1,1,1\n'
    assert compare(log.format('"gemm<64>",100,1000,10'), log.format(row)).json["verdict"] == "unmeasured"
