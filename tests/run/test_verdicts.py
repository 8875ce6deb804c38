"""`kerneldelta run` from two commits to a verdict and an exit code."""

import csv
import io
import json
from collections import defaultdict

import pytest


def test_identical_code_is_the_same(judge_head):
    result = judge_head({})
    assert result.code == 0
    assert result.json["verdict"] == "same"
    assert len(result.cells("same")) == 4
    assert {(each["base"], each["head"]) for each in result.json["checks"]} == {("pass", "pass")}


def test_a_slower_cell_is_named_with_its_size(judge_head):
    result = judge_head({"type=iq4_nl n=64": 1.25})
    assert result.code == 1
    assert result.json["verdict"] == "slower"
    assert result.cells("slower") == {"iq4_nl 64"}
    cell = result.json["cells"][-1]
    assert cell["runner"] == "local"
    assert cell["suite"] == "mul_mat"
    assert cell["op"] == "MUL_MAT"
    assert cell["unit"] == "us"
    assert (cell["base"], cell["head"], cell["faster_pct"]) == pytest.approx((100, 125, -20), rel=0.02)
    assert cell["interval_pct"][0] < cell["faster_pct"] < cell["interval_pct"][1]


@pytest.mark.usefixtures("no_probe_processes")
def test_decided_cells_drop_out_before_those_that_moved(judge_head):
    cells = judge_head({"type=q4_0 n=1": 0.9}, "--set", "n=1..10").json["cells"]
    launches = {each["verdict"]: each["launches"] for each in cells}
    assert launches == {"faster": 9, "same": 6}


@pytest.mark.parametrize("widths", ["48,64", "1..64"])
@pytest.mark.usefixtures("no_probe_processes")
def test_a_broad_small_loss_is_slower_and_can_be_repeated(kd, judge_head, tmp_path, widths):
    result = judge_head({"MUL_MAT": 1.016}, "--set", f"n={widths}", "--out", tmp_path / "out")
    assert result.json["verdict"] == "slower"
    assert result.cells("slower") == set()
    assert kd("run", "--base", "HEAD^", "--only-moved", tmp_path / "out").code == 1


def test_a_crash_at_the_end_of_input_is_broken_unless_base_shares_it(judge_head):
    result = judge_head({"end": "crash"})
    assert result.json["verdict"] == "broken"
    assert "at the end of its input" in result.problems
    assert judge_head(None).json["verdict"] == "same"


def test_a_time_below_a_nanosecond_is_a_bad_reply(project, judge_head):
    probe = (project.root / "probe.py").read_text().replace("round(ns)", "1e-320")
    assert "always 0 ns" in judge_head({}, files={"probe.py": probe}).json["checks"][0]["detail"]


@pytest.mark.parametrize(
    ("fault", "side"),
    [("wrong", "fail"), ("nan", "fail"), ("lax", "fail"), ("crash", "crash"), ("nonsense", "crash")],
)
def test_a_fault_in_head_costs_that_cell_only(judge_head, fault, side):
    result = judge_head({"type=q4_0 n=48": fault})
    assert result.code == 1
    assert result.json["verdict"] == "broken"
    assert len(result.cells("same")) == 3
    assert result.json["checks"][0]["base"] == "pass"
    assert result.json["checks"][0]["head"] == side


@pytest.mark.slow
def test_a_hang_is_broken(project, judge_head):
    project.configure(replace=("timeout = 5", "timeout = 1.5"))
    result = judge_head({"type=q4_0 n=48": "hang"})
    assert result.json["checks"][0]["head"] == "timeout"
    assert len(result.cells("same")) == 3


def test_lost_support_is_broken_but_a_refusal_is_not(judge_head):
    assert judge_head({"n=48": "unsupported"}).json["verdict"] == "broken"
    assert judge_head({}).cells("added") == {"q4_0 48", "iq4_nl 48"}
    assert judge_head({"n=48": "busy"}).json["verdict"] == "inconclusive"
    assert judge_head({}).json["verdict"] == "inconclusive"


