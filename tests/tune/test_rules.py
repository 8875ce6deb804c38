"""Which rule is proposed, and what fresh launches make of it."""

import json
import subprocess
from pathlib import Path

import pytest
from support.programs import require
from support.scripted_adapter import ScriptedAdapter

pytestmark = pytest.mark.usefixtures("no_probe_processes")
MUTE = '[[suite.cells]]\nwhere = { n = [64] }\nmute = "noisy"\n'
BOTH = ["q4_0", "iq4_nl"]


def band(first, last, factor, words=""):
    return {f"{words} n={n}": factor for n in range(first, last + 1)}


def test_among_equals_base_stays_and_the_ties_are_shown(tune):
    result = tune({16: {}, 32: {"": 0.995}, 64: {"": 1.004}})
    assert (result.code, result.rule, result.best) == (0, [], {})
    assert set(result.verdicts.values()) == {"same"}
    assert "Base stays: none of 3 candidates beats it" in result.report
    assert "| q4_0 | base = 16, 32, 64 |" in result.report


def test_one_value_will_do_if_it_is_within_the_threshold_of_the_best(tune):
    result = tune({16: {"n=48": 0.89}, 32: {"": 0.9}, 64: {"": 1.3}})
    assert result.rule == [({}, "32")]
    assert result.verdicts == {"16": "faster", "32": "faster", "64": "slower"}
    for cell in result.json["cells"]:
        assert cell["interval_pct"][0] < cell["faster_pct"] == pytest.approx(11.1, abs=0.2)
        assert cell["ties"] == ([{"TILE": "16"}] if cell["params"]["n"] == "48" else [])
    assert "**32** = 16 (+11." in result.report


def test_each_type_gets_its_value_and_the_simpler_rule_its_cost(tune):
    result = tune({32: {"type=q4_0": 0.8, "type=iq4_nl": 1.1}, 64: {"type=iq4_nl": 0.9, "type=q4_0": 1.2}})
    assert result.rule == [({"type": ["q4_0"]}, "32"), ({"type": ["iq4_nl"]}, "64")]
    (simpler,) = result.json["runners"][0]["simpler"]
    assert (simpler["form"], simpler["winners"], simpler["losers"]) == ("one value", 5, 5)
    assert simpler["worst"]["faster_pct"] == pytest.approx(-9.1, abs=0.2)
    assert result.json["runners"][0]["confirmation"]["verdict"] == "faster"


def test_a_range_begins_above_the_last_width_that_lost_and_is_tried_between(tune):
    result = tune({32: band(1, 48, 1.2) | band(49, 128, 0.9, "type=q4_0")})
    assert result.rule == [({"type": ["q4_0"], "n": ["49..128"]}, "32")]
    assert result.best == {"q4_0 64": "32", "q4_0 96": "32", "q4_0 128": "32"}
    cells = result.json["runners"][0]["confirmation"]["cells"]
    assert [cell["params"]["n"] for cell in cells if not cell["control"]] == [
        "49",
        "56",
        "64",
        "96",
        "112",
        "128",
    ]
    assert {cell["verdict"] for cell in cells if cell["control"]} == {"same"}


def test_a_loss_between_the_screened_widths_mends_the_rule(tune):
    result = tune({32: band(1, 56, 1.2) | band(57, 128, 0.9)})
    assert result.rule == [({"type": BOTH, "n": ["57..128"]}, "32")]
    assert result.json["runners"][0]["confirmation"]["verdict"] == "faster"


def test_a_value_that_is_wrong_only_between_them_never_wins(tune):
    result = tune({32: {"": 0.8, "n=80": "wrong"}, 64: {"": 0.9}})
    assert (result.rule, result.verdicts["32"]) == ([({}, "64")], "broken")


@pytest.mark.parametrize("fault", [{"n=16": "wrong"}, {"n=16": "crash"}, {"start": "crash"}, None])
def test_a_broken_candidate_is_named_and_never_wins(tune, fault):
    result = tune({64: fault and {"": 0.5} | fault, 32: {"": 0.9}})
    assert (result.code, result.rule, result.verdicts["64"]) == (0, [({}, "32")], "broken")
    assert "| TILE=64 | ❌ broken |" in result.report


def test_with_no_candidate_that_builds_nothing_is_measured(tune):
    result = tune({64: None, 32: None})
    assert result.code == 3
    assert "Not tuned: head does not build" in result.report
    assert "tile-64.json" in result.report


@pytest.mark.parametrize(("fresh", "rule"), [(1, []), (0.95, [({}, "32")])])
def test_only_fresh_figures_are_published(tune, monkeypatch, fresh, rule):
    create, made = ScriptedAdapter.__init__, []

    def lucky_at_first(adapter, suite, context):
        create(adapter, suite, context)
        if made:
            adapter._behaviours["head"] = {"": fresh}
        made.append(adapter)

    monkeypatch.setattr(ScriptedAdapter, "__init__", lucky_at_first)
    result = tune({32: {"": 0.7}})
    assert result.rule == rule
    assert {cell["faster_pct"] and round(cell["faster_pct"]) for cell in result.json["cells"]} == {
        5 if rule else None
    }
    assert ("did not bear out 1 line" in result.report) == (not rule)


