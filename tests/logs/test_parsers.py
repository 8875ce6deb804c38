import csv
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import logs

from kerneldelta.formats.text import as_text
from kerneldelta.ggml.output import drift
from kerneldelta.ggml.output.perplexity import running_values
from kerneldelta.logs import recognise
from kerneldelta.record.cells import Cell


def bench_test(tokens, is_prompt, depth):
    """Returns n_prompt, n_gen and n_depth."""
    return (tokens, 0, depth) if is_prompt else (0, tokens, depth)


FIGURES = st.integers(1, 10**7).map(lambda hundredths: hundredths / 100)
TIMES = st.dictionaries(
    st.tuples(st.sampled_from(["q4_0", "q6_K"]), st.integers(1, 512)), FIGURES, min_size=1
)
TESTS = st.builds(bench_test, st.integers(1, 4096), st.booleans(), st.sampled_from([0, 4096]))
RATES = st.dictionaries(TESTS, FIGURES, min_size=1)
MISHAPS = st.sampled_from(
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: f"Here it is:\n```console\nme@box:~$ ./run | tee log\n{text}```\nThanks!\n",
        lambda text: "".join(f"\x1b[32m{line}\x1b[0m\n" for line in text.splitlines()),
        lambda text: text.replace("±", "┬▒"),
        lambda text: "".join(f"2026-03-01T12:00:01.1234567Z {line}\n" for line in text.splitlines()),
        lambda text: "".join(f"> {line}\n" for line in text.splitlines()),
    ]
)


def rows_of(text):
    return list(recognise.read(as_text(text.encode())).rows.values())


def google_json(times):
    entries = [
        {"name": f"{name}/{n}", "real_time": us * 1000, "time_unit": "ns"} for (name, n), us in times.items()
    ]
    return json.dumps(
        {"context": {"date": "today", "caches": [{"level": 1}]}, "benchmarks": entries}, indent=2
    )


PERF_FORMATS = [
    logs.perf_console,
    lambda times: logs.as_sql(logs.perf_records(times), "test_backend_ops"),
    google_json,
]


@given(TIMES, st.sampled_from(PERF_FORMATS), MISHAPS)
def test_times_survive_saving_and_pasting(times, write, mishap):
    assert [row.values[0] for row in rows_of(mishap(write(times)))] == pytest.approx(list(times.values()))


@given(RATES, st.sampled_from(logs.BENCH_FORMATS), MISHAPS)
def test_rates_survive_saving_and_pasting(rates, write, mishap):
    rows = rows_of(mishap(write(logs.bench_records(rates))))
    assert [row.values for row in rows] == [[rate] for rate in rates.values()]
    for row in rows:
        assert row.settings["model"] == "llama 7B Q4_0"
        assert row.settings["fa"] == "1"
        assert row.settings["size"] == "3.56 GiB"


@given(RATES, st.sampled_from(logs.BENCH_FORMATS), st.floats(0, 1))
def test_a_cut_never_changes_a_rate(rates, write, share):
    text = write(logs.bench_records(rates))
    found = [row.values[0] for row in rows_of(text[: int(len(text) * share)])]
    assert found == list(rates.values())[: len(found)]


@given(TIMES, st.sampled_from(PERF_FORMATS), st.floats(0, 1))
def test_a_cut_never_changes_a_time(times, write, share):
    text = write(times)
    found = [row.values[0] for row in rows_of(text[: int(len(text) * share)])]
    assert found == pytest.approx(list(times.values())[: len(found)])


@given(st.sampled_from(logs.BENCH_FORMATS), st.integers(0, 600), st.text("0,.-|\"'{}[]:e\n x", max_size=8))
def test_damage_gives_sound_rows_or_none(write, place, noise):
    text = write(logs.bench_records({(512, 0, 0): 100.5, (0, 128, 0): 20.25}))
    assert all(0 < row.values[0] < 1e13 for row in rows_of(text[:place] + noise + text[place + 3 :]))


@given(st.lists(FIGURES))
def test_perplexity(values):
    assert running_values("".join(f"[{index}]{value:.4f}," for index, value in enumerate(values))) == values


def test_a_csv_that_a_spreadsheet_saved_again():
    records = logs.bench_records({(512, 0, 0): "1285,31"})
    assert rows_of(logs.as_csv(records, delimiter=";", quoting=csv.QUOTE_MINIMAL))[0].values == [1285.31]


@pytest.mark.parametrize("separator", [" ", "\t"])
def test_a_table_that_lost_its_pipes(separator):
    text = logs.as_markdown(logs.bench_records({(512, 0, 4096): 545.11}))
    (row,) = rows_of(re.sub(r" ?\| ?", separator, text))
    assert row.cell.op == "pp512 @ d4096"
    assert row.values == [545.11]
    assert row.settings["fa"] == "1"