def test_a_failure_that_base_shares_is_listed_and_not_blamed(project, judge_head):
    project.commit({"type=q4_0 n=48": "wrong"})
    result = judge_head(None)
    assert result.code == 0
    assert result.json["verdict"] == "same"
    assert result.json["checks"][0]["status"] == "shared"


def test_measuring_nothing_is_never_a_pass(project, judge_head):
    project.commit({"MUL_MAT": "unsupported"})
    result = judge_head(None)
    assert result.code == 3
    assert result.json["verdict"] == "unmeasured"
    assert "no such kernel" in result.problems


def test_a_probe_that_cannot_start_blames_head_only_if_base_can(judge_head):
    assert judge_head({"start": "crash"}).json["verdict"] == "broken"
    both = judge_head(None)
    assert both.json["verdict"] == "unmeasured"
    assert "assertion failed in tile loader" in both.problems


@pytest.mark.usefixtures("no_probe_processes")
def test_a_muted_cell_is_shown_and_sets_no_verdict(project, judge_head, tmp_path):
    project.configure('cells = [{ where = { n = 64 }, mute = "known to wobble" }]')
    assert judge_head({"n=64": 2}, "--out", tmp_path / "out").code == 0
    assert "known to wobble" in (tmp_path / "out/report.md").read_text()


@pytest.mark.usefixtures("no_probe_processes")
def test_muting_every_cell_is_no_pass(project, judge_head):
    project.configure('cells = [{ where = { n = [48, 64] }, mute = "noisy" }]')
    assert "every shape is muted" in judge_head({}).problems


@pytest.mark.usefixtures("no_probe_processes")
def test_thresholds_by_cell_and_by_option(project, judge_head):
    project.configure("cells = [{ where = { n = 64 }, threshold = 20 }]")
    assert judge_head({"type=q4_0": 1.1}).cells("slower") == {"q4_0 48"}
    assert judge_head({"type=q4_0": 1.21}, "--threshold", "30").json["verdict"] == "same"


@pytest.mark.usefixtures("no_probe_processes")
def test_a_control_that_moves_is_warned_of(judge_head):
    assert "a control moved" in judge_head({"type=q4_0": 0.8}, "--control", "type=q4_0").problems


@pytest.mark.usefixtures("no_probe_processes")
def test_set_replaces_an_axis(judge_head):
    assert judge_head({}, "--set", "n=7").cells("same") == {"q4_0 7", "iq4_nl 7"}


def test_arms_take_turns_in_fresh_processes(judge_head, tmp_path, monkeypatch):
    monkeypatch.setenv("REQUEST_LOG", str(log := tmp_path / "requests"))
    judge_head({}, "--set", "type=q4_0", "--set", "n=1")
    timed = [line.split()[:2] for line in log.read_text().splitlines() if " time " in line]
    assert len({pid for arm, pid in timed if arm == "head"}) >= 4
    assert sum(this[0] != following[0] for this, following in zip(timed, timed[1:], strict=False)) > 20  # noqa: RUF007


def test_processes_that_are_compared_have_prepared_the_same_cells_before(judge_head, tmp_path, monkeypatch):
    monkeypatch.setenv("REQUEST_LOG", str(log := tmp_path / "requests"))
    judge_head({"n=5": 1.5}, "--set", "type=q4_0", "--set", "n=1..8")
    prepared = defaultdict(tuple)
    for arm, pid, request, *cell in map(str.split, log.read_text().splitlines()):
        prepared[arm, pid] += (" ".join(cell),) if request == "prepare" else ()
    of_head = {cells for (arm, _), cells in prepared.items() if arm == "head"}
    of_twins = {cells for (arm, _), cells in prepared.items() if arm == "base"} - of_head
    assert of_twins
    assert all(any(cells[: len(twin)] == twin for cells in of_head) for twin in of_twins)


