"""Both arms in one text, and logs whose rows do not line up by themselves."""

import itertools
from pathlib import Path

import pytest
from support import logs

OTTER = "otter 9B Q4_0 | 5.10 GiB"


def table(*rows, columns="", build=""):
    """Each row is a model with its size, any further columns, a test and a rate."""
    lines = [f"| model | size | {columns}test | t/s |", "|---|---|---|---|"]
    lines += [f"| {row} ± 0.40 |" for row in rows]
    return "\n".join(lines) + "\n\n" + (f"build: {build}\n\n" if build else "")


def one(rate, build=""):
    return table(f"{OTTER} | pp512 | {rate}.00", build=build)


@pytest.fixture
def compare(kd):
    def run(*texts, options=()):
        for place, text in enumerate(texts):
            Path(f"{place}.md").write_text(text)
        return kd("compare", *(f"{place}.md" for place in range(len(texts))), "--format", "json", *options)

    return run


def changes(result):
    return [cell["faster_pct"] for cell in result.json["cells"]]


LOSS = [-20]
OPS = "  ADD(type=f32,n={}):  100 runs - {} us/run - 1 kB/run - 1.00 GB/s\n"
BOTH_ARMS = {
    "no captions": one(100) + one(80),
    "an introduction": f"This PR makes the tiles wider.\n{one(100)}{one(80)}",
    "builds as names": "| test | 7100 | 8800 | speedup |\n|-|-|-|-|\n| pp512 | 100 | 80 | 0.8 |",
    "one commit": one(100, "abc (1)") + one(80, "abc (1)"),
    "head first": f"**This PR**\n{one(80)}**master**\n{one(100)}",
    "after, before": f"After:\n```\n{one(80)}```\nBefore this PR:\n```\n{one(100)}```\n",
    "switches": f"### With the flag\n{one(80)}### Without it\n{one(100)}",
    "a release, then master": f"b5000:\n{one(100)}master:\n{one(80)}",
    "the newer build first": one(80, "bbb (8800)") + one(100, "aaa (7100)"),
    "a branch behind master": f"master\n{one(100, 'bbb (8800)')}my patch\n{one(80, 'aaa (7100)')}",
    "a column that only one has": one(100) + table(f"{OTTER} | 1 | pp512 | 80.00", columns="fa | "),
    "banners": f"old\n{logs.BANNER}{one(100)}new\n{logs.BANNER}{one(80)}",
    "quoted": "".join(f"> {line}\r\n" for line in f"old\n{one(100)}new\n{one(80)}".splitlines()),
    "cases": f"new:\n{OPS.format(1, 125)}old:\n{OPS.format(1, 100)}",
    "whole logs": logs.perf_console({("q4_0", 1): 100}) + logs.perf_console({("q4_0", 1): 125}),
    "another tool": "before\nN,rocblas-Gflops,us\n8,1,100\n\nafter\nN,rocblas-Gflops,us\n8,1,125\n",
    "plain tables": "before\n| n | ms |\n|--|--|\n| 8 | 4 |\n\nafter\n| n | ms |\n|--|--|\n| 8 | 5 |\n",
    "the script": "| Model | Test | t/s 1a2b3c | t/s master | Speedup |\n"
    "|:-|:-|-:|-:|-:|\n| a | tg8@d64 | 100 | 80 | 0.80 |",
    "its operations": "| Backend | GGML op | Op parameters "
    "| Bandwidth (GB/s) a | Bandwidth (GB/s) b | Speedup |\n"
    "|-|-|-|-|-|-|\n| ROCm0 | ADD | type=f32,ne=[1,2] | 100 | 80 | 0.80 |",
    "new, old": "| test | t/s new | t/s old |\n|-|-|-|\n| pp512 | 1,200.0 ± 3 | 1,500.0 ± 2 |",
    "no unit": "model | ngl | test | PR | master | diff\n"
    "--|--|--|--|--|--\n7B | 99 | tg128 | **80** | 100 | -20%",
    "units in the values": "| kernel | before | after |\n|-|-|-|\n| fold | 800 us | 1 ms |",
    "bold figures": "| test | master | PR |\n|-|-|-|\n| pp1 | **100.0** ± 3 | **80** 🐢 |",
    "memory beside the speed": "| test | t/s old | t/s new | VRAM old | VRAM new |\n|-|-|-|-|-|\n"
    "| pp1 | 100 | 80 | 5000 | 7000 |",
    "perplexity too": "| test | PPL old | PPL new | old | new |\n|-|-|-|-|-|\n| pp1 | 6 | 6 | 100 | 80 |",
    "a unit in the caption": "ms a token (lower is better)\n| test | old | new |\n|-|-|-|\n| tg8 | 8 | 10 |",
    "a row for each arm": "| branch | test | t/s |\n|-|-|-|\n| PR | tg8 | 80 |\n| master | tg8 | 100 |",
    "captions below": f"{one(80)}^ this PR\n{one(100)}^ master\n",
    "captions below, in order": f"{one(100)}(before)\n{one(80)}(after)\n",
    "a remark below": f"{one(100)}PR\n{one(80)}master is faster here\n",
    "rendered": "shape\told (ms)\tnew (ms)\n8x8\t4,0\t5,0\n",
}


