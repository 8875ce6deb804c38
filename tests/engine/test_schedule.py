"""Which cells get launches, and how many."""

import itertools
from collections import Counter
from contextlib import nullcontext
from dataclasses import replace

import pytest
from support.fake_adapter import FakeAdapter, measure, measure_job, settings_of, unchanged

from kerneldelta.engine.plan import make_jobs
from kerneldelta.engine.request import Request
from kerneldelta.engine.schedule import Schedule
from kerneldelta.engine.selection import select
from kerneldelta.judge.verdict import judge
from kerneldelta.measure.adapter import CandidateBroken, Observation, Survey
from kerneldelta.progress import Progress
from kerneldelta.record import Cell, Launch, Method, Side
from kerneldelta.record.cells import expand
from kerneldelta.record.merging import merge
from kerneldelta.record.traces import CellTrace

LIST = {"type": ["q4_0", "q8_0"], "n": [1, 64]}
RANGE = {"type": ["q6_K"], "n": "1..128"}
OTHER_AXES = {"op": ["NORM"], "rows": [4096]}


def slower_at(by=1.1, **params):
    wanted = {key: str(value) for key, value in params.items()}
    return lambda cell: by if wanted.items() <= cell.params.items() else 1


def launches_by_cell(adapter):
    return Counter(str(cell) for _, cells in adapter.launched for cell in cells)


def verdicts(run):
    (suite,) = judge(run).suites
    return {str(result.cell): result.change.verdict for result in suite.cells}


def flagged(run):
    return {name for name, verdict in verdicts(run).items() if verdict == "slower"}


def test_an_unchanged_cell_leaves_at_the_first_look():
    runs, adapter = measure(settings_of(LIST), head=unchanged)
    assert judge(runs["head"]).verdict == "same"
    assert list(launches_by_cell(adapter).values()) == [6, 6, 6, 6]


def test_a_slower_cell_stays_until_it_can_be_flagged():
    runs, adapter = measure(settings_of(LIST), head=slower_at(type="q4_0", n=64))
    assert flagged(runs["head"]) == {"OP type=q4_0 n=64"}
    assert launches_by_cell(adapter)["OP type=q4_0 n=64"] == 9
    assert launches_by_cell(adapter)["OP type=q8_0 n=64"] == 6


@pytest.mark.parametrize("factor", [1.5, 1 / 1.5])
def test_a_large_and_steady_change_leaves_at_the_first_look(factor):
    runs, adapter = measure(settings_of(LIST), head=slower_at(factor, type="q4_0", n=64))
    assert verdicts(runs["head"])["OP type=q4_0 n=64"] == ("slower" if factor > 1 else "faster")
    assert set(launches_by_cell(adapter).values()) == {6}


def test_a_large_change_with_a_disturbed_launch_stays_until_that_is_trimmed():
    factors = itertools.chain([1.8], itertools.repeat(1.5))
    runs, adapter = measure(settings_of({"n": [1]}), head=lambda cell: next(factors))
    (cell,) = judge(runs["head"]).suites[0].cells
    assert launches_by_cell(adapter)["OP n=1"] == 9
    assert cell.change.faster_pct == pytest.approx(-33.3, abs=0.3)


def test_a_wrong_result_is_tried_twice():
    runs, adapter = measure(settings_of(LIST), head=lambda cell: "fail" if cell.params["n"] == "1" else 1)
    assert judge(runs["head"]).verdict == "broken"
    assert launches_by_cell(adapter)["OP type=q4_0 n=1"] == 2


@pytest.mark.parametrize(("by", "verdict"), [(1.05, "slower"), (0.95, "faster")])
def test_cells_that_are_about_to_settle_the_verdict_spare_the_others_the_mean_s_launches(by, verdict):
    runs, adapter = measure(settings_of(LIST), head=slower_at(by, n=64))
    assert judge(runs["head"]).verdict == verdict
    assert list(launches_by_cell(adapter).values()) == [6, 9, 6, 9]


def test_in_mixed_grids_lists_are_measured_and_a_range_is_screened():
    listed = {"type": ["q4_0"], "n": [200, 300]}
    runs, adapter = measure(settings_of(listed, RANGE, OTHER_AXES), head=unchanged)
    assert verdicts(runs["head"]) == {
        "OP type=q4_0 n=200": "same",
        "OP type=q4_0 n=300": "same",
        "NORM rows=4096": "same",
    }
    screened = {name: count for name, count in launches_by_cell(adapter).items() if "q6_K" in name}
    assert screened == {f"OP type=q6_K n={n}": 1 for n in (*range(1, 8), *range(8, 129, 8), 127)}


def test_in_mixed_grids_a_band_is_followed_to_its_edges():
    def behaviour(cell):
        return 1.5 if cell.op == "NORM" or 61 <= int(cell.params["n"]) <= 75 else 1

    runs, _ = measure(settings_of(RANGE, OTHER_AXES), head=behaviour)
    assert flagged(runs["head"]) == {"NORM rows=4096"} | {
        f"OP type=q6_K n={n}" for n in (61, 62, 63, 64, 72, 73, 74, 75)
    }


