import sqlite3
from pathlib import Path

import pytest
from support import logs

SLOW = {(16, 0, 0): 81.69, (0, 128, 0): 18.68}
FAST = {(16, 0, 0): 81.88, (0, 128, 0): 19.24}
TIMES = {("q4_0", 1): 20.0, ("q6_K", 1): 30.0}


def write_side(path, content):
    """Writes text or bytes as one file, and a list of them as a folder of repeats."""
    if isinstance(content, str):
        path.write_bytes(content.encode())
    elif isinstance(content, bytes):
        path.write_bytes(content)
    else:
        path.mkdir(exist_ok=True)
        for index, repeat in enumerate(content):
            write_side(path / str(index), repeat)


@pytest.fixture
def compare(kd):
    def run(base, head, *options):
        write_side(Path("base"), base)
        write_side(Path("head"), head)
        return kd("compare", "base", "head", "--format", "json", *options)

    return run


def verdicts(result):
    return {cell["op"]: cell["verdict"] for cell in result.json["cells"]}


@pytest.mark.parametrize("write", logs.BENCH_FORMATS)
def test_one_log_a_side_in_any_two_formats(compare, write):
    base = logs.as_markdown(logs.bench_records(SLOW))
    head = write(logs.bench_records(FAST))
    assert verdicts(compare(base, head)) == {"pp16": "same", "tg128": "same"}
    result = compare(base, head, "--threshold", 2)
    assert verdicts(result) == {"pp16": "same", "tg128": "faster"}
    cell = result.json["cells"][1]
    assert cell["unit"] == "t/s"
    assert round(cell["faster_pct"], 1) == 3.0
    assert cell["interval_pct"] is None
    assert result.json["problems"] == []


def test_a_folder_of_repeats_gets_intervals(compare):
    def repeats(us):
        return [logs.perf_console({("q4_0", 1): us + wobble}) for wobble in (0, 0.1, -0.1, 0.05, -0.05)]

    result = compare(repeats(100), repeats(104))
    low, high = result.json["cells"][0]["interval_pct"]
    assert result.code == 1
    assert -4.1 < low < -3.85
    assert -3.85 < high < -3.6


def test_settings_that_differ_are_named_at_the_top(compare):
    base = logs.bench_records(SLOW, flash_attn=0)
    head = logs.bench_records(SLOW, "def5678")
    top = compare(logs.as_markdown(base), logs.as_csv(head), "--format", "markdown").out.splitlines()[2]
    assert "fa differs: 0 → 1 · build differs: abc1234 → def5678" in top


def test_a_setting_that_varies_tells_rows_apart(compare):
    text = logs.as_jsonl(
        logs.bench_records(SLOW, flash_attn=False) + logs.bench_records(FAST, flash_attn=True)
    )
    assert [cell["params"]["fa"] for cell in compare(text, text).json["cells"]] == ["0", "0", "1", "1"]


def test_rows_on_one_side_are_listed_and_drifted_keys_matched(compare):
    head = {("q4_0", 1): 40.0, ("mxfp4", 1): 9.0}
    result = compare(logs.perf_console(TIMES, ",v=0"), logs.perf_console(head, ",k_v=0,o=1"))
    assert [cell["verdict"] for cell in result.json["cells"]] == ["slower", "added", "removed"]


def test_no_row_in_common_is_no_pass(compare):
    assert compare(logs.perf_console(TIMES), logs.perf_console({("f16", 2): 1})).code == 3


def test_test_logs_tell_new_failures_from_old(compare):
    def log(*words):
        return logs.backend_ops(f"ADD(v={index}): {word}" for index, word in enumerate(words))

    result = compare(log("OK", "FAIL", "FAIL", "OK"), log("FAIL", "OK", "FAIL", "not supported [ROCm0]"))
    assert [check["status"] for check in result.json["checks"]] == ["broken", "fixed", "shared", "broken"]


@pytest.mark.parametrize("write", logs.BENCH_FORMATS)
def test_a_log_that_is_cut_off_gives_its_rows_and_a_warning(compare, write):
    text = write(logs.bench_records(SLOW))
    result = compare(text, text[: text.index("18.68") + 3])
    assert verdicts(result) == {"pp16": "same", "tg128": "removed"}
    assert "cut off" in result.problems


def checks(*words):
    return logs.backend_ops(f"ADD(ne=[10,5,4,3],v={index}): {word}" for index, word in enumerate(words))


def test_a_failure_that_only_the_closing_list_names_is_broken(compare):
    tail = checks("OK").replace(
        "  Backend ROCm0: OK", "Failing tests:\n  ADD(ne=[10,5,4,3],v=1)\n  Backend ROCm0: FAIL"
    )
    result = compare(checks("OK", "OK"), tail)
    assert [check["status"] for check in result.json["checks"]] == ["correct", "broken"]


def test_failures_that_nothing_names_are_no_pass(compare):
    tail = checks("OK").replace("ROCm0: OK", "ROCm0: FAIL")
    result = compare(checks("OK", "OK"), tail)
    assert result.code == 3
    assert "does not name" in result.problems
    assert compare(tail, tail).code == 0


def test_a_head_that_crashed_is_broken_unless_base_did_too(compare):
    whole = logs.as_markdown(logs.bench_records(SLOW))
    cut = whole[: whole.rindex("| llama")]
    crashed = cut + "Memory access fault by GPU node-1\n"
    result = compare(whole, crashed)
    assert result.json["verdict"] == "broken"
    assert "head crashed" in result.problems
    assert compare(whole + "Segmentation fault\n", crashed).json["verdict"] == "unmeasured"