@pytest.mark.usefixtures("no_probe_processes")
def test_a_stored_run_renders_again_in_every_format(kd, judge_head, tmp_path):
    first = judge_head({"n=64": 1.5}, "--out", out := tmp_path / "out")
    assert kd("report", out, "--format", "json").json == first.json
    assert kd("report", out / "run.json", "--format", "markdown").out == (out / "report.md").read_text()
    assert "Slower: 2 of 4 shapes" in kd("report", out).out
    rows = list(csv.DictReader(io.StringIO(kd("report", out, "--format", "csv").out)))
    assert [row["verdict"] for row in rows] == ["same", "slower", "same", "slower"]


@pytest.mark.usefixtures("no_probe_processes")
def test_the_reproduce_command_works(kd, judge_head):
    first = judge_head({"n=7": 1.5}, "--set", "n=7,8")
    assert kd(*first.json["reproduce"][1:], "--format", "json").cells("slower") == first.cells("slower")


@pytest.mark.usefixtures("no_probe_processes")
def test_only_moved_repeats_just_those_cells(kd, project, judge_head, tmp_path):
    judge_head({"type=q4_0 n=64": 1.5}, "--out", tmp_path / "out")
    again = kd("run", "--base", "HEAD^", "--only-moved", tmp_path / "out", "--format", "json")
    assert [each["params"] for each in again.json["cells"]] == [{"type": "q4_0", "n": "64"}]


def test_two_settings_of_one_build(kd, project):
    result = kd("run", "--head-env", "TIME_FACTOR=0.5", "--format", "json")
    assert result.json["verdict"] == "faster"
    assert len(result.cells("faster")) == 4


@pytest.mark.usefixtures("no_probe_processes")
def test_shards_merge_and_a_missing_one_is_no_pass(kd, project, tmp_path):
    project.write({"type=q4_0 n=64": 1.5})
    for shard in (1, 2):
        kd("run", "--shard", f"{shard}/2", "--out", tmp_path / str(shard))
    assert kd("report", tmp_path / "1").code == 3
    merged = kd("report", tmp_path / "1", tmp_path / "2", "--format", "json")
    assert merged.cells("slower") == {"q4_0 64"}
    assert len(merged.json["cells"]) == 4


@pytest.mark.usefixtures("no_probe_processes")
def test_the_record_keeps_settings_and_no_secret(judge_head, tmp_path, monkeypatch):
    monkeypatch.setenv("GGML_CUDA_FORCE_MMQ", "1")
    monkeypatch.setenv("HIP_API_TOKEN", "hunter2-hunter2")
    judge_head({}, "--out", tmp_path / "out", files={"build.sh": 'test -z "$HIP_API_TOKEN"'})
    text = (tmp_path / "out/run.json").read_text()
    (part,) = json.loads(text)["parts"]
    assert part["machine"]["environment"]["GGML_CUDA_FORCE_MMQ"] == "1"
    assert part["builds"]["head"]["status"] == "built"
    assert "hunter2" not in text


def test_a_budget_ends_the_run_and_says_what_to_run_next(judge_head, tmp_path):
    result = judge_head(
        {"MUL_MAT": "dawdle"}, "--budget", "0.5s", "--set", "n=1..20", "--out", tmp_path / "out"
    )
    assert result.json["verdict"] == "unmeasured"
    assert result.json["completeness"]["missing"] > 0
    assert "--only-moved" in result.problems


@pytest.mark.usefixtures("no_probe_processes")
def test_a_sweep_reports_a_band_between_grid_points(judge_head, tmp_path):
    band = {f"n={n}": 1.3 for n in range(49, 65)}
    result = judge_head(band, "--set", "type=q4_0", "--set", "n=1..128", "--out", tmp_path / "out")
    assert result.json["verdict"] == "slower"
    assert "slower for n = 49–64" in (tmp_path / "out/report.md").read_text()
    assert result.json["suites"][0]["sweeps"][0]["cliffs"][0]["new"]
