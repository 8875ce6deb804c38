import os
from pathlib import Path

import pytest
from support.project import PYTHON


@pytest.fixture
def suite(project, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)

    def configure(extra=""):
        script = (Path(__file__).parents[1] / "support/scripted_backend_ops.py").read_text()
        config = (
            f'[[suite]]\nname = "ops"\nkind = "test-backend-ops"\ncommand = "{PYTHON} -S tool.py"\n{extra}'
        )
        project.commit(files={"tool.py": script, "kerneldelta.toml": config})

    return configure


def outcomes(result):
    return [
        (each["base"], each["head"])
        for each in sorted(result.json["checks"], key=lambda each: int(each["params"]["n"]))
    ]


def test_all_cases_pass_although_their_keys_drifted(suite, judge_head):
    suite('op = "MUL_MAT"')
    assert "4/4 MUL_MAT on both arms" in judge_head({"new keys": ",o=1"}, "--format", "markdown").out


def test_new_fixed_and_shared_failures(suite, project, judge_head):
    suite()
    project.commit({"2": "FAIL", "16": "FAIL"})
    result = judge_head({"1": "FAIL", "16": "FAIL"})
    assert [each["status"] for each in result.json["checks"]] == ["broken", "fixed", "shared", "correct"]


def test_a_failure_that_does_not_come_again_is_not_blamed(suite, judge_head):
    suite()
    result = judge_head({"2": "once"})
    assert result.json["verdict"] == "same"
    assert result.json["checks"][1]["status"] == "flaky"


def test_the_case_behind_an_abort_is_found_and_the_rest_run(suite, project, judge_head):
    suite()
    project.commit({"2": "abort"})
    result = judge_head({"2": "abort", "16": "abort"})
    assert outcomes(result) == [("pass", "pass"), ("crash", "crash"), ("pass", "crash"), ("pass", "pass")]
    assert "GGML_ASSERT(tile fits) failed" in result.out


@pytest.mark.slow
def test_the_case_behind_a_hang_is_found(suite, judge_head):
    suite("timeout = 1.5")
    assert [head for _, head in outcomes(judge_head({"16": "hang"}))] == ["pass", "pass", "timeout", "pass"]


@pytest.mark.parametrize("workers", ["work", "abort", "unknown"])
def test_workers_change_neither_the_results_nor_their_order(suite, project, judge_head, monkeypatch, workers):
    monkeypatch.setattr(os, "cpu_count", lambda: 16)
    suite()
    project.commit({"workers": "work"})
    result = judge_head({"workers": workers, "16": "FAIL"}, "--out", "out")
    checks = [(each["params"]["n"], each["status"]) for each in result.json["checks"]]
    assert checks == [("1", "correct"), ("2", "correct"), ("16", "broken"), ("17", "correct")]
    log = Path("out/logs/ops-base.log").read_text()
    assert log.index("n=17,") < log.index("n=1,")  # as the workers print them


def test_cases_that_only_ask_for_support_do_not_count_as_unchecked(suite, judge_head):
    command = f'command = "{PYTHON} -S tool.py"'
    suite(f'[[suite]]\nname = "support"\nkind = "test-backend-ops"\nmode = "support"\n{command}')
    assert "results correct (4/4 on both arms)" in judge_head({}, "--format", "markdown").out


def test_zero_cases_are_unmeasured(suite, judge_head):
    suite('op = "MULMAT"')
    result = judge_head({})
    assert result.code == 3
    assert "ran no case" in result.problems


def test_lost_support(suite, judge_head):
    suite('mode = "support"')
    assert judge_head({}).code == 0
    assert judge_head({"17": "unsupported"}).json["verdict"] == "broken"


def test_perf_filters_by_whole_values(suite, judge_head):
    suite('mode = "perf"\ngrid = { n = [1, 2] }')
    result = judge_head({"2": "slow", "16": "slow"})
    assert [(each["params"]["n"], each["verdict"]) for each in result.json["cells"]] == [
        ("1", "same"),
        ("2", "slower"),
    ]


def test_a_budget_stops_a_tool_in_mid_run(suite, judge_head):
    suite()
    result = judge_head({"1": "hang"}, "--budget", "2s")
    assert result.code == 3
    assert "budget of 2 s ran out" in result.problems


def test_a_case_that_head_cannot_allocate_is_broken_and_one_that_it_removed_is_not(suite, judge_head):
    suite('mode = "test"')
    result = judge_head({"2": "no memory", "16": "gone"})
    assert result.json["verdict"] == "broken"
    assert [each["params"]["n"] for each in result.json["checks"] if each["status"] == "broken"] == ["2"]


def test_arms_with_no_case_in_common_are_unmeasured(suite, project, judge_head):
    suite('mode = "perf"')
    project.commit({"1": "gone", "2": "gone"})
    assert judge_head({"16": "gone", "17": "gone"}).json["verdict"] == "unmeasured"
