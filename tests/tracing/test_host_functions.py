"""Which changed functions a CPU project's cells enter, and what the run makes of that."""

import pytest

SCALE = '{ op = "SCALE", n = [1, 2] }'
BOTH = '{ op = ["SCALE", "NORM"], n = [1, 2] }'
SLOWER_NORM = ("work += 2000.0 * n;", "work += 2000.0 * (n + n);")
SAME_NORM = ("work += 2000.0 * n;", "work += 2000.0 * (n + n) / 2;")
COMMENT = ("double work;", "// A comment\ndouble work;")


def screened(result):
    return {f"{each['op']} {each['params']['n']}" for each in result.json["cells"] if each["screened"]}


def test_an_edited_function_that_no_cell_runs_is_no_pass(judge_edit):
    result = judge_edit(SCALE, *SLOWER_NORM)
    assert (result.code, result.json["verdict"]) == (0, "inconclusive")
    assert result.json["unexercised"] == [{"runner": "local", "name": "norm", "kind": "function"}]
    assert result.report.startswith("**🟡 Inconclusive: norm changed and was not measured**")


def test_one_that_a_cell_runs_in_another_thread_is_the_cause_and_is_measured_first(
    judge_edit, monkeypatch, tmp_path
):
    monkeypatch.setenv("REQUEST_LOG", str(tmp_path / "requests"))
    result = judge_edit(BOTH, *SLOWER_NORM)
    assert result.json["verdict"] == "slower"
    assert [each["functions"] for each in result.json["cells"]] == [[], [], ["norm"], ["norm"]]
    assert "**Cause** 2 slower shapes run changed host code: norm" in result.report
    assert [each["launches"] for each in result.json["cells"]] == [1, 1, 6, 6]
    assert result.json["suites"][0]["geometric_mean"]["faster_pct"] == pytest.approx(-50, abs=1)
    assert "2 shapes measured in full, and 2 with no changed code only screened" in result.report
    assert result.err.index("Confirmed: head is slower in rows, on NORM") < result.err.index(
        "launch 7, cells: 2"
    )
    requests = (tmp_path / "requests").read_text().splitlines()
    assert [line for line in requests if line.startswith("traced time")] == ["traced time 1"] * 8


def test_a_green_report_says_what_it_covered(judge_edit):
    first_line = judge_edit(BOTH, *SAME_NORM).report.partition("\n")[0]
    assert first_line.startswith("**✅ Same: 2 shapes within ±2%; 2 shapes with no changed code screened**")
    assert first_line.endswith("the changed host function ran")


def test_a_function_that_only_sets_a_cell_up_is_not_measured_and_its_cell_not_screened(judge_edit):
    result = judge_edit('{ op = "SCALE", n = [1, 5] }', "work += 1;", "work += 1, work += 2;")
    assert result.json["verdict"] == "inconclusive"
    assert screened(result) == {"SCALE 1"}


def test_a_value_between_a_sweep_s_points_is_found(judge_edit):
    result = judge_edit('{ op = "SCALE", n = "1..100" }', "3000.0 * n", "3000.0 * (n + n)")
    assert result.cells("slower") == {"77"}


def test_a_function_that_is_never_left_is_not_called_unrun(judge_edit):
    result = judge_edit(SCALE, "work = 0;", "work = 0, work += n - n;")
    assert (result.json["verdict"], result.json["unexercised"], screened(result)) == ("same", [], set())
    assert "the changed code was not traced" in result.report


def test_a_changed_constant_is_measured_everywhere(judge_edit):
    result = judge_edit(SCALE, "slowdown = 1;", "slowdown = 1.03;")
    assert result.cells("slower") == {"1", "2"}
    assert "no changed function; what differs is data" in result.report


def test_a_loss_with_no_changed_code_is_confirmed_and_laid_to_the_machine(judge_edit, monkeypatch):
    monkeypatch.setenv("SLOW_MACHINE", "1")
    result = judge_edit(SCALE, *COMMENT)
    assert result.json["verdict"] == "slower"
    assert "run the same code throughout: suspect the build or the machine" in result.report


@pytest.mark.parametrize(
    ("options", "more_files", "expected"),
    [
        ((), {"README.md": "Words"}, {"SCALE 1", "SCALE 2"}),
        (("--control", "n=1"), None, {"SCALE 2"}),
        (("--full",), None, set()),
        (("--head-env", "MODE=1"), None, set()),
        ((), {"tuning.json": "{}"}, set()),
    ],
)
def test_cells_are_screened_only_if_nothing_else_could_differ(judge_edit, options, more_files, expected):
    result = judge_edit(SCALE, *COMMENT, *options, more_files=more_files)
    assert result.json["verdict"] == "same"
    assert screened(result) == expected


def test_shards_cover_the_change_between_them(judge_edit, kd, tmp_path):
    grid = '{ op = ["SCALE", "NORM"], n = 1 }'
    judge_edit(grid, *SAME_NORM, "--shard", "1/2")
    kd("run", "--base", "HEAD^", "--head", "HEAD", "--shard", "2/2", "--out", tmp_path / "second")
    merged = kd("report", tmp_path / "out", tmp_path / "second", "--format", "json").json
    assert (merged["verdict"], merged["unexercised"]) == ("same", [])


def test_rates_are_held_against_the_peaks_of_the_same_run(judge_edit):
    result = judge_edit('{ op = "NORM", n = [1, 2] }', *SLOWER_NORM)
    peaks = result.json["runners"][0]["peaks"]
    assert 1e9 < peaks["flops_per_s"] < 1e12
    assert 1e8 < peaks["bytes_per_s"] < 1e12
    small, large = result.json["cells"]
    assert small["tflops"] == pytest.approx({"base": 1e-3, "head": 5e-4}, rel=0.01)
    assert small["gb_per_s"] == pytest.approx({"base": 0.032, "head": 0.016}, rel=0.01)
    assert small["peak_pct"]["base"] == pytest.approx(1e9 / peaks["flops_per_s"] * 100, rel=0.01)
    assert (small["limit"], large["limit"]) == ("arithmetic", "memory")
    assert large["peak_pct"]["head"] == pytest.approx(1e11 / 8e-6 / peaks["bytes_per_s"] * 100, rel=0.01)
    if peaks["cache_bytes"]:
        assert (small["fits_in_cache"], large["fits_in_cache"]) == (True, False)
    assert "% of the measured peak, bound by" in result.report


def test_a_night_says_the_cause_of_its_culprit(c_project, project, kd, tmp_path):
    c_project(BOTH, *SLOWER_NORM)
    night = ("nightly", "--history", tmp_path / "history", "--format", "markdown")
    project.git("checkout", "HEAD^")
    kd(*night)
    project.git("checkout", "main")
    assert "**Cause** 2 slower shapes run changed host code: norm" in kd(*night).out