def test_shards_share_the_cells_out_and_merge_to_the_whole():
    jobs = make_jobs(settings_of(LIST, OTHER_AXES), Request(shards=2))
    runs = [measure_job(job, {"head": slower_at(rows=4096)})[0]["head"] for job in jobs]
    assert [len(verdicts(run)) for run in runs] == [3, 2]
    assert len(verdicts(merge(runs))) == 5
    assert flagged(merge(runs)) == {"NORM rows=4096"}


def test_each_candidate_is_judged_as_if_alone():
    runs, adapter = measure(settings_of(LIST), quiet=unchanged, slow=slower_at(n=64))
    assert judge(runs["quiet"]).verdict == "same"
    assert flagged(runs["slow"]) == {"OP type=q4_0 n=64", "OP type=q8_0 n=64"}
    assert {len(record.launches) for record in runs["quiet"].parts[0].suites[0].cells} == {6}
    last_candidates, _ = adapter.launched[-1]
    assert last_candidates == ["slow"]


def test_a_candidate_whose_tool_fails_does_not_stop_the_others():
    def fails(cell: Cell):
        raise CandidateBroken("failing", "its probe does not start", "", "")

    runs, _ = measure(settings_of(LIST), sound=unchanged, failing=fails)
    assert judge(runs["failing"]).verdict == "broken"
    assert set(verdicts(runs["sound"]).values()) == {"same"}


@pytest.mark.parametrize(
    ("microseconds", "twin", "launches"),
    [(100, [1] * 6, 6), (1e6, [1] * 6, 1), (1e6, [1.5] * 6, 6), (1e6, [1.5, 1, 1, 1, 1, 1], 2)],
)
def test_a_slow_cell_s_self_check_goes_on_only_while_every_launch_looks_moved(microseconds, twin, launches):
    (job,) = make_jobs(settings_of({"n": [1]}), Request())
    schedule = Schedule(
        job.suites[0], select(job, job.suites[0], Survey([Cell("OP", {"n": "1"})], Method(), 1))
    )
    done = 0
    while done < 6 and (cells := schedule.agenda().self_checks):
        sides = [Side("pass", [microseconds * factor * (1 + done / 1e4)] * 2) for factor in (1, twin[done])]
        schedule.add(Observation(cells[0], Launch(*sides), None))
        done += 1
    assert done == launches


def test_a_tool_s_own_tests_do_not_count_as_progress(monkeypatch):
    def steps(**survey):
        seen = []
        monkeypatch.setattr(Progress, "task", lambda *_: nullcontext(lambda *step: seen.append(step)))
        monkeypatch.setattr(FakeAdapter, "survey", lambda *given: replace(real_survey(*given), **survey))
        measure(settings_of(LIST), head=unchanged)
        return seen

    real_survey = FakeAdapter.survey
    assert steps()[-1] == (24, 24)
    assert steps(timed=False, self_checks=0) == []


def screening_schedule(grid, changed=lambda cell: False):
    (job,) = make_jobs(settings_of(grid), Request())
    cells = list(expand(job.suites[0].grids[0]))
    schedule = Schedule(job.suites[0], select(job, job.suites[0], Survey(cells, Method(), 0)))
    for record in schedule.record.cells_and_points:
        record.untouched = not changed(record.cell)
        record.trace = CellTrace(functions=[0] if changed(record.cell) else [])
    return schedule


def observe(schedule, cell, *ratios):
    for ratio in ratios:
        schedule.add(
            Observation(cell, Launch(Side("pass", [100] * 4), Side("pass", [100 * ratio] * 4)), "head")
        )


@pytest.mark.parametrize(("centre", "waits"), [(1, True), (1.04, False)])
def test_a_changed_cell_shares_the_screening_s_launch_unless_it_looks_moved(centre, waits):
    schedule = screening_schedule({"n": [1, 2]}, changed=lambda cell: cell.params["n"] == "1")
    changed, other = (record.cell for record in schedule.record.cells)
    assert schedule.agenda().cells == [changed]
    observe(schedule, changed, *[centre * 0.96, centre * 1.04] * 3)
    assert schedule.agenda().cells == ([changed, other] if waits else [changed])


@pytest.mark.parametrize(("ratio", "is_done"), [(1, True), (1.1, False)])
def test_a_suspect_of_an_untouched_sweep_passes_as_soon_as_it_looks_unmoved(ratio, is_done):
    schedule = screening_schedule(RANGE)
    suspect, *others = schedule.agenda().cells
    for cell in others:
        observe(schedule, cell, 1)
    observe(schedule, suspect, 1.1, 1.1, 1.1)
    assert (schedule.agenda().cells, schedule.launches_due(suspect)) == ([suspect], 6)
    observe(schedule, suspect, *[ratio * 0.96, ratio * 1.04] * 3)
    assert (not schedule.agenda()) == is_done