@pytest.mark.parametrize("name", BOTH_ARMS)
def test_both_arms_in_one_text(compare, name):
    result = compare(BOTH_ARMS[name])
    assert (result.code, changes(result)) == (1, LOSS)


NAMES = [
    ("master", "cuda-fa-tile"),
    ("master", "master + PR"),
    ("master", "PR (rebased on master)"),
    ("master", "remove-old-mmq"),
    ("w/o PR", "w/ PR"),
    ("Pre-patch", "Post-patch"),
    ("no patch", "patch"),
    ("old-kernel", "new-kernel"),
    ("the new card, before", "the new card, after"),
]


@pytest.mark.parametrize(("base", "head"), NAMES)
def test_names_tell_the_arms_in_either_order(compare, base, head):
    for (first, its_rate), (second, other_rate) in itertools.permutations([(base, 100), (head, 80)]):
        assert changes(compare(f"{first}\n{one(its_rate)}{second}\n{one(other_rate)}")) == LOSS
        columns = f"| test | t/s {first} | t/s {second} |\n|-|-|-|\n| pp1 | {its_rate} | {other_rate} |"
        assert changes(compare(columns)) == LOSS


@pytest.mark.parametrize(
    "branch", ["fix-off-by-one", "base-tile", "remove-old-mmq", "max_tile", "change", "old"]
)
def test_a_branch_s_name_neither_swaps_nor_hides_the_script_s_columns(compare, branch):
    header = f"| Model | Test | t/s b6100 | t/s {branch} | Speedup |\n|-|-|-|-|-|\n"
    assert changes(compare(header + "| a | tg8 | 100 | 80 | 0.80 |")) == LOSS


@pytest.mark.parametrize("head", ["PR", "fa-tile"])
def test_two_cards_under_the_same_captions_stay_apart(compare, head):
    text = f"## Card A\nmaster\n{one(400)}{head}\n{one(440)}Card B:\nmaster\n{one(100)}{head}\n{one(80)}"
    assert changes(compare(text)) == [10, -20]


def test_rows_that_only_a_later_column_tells_apart_stay_apart(compare):
    text = "| test | old | new | GPU |\n|-|-|-|-|\n| pp1 | 400 | 440 | A |\n| pp1 | 100 | 80 | B |"
    assert changes(compare(text)) == [10, -20]


def test_runs_of_each_arm_count_beside_a_table_of_both(compare):
    both = "| test | t/s old | t/s new |\n|-|-|-|\n| tg8 | 10 | 10 |\n\n"
    assert changes(compare(f"{both}Before\n{one(100)}After\n{one(80)}")) == [0, -20]
    assert "one arm alone" in compare(both + one(100)).problems
    assert compare(both + one(100) + one(90) + one(80)).json["verdict"] == "unmeasured"


def test_runs_that_are_far_apart_are_not_averaged_to_a_pass(compare):
    assert compare(one(400) + one(100), one(500) + one(80)).json["verdict"] == "unmeasured"


def test_a_caption_holds_for_the_tables_under_it(compare):
    text = f"# Before\nCard A\n{one(100)}Card B\n{one(50)}# After\nCard B\n{one(50)}Card A\n{one(80)}"
    assert sorted(changes(compare(text))) == [-20, 0]


def test_a_pair_of_columns_for_each_test_and_labels_that_are_left_out(compare):
    header = "| model | fa | pp512 old | pp512 new | tg128 old | tg128 new |\n|-|-|-|-|-|-|\n"
    result = compare(header + "| a | 0 | 100 | 80 | 10 | 10 |\n| | 1 | 100 | 100 | 10 | 11 |\n")
    assert changes(result) == [-20, 0, 0, 10]
    assert result.json["cells"][3]["params"] == {"model": "a", "fa": "1"}