def test_a_head_that_runs_out_of_memory_is_broken_only_if_it_does_so_again_and_again(compare, kd, tmp_path):
    whole = logs.as_markdown(logs.bench_records(SLOW))
    short = whole[: whole.rindex("| llama")] + "cudaMalloc failed: out of memory\n"
    once = compare(whole, short)
    assert once.json["verdict"] == "unmeasured"
    assert "head ran out of memory" in once.problems
    for folder, text in {"whole": whole, "short": short}.items():
        (tmp_path / folder).mkdir()
        for repeat in range(3):
            (tmp_path / folder / f"{repeat}.md").write_text(text)
    assert kd("compare", "whole", "short", "--format", "json").json["verdict"] == "broken"
    assert kd("compare", "short", "short", "--format", "json").json["verdict"] != "broken"


def test_two_runs_in_one_file_are_not_averaged_in_silence(compare):
    slow = logs.as_markdown(logs.bench_records({(512, 0, 0): 100}))
    fast = logs.as_markdown(logs.bench_records({(512, 0, 0): 108}))
    assert "pp512 from 100 to 108" in compare(slow, slow + fast).problems
    assert compare(slow, slow + slow).problems == ""


def test_a_newer_build_appended_to_base_s_log_must_be_chosen(compare):
    base = logs.as_markdown(logs.bench_records(FAST))
    both = base + logs.as_markdown(logs.bench_records(SLOW, "def5678"))
    refused = compare(base, both)
    assert refused.code == 2
    assert "choose one with -c: abc1234, def5678" in refused.err
    assert verdicts(compare(base, both, "-c", "def", "--threshold", 2))["tg128"] == "slower"
    assert compare(both, both).code == 0


def test_tables_are_paired_by_their_device(compare):
    one = logs.as_markdown(logs.bench_records({(512, 0, 0): 100}))
    other = logs.as_markdown(logs.bench_records({(512, 0, 0): 300})).replace("Radeon", "Instinct")
    cells = compare(one + other, other + one).json["cells"]
    assert [(cell["params"]["device"], cell["verdict"]) for cell in cells] == [
        ("Instinct", "same"),
        ("Radeon", "same"),
    ]


def test_a_setting_that_one_side_sweeps_is_no_difference(compare):
    on = logs.bench_records(SLOW)
    swept = logs.as_markdown(logs.bench_records(SLOW, flash_attn=0) + on)
    assert "differs" not in compare(swept, logs.as_markdown(on), "--format", "markdown").out


def test_two_commits_of_one_database(kd):
    with sqlite3.connect("bench.sqlite") as database:
        for commit, rates in (("aaa1111", SLOW), ("bbb2222", FAST), ("ccc3333", SLOW)):
            database.executescript(logs.as_sql(logs.bench_records(rates, commit)))
    database.close()
    full_hash = "ccc3333" + "0" * 33
    chosen = kd("compare", "bench.sqlite", "-b", "bbb", "-c", full_hash, "--threshold", 2, "--format", "json")
    assert verdicts(chosen) == {"pp16": "same", "tg128": "slower"}
    for options in ([], ["-b", "ddd", "-c", "aaa"]):
        refused = kd("compare", "bench.sqlite", *options)
        assert refused.code == 2
        assert "aaa1111, bbb2222, ccc3333" in refused.err


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("hello", "holds no output of"),
        (logs.perf_console(TIMES).encode("utf-16"), "UTF-16"),
        (logs.backend_ops([]), "ran no case"),
        (logs.as_csv([row | {"time_us": ""} for row in logs.perf_records(TIMES)]), "has no timings"),
        ("| model | test | t/s |\nerror: failed to load model\n", "failed to load model"),
        (logs.as_csv(logs.bench_records(SLOW)), "but head llama-bench rows"),
        (b"SQLite format 3\0" + b"x" * 200, "damaged SQLite"),
        ("| llama 7B | 3.56 GiB | pp512 | 100.00 ± 0.50 |\n", "without their table's header"),
        (
            "| model | test | t/s (old) | t/s (new) |\n| 7B | pp512 | 1 ± 0 | 2 ± 0 |\n",
            "no column named just",
        ),
        ("| model | test | t/s |\n| 7B | 2048 | pp512 | 1.00 ± 0.00 |\n", "do not fit their table's header"),
        ('{"name":' * 5000 + "}", "holds no output of"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_nothing_to_compare_names_the_cause(compare, content, cause):
    result = compare(logs.perf_console(TIMES), content)
    assert result.code == 2
    assert result.out == ""
    assert cause in result.err


def test_the_size_limit(kd):
    with Path("huge").open("wb") as file:
        file.truncate(101 * 2**20)
    assert "limit of 100 MiB" in kd("compare", "huge", "huge").err


def test_a_crash_is_seen_in_a_log_whose_build_was_chosen(kd, tmp_path):
    header = "| model | test | t/s |\n| --- | ---: | ---: |\n"
    rows = [f"| llama 7B | {test} | 50.00 ± 0.10 |\n" for test in ("pp512", "tg128")]
    (tmp_path / "base.md").write_text(header + "".join(rows) + "\nbuild: abc1234 (1)\n")
    (tmp_path / "head.md").write_text(header + rows[0] + "\nbuild: def5678 (2)\nSegmentation fault\n")
    assert kd("compare", "base.md", "head.md", "-c", "def", "--format", "json").json["verdict"] == "broken"