def test_a_long_range_is_raced_at_its_points(tune):
    result = tune({32: band(1, 64, 0.9) | band(65, 128, 1.1)}, grid=("n = [48, 64]", 'n = ["1..128"]'))
    assert result.rule == [({"type": BOTH, "n": ["1..64"]}, "32")]


@pytest.mark.parametrize("widths", ['["64..128"]', "[64, 96, 128]"])
def test_a_value_that_is_wrong_for_a_tile_s_remainder_never_wins(tune, widths):
    ragged = {f"n={n}": "wrong" for n in range(64, 129) if n % 2}
    result = tune({32: {"": 0.9} | ragged}, grid=("n = [48, 64]", f"n = {widths}"))
    assert (result.rule, result.verdicts) == ([], {"32": "broken"})


def test_a_value_that_is_wrong_in_a_muted_shape_is_named_and_never_wins(tune):
    result = tune({32: {"": 0.9, "n=64": "wrong"}}, extra=MUTE)
    assert result.rule == []
    assert "it fails the muted" in result.report


def test_a_loss_that_another_board_found_between_the_widths_rules_a_value_out(kd, project, tmp_path):
    project.configure(
        "".join(f'[[runner]]\nname = "{name}"\narch = "one"\nenv = {{ CARD = "{name}" }}\n' for name in "abc")
    )
    behaviours = {"a": {"": 0.9}, "b": {"": 0.9} | band(49, 63, 3), "c": {"": "wrong"}}
    files = {f"{name}.json": json.dumps(own) for name, own in behaviours.items()}
    project.commit(files=files | {"build.sh": '[ -z "$TILE" ] || cp $CARD.json behaviour.json'})
    for name in "abc":
        kd("tune", "--vary", "TILE=32", "--runner", name, "--out", tmp_path / name)

    def rule(*names):
        merged = kd("report", *(tmp_path / name for name in names), "--format", "json").json
        return [line["where"] for line in merged["rule"]]

    assert rule("a") == [{}]
    assert {} not in rule("a", "b")
    assert rule("a", "c") == []


def test_the_function_s_type_holds_every_value_that_was_tried(tune):
    assert "constexpr double tuned_TILE" in tune({2: {"": 0.9}, 2.5: {}}).json["cpp"]


def test_another_parameter_divides_the_rule_if_it_must(tune):
    result = tune({32: {"m=1": 0.9, "m=2": 1.1}}, grid=("n = [48, 64]", "m = [1, 2], n = [48, 64]"))
    assert result.rule == [({"type": BOTH, "m": ["1"]}, "32")]


def test_the_function_compiles_and_gives_the_rule(tune):
    result = tune(
        {32: band(1, 48, 0.8, "type=q4_0") | band(49, 128, 1.2), 64: band(1, 48, 1.2) | band(49, 128, 0.9)}
    )
    calls = {'"q4_0", 48': 32, '"iq4_nl", 48': 16, '"q4_0", 49': 64, '"iq4_nl", 128': 64, '"q4_0", 500': 16}
    checks = "".join(f"static_assert(tuned_TILE({call}, 16) == {value});\n" for call, value in calls.items())
    Path("rule.cpp").write_text(f"{result.json['cpp']}\n{checks}")
    subprocess.run(
        [require("c++"), "-std=c++17", "-Wall", "-Werror", "-fsyntax-only", "rule.cpp"], check=True
    )


def test_several_cards_merge_with_a_rule_for_each_architecture(kd, project, tune, tmp_path):
    runners = "".join(
        f'[[runner]]\nname = "{name}"\narch = "{arch}"\nenv = {{ CARD = "{card}" }}\n'
        for name, arch, card in [("a", "one", 32), ("b", "two", 64), ("c", "two", 32)]
    )
    project.configure(runners)
    build = 'f=1.1; [ $TILE = $CARD ] && f=0.9; echo "{\\"\\": $f}" > behaviour.json'
    project.commit(files={"build.sh": f'[ -z "$TILE" ] && exit; {build}'})
    for name in "abc":
        assert kd("tune", "--vary", "TILE=32,64", "--runner", name, "--out", tmp_path / name).code == 0
    merged = kd("report", tmp_path / "a", tmp_path / "b/tune.json", "--format", "json").json
    assert [(line["arch"], line["values"]) for line in merged["rule"]] == [
        ("one", {"TILE": "32"}),
        ("two", {"TILE": "64"}),
    ]
    assert 'if (arch == "two") return 64;' in merged["cpp"]
    assert "The boards of two disagree" in kd("report", *(tmp_path / name for name in "abc")).out
    for form in ("term", "markdown", "csv", "html"):
        assert "iq4_nl" in kd("report", tmp_path / "a", "--format", form).out.replace("\\", "")
    assert kd("report", tmp_path / "a/run.json", "--format", "json").json["verdict"] == "faster"
    (tmp_path / "a/tune.json").write_text('{"format": 1, "names": [')
    assert kd("report", tmp_path / "a").code == 2


def test_each_candidate_gets_a_line_in_the_charts(tune, tmp_path, kd):
    tune({32: {"type=q4_0": 0.8}, 64: {"type=q4_0": 1.2}})
    first = min((tmp_path / "out/charts").glob("*.svg"))
    assert "q4_0" in first.name
    assert first.read_text().count('aria-roledescription="line mark"') == 2
    assert kd("report", tmp_path / "out", "--format", "html").out.count("data:image/svg") == 2