@pytest.mark.parametrize(
    ("text", "verdict"), [("crash", "broken"), ("", "unmeasured"), ("OOM", "unmeasured")]
)
def test_a_column_without_its_figure_is_no_pass(compare, text, verdict):
    rows = f"| pp1 | 5 | 5 |\n| pp2 | 5 | 5 |\n| pp3 | 5 | {text} |\n"
    assert compare(f"| test | old | new |\n|-|-|-|\n{rows}").json["verdict"] == verdict


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (f"first\n{one(100)}second\n{one(90)}third\n{one(80)}", ("-b", "first", "-c", "third")),
        ("| test | t/s a1 | t/s a2 | t/s a3 |\n|-|-|-|-|\n| pp1 | 80 | 1 | 100 |", ("-b", "a3", "-c", "a1")),
        (f"master\n{one(100)}PR v1\n{one(120)}PR v2\n{one(80)}", ("-b", "master", "-c", "v2")),
        ("Time in ms\n| test | old | new |\n|-|-|-|\n| tg8 | 4 | 5 |", ("--faster", "lower")),
        ("| size | old | new |\n|-|-|-|\n| 8 | 4 | 5 |", ("--faster", "lower")),
    ],
)
def test_what_is_unclear_is_refused_until_an_option_says(compare, text, options):
    refused = compare(text)
    assert (refused.code, options[0] in refused.err) == (2, True)
    assert changes(compare(text, options=options)) == LOSS


def test_one_run_is_not_split(compare):
    assert compare("| model | pp512 t/s | tg128 t/s | stddev |\n|-|-|-|-|\n| a | 900 | 80 | 1 |").code == 2
    assert compare(one(100) + table("heron 2B | 1.00 GiB | pp512 | 9.00")).code == 2


def test_a_base_with_the_higher_build_number_is_pointed_out(compare):
    assert "higher build number" in compare(one(80, "bbb (8800)"), one(100, "aaa (7100)")).problems


@pytest.mark.parametrize(
    "captions",
    [
        ("FA on", "FA off", "FA off", "FA on"),
        ("old/bench -fa 1", "old/bench -fa 0", "new/bench -fa 0", "new/bench -fa 1"),
    ],
)
def test_tables_are_paired_by_their_captions(compare, captions):
    parts = [f"{caption}\n{one(rate)}" for caption, rate in zip(captions, (100, 50, 50, 80), strict=True)]
    assert changes(compare("".join(parts[:2]), "".join(parts[2:]))) == [0, -20]


def test_a_hidden_column_has_its_default(compare):
    swept = table(f"{OTTER} | 2048 | pp512 | 130.00", f"{OTTER} | 512 | pp512 | 80.00", columns="n_ubatch | ")
    assert changes(compare(one(100), swept)) == [None, -20]


@pytest.mark.parametrize(("size", "verdict"), [("9.00", "slower"), ("9.10", "unmeasured")])
def test_a_model_with_a_new_label_is_known_by_its_size(compare, size, verdict):
    steady = [f"{OTTER} | pp512 | 100.00", f"{OTTER} | tg128 | 10.00"]
    base = table(*steady, "heron ?B | 9.00 GiB | pp512 | 90.00", build="a (1)")
    head = table(*steady, f"heron 21B | {size} GiB | pp512 | 45.00", build="b (2)")
    assert compare(base, head).json["verdict"] == verdict


@pytest.mark.parametrize("last_rows", [[], ["pp2 | 9.00", "pp3 | nan"], ["pp2 | 9.00", "pp3 | 0.00"]])
def test_a_head_that_lacks_most_rows_or_has_one_that_cannot_be_read_is_no_pass(compare, last_rows):
    base = table(*(f"{OTTER} | pp{n} | 9.00" for n in (1, 2, 3)), build="a (1)")
    head = table(*(f"{OTTER} | {row}" for row in ["pp1 | 9.00", *last_rows]), build="b (2)")
    assert compare(base, head).json["verdict"] == "unmeasured"


def test_a_head_that_dies_before_its_first_row_is_broken(compare):
    assert compare(one(100), table() + "Memory access fault by GPU node-1\n").json["verdict"] == "broken"


def test_csv_does_not_call_a_row_passed_that_was_never_checked(compare):
    assert compare(one(100), one(100), options=("--format", "csv")).out.endswith(",unchecked,unchecked\n")