def test_the_traps_of_test_mode():
    rows = rows_of(
        logs.backend_ops(
            [
                "ADD(ne=[1,2],v=0): graph warmup complete\nOK",
                "ADD(ne=[1,3],v=0): OK",
                "[MUL] ERR = 0.5 > 0.0001   ADD(ne=[1,3],v=0): FAIL",
                "ADD(ne=[1,4],v=): [ADD] NMSE = 2.5 > 0.0005 FAIL",
                "ADD(ne=[1,5],v=a|b): not supported [ROCm0] ",
                "2/4 tests passed\nFailing tests:\n  ADD(ne=[1,3],v=0)",
            ]
        )
    )
    assert [(row.cell.params["v"], row.outcome, row.detail) for row in rows] == [
        ("0", "pass", ""),
        ("0", "fail", "[MUL] ERR = 0.5 > 0.0001"),
        ("", "fail", "[ADD] NMSE = 2.5 > 0.0005"),
        ("a|b", "unsupported", ""),
    ]


def test_a_backend_s_verdict_is_not_that_of_a_case_without_one():
    assert rows_of(logs.backend_ops(["ADD(v=0): "])) == []


def test_not_supported_is_not_supported():
    rows = rows_of(logs.backend_ops(["ADD(v=0): NOT SUPPORTED", "ADD(v=1): SUPPORTED"]))
    assert [(row.kind, row.outcome) for row in rows] == [("support", "unsupported"), ("support", "unchecked")]


def test_drifted_keys_match_only_where_that_is_unambiguous():
    def case(**params):
        return Cell("FLASH_ATTN_EXT", {key: str(value) for key, value in params.items()})

    old = [case(hs=64, nr=1, kv=512), case(hs=128, nr=1, kv=512), case(hs=128, nr=4, kv=512)]
    new = [case(hsk=size, hsv=size, nr23="[1,1]", kv=512, sinks=0) for size in (64, 128)]
    new += [case(hsk=128, hsv=128, nr23="[4,1]", kv=512, sinks=sinks) for sinks in (0, 1)]
    assert drift.match(old, new) == {new[0]: old[0], new[1]: old[1]}


@pytest.mark.parametrize(
    ("delimiter", "depth", "rate", "spread"),
    [
        (",", "4,096", "1,285.25", "0.5"),
        (", ", "4096.0", "1285.25", "0.5"),
        (";", "4.096", "1.285,250", "0,500"),
        ("\t", "4\xa0096", "1\xa0285,25", "0,5"),
    ],
)
def test_numbers_as_a_spreadsheet_formats_them(delimiter, depth, rate, spread):
    (record,) = logs.bench_records({(512, 0, depth): rate})
    header = [column.upper() for column in record]
    values = [f'"{value}"' for value in (record | {"stddev_ts": spread}).values()]
    blank = [""] * len(record)
    text = "".join(f"{delimiter.join(fields)}\n" for fields in (header, values, blank))
    log = recognise.read(as_text(text.encode()))
    assert [(row.cell.op, row.values) for row in log.rows.values()] == [("pp512 @ d4096", [1285.25])]
    assert log.warnings == []


def test_json_with_sorted_keys():
    text = json.dumps(logs.bench_records({(512, 0, 0): 100.5}), sort_keys=True)
    assert [row.values for row in rows_of(text)] == [[100.5]]


def test_a_damaged_flag_is_no_lost_support():
    (record,) = logs.perf_records({("q4_0", 1): 1.0})
    log = recognise.read(logs.as_csv([record | {"test_mode": "support", "supported": "#N/A"}]))
    assert log.rows == {}
    assert "neither 0 nor 1" in log.warnings[0]


@given(TIMES, st.integers(40, 100))
def test_times_survive_a_terminal_s_wrapping(times, width):
    lines = as_text(logs.perf_console(times, ",per=[0,1,2,3]").encode()).splitlines()
    pieces = []
    for line in lines:
        for start in range(0, len(line), width):
            pieces.append(line[start : start + width].rstrip())
    assert [row.values[0] for row in rows_of("\n".join(pieces))] == list(times.values())


def test_a_table_beside_records_is_read_unless_it_is_the_same_run():
    first = logs.bench_records({(16, 0, 0): 100.123})
    second = logs.bench_records({(512, 0, 0): 100.123})
    text = logs.as_jsonl(first) + logs.as_markdown(first + second)
    assert [(row.cell.op, row.values) for row in rows_of(text)] == [("pp16", [100.123]), ("pp512", [100.12])]


@pytest.mark.parametrize("write", [logs.as_jsonl, logs.as_markdown])
def test_the_generation_test_of_ik_llama(write):
    text = write(logs.bench_records({(512, 0, 0): 10.5}, test="pp512")).replace("pp512", "tg64@pp512")
    assert [row.cell.op for row in rows_of(text)] == ["tg64@pp512"]


def test_old_google_benchmark_names_its_aggregates_by_a_suffix():
    entries = {"copy": 10, "copy_mean": 11, "copy_stddev": 1, "fill_mean": 20, "fill_median": 19}
    text = json.dumps([{"name": name, "real_time": us, "time_unit": "us"} for name, us in entries.items()])
    assert [(row.cell.op, row.values) for row in rows_of(text)] == [("copy", [10]), ("fill", [20])]


def test_a_figure_that_printf_wrote_as_nan_costs_no_row():
    text = logs.as_jsonl(logs.bench_records({(512, 0, 0): 100.5})).replace(": 0.5", ": -nan")
    assert [row.values for row in rows_of(text)] == [[100.5]]
