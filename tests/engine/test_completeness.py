"""Every planned cell is accounted for, and a gap is no pass."""

import json

import pytest
from support.fake_adapter import measure, measure_job, settings_of, unchanged

from kerneldelta.engine.plan import make_jobs
from kerneldelta.engine.repeats import cells_to_repeat
from kerneldelta.engine.request import Request
from kerneldelta.judge.verdict import judge, set_threshold
from kerneldelta.record import storage
from kerneldelta.record.merging import merge
from kerneldelta.report import data, headline

FOUR = {"n": [1, 2, 3, 4]}
RANGE = {"n": "1..64"}  # screened at 15 points


def completeness(run):
    return json.loads(data.render_json(judge(run)))["completeness"]


def counts(planned, decided=0, undecided=0, excused=0, missing=0):
    return {
        "planned": planned,
        "decided": decided,
        "undecided": undecided,
        "excused": excused,
        "missing": missing,
    }


def run_of(settings, behaviour=unchanged):
    runs, _ = measure(settings, head=behaviour)
    return runs["head"]


def shards_of(settings, count=2, **request):
    jobs = make_jobs(settings, Request(shards=count, **request))
    return [measure_job(job, {"head": unchanged})[0]["head"] for job in jobs]


def set_outcomes(record, base, head):
    for launch in record.launches:
        launch.base.outcome, launch.head.outcome = base, head


def test_a_range_counts_its_screened_points_once_each():
    run = run_of(settings_of(RANGE), lambda cell: 2 if 30 <= int(cell.params["n"]) <= 35 else 1)
    assert judge(run).verdict == "slower"
    assert completeness(run) == counts(16, decided=16)


@pytest.mark.parametrize(
    ("base", "head", "standing", "verdict"),
    [
        ("unsupported", "unsupported", "excused", "same"),
        ("fail", "fail", "excused", "same"),
        ("refused", "refused", "missing", "unmeasured"),
        ("refused", "crash", "missing", "unmeasured"),
        ("absent", "absent", "missing", "unmeasured"),
        ("pass", "refused", "undecided", "inconclusive"),
        ("unsupported", "pass", "decided", "same"),
        ("pass", "fail", "decided", "broken"),
    ],
)
def test_how_one_cell_of_four_can_end(base, head, standing, verdict):
    run = run_of(settings_of(FOUR))
    set_outcomes(run.parts[0].suites[0].cells[0], base, head)
    expected = counts(4, decided=3)
    expected[standing] += 1
    assert completeness(run) == expected
    assert judge(run).verdict == verdict


def test_a_run_with_only_excused_cells_is_unmeasured():
    run = run_of(settings_of(FOUR, cells=[{"where": {"n": [1, 2]}, "mute": "noisy"}]))
    for record in run.parts[0].suites[0].cells[2:]:
        set_outcomes(record, "unsupported", "unsupported")
    assert completeness(run) == counts(4, excused=4)
    assert judge(run).verdict == "unmeasured"


def test_a_gap_in_an_optional_suite_is_inconclusive():
    run = run_of(settings_of(FOUR, required=False))
    run.parts[0].suites[0].cells[0].launches.clear()
    assert headline.title(judge(run)) == "🟡 Inconclusive: 1 of 4 shapes could be slower"
    assert completeness(run) == counts(4, decided=3, missing=1)


def test_a_wrong_result_is_not_also_called_unmeasured():
    judgement = judge(run_of(settings_of(FOUR), lambda cell: "fail"))
    assert judgement.verdict == "broken"
    assert judgement.runners[0].problems == []


def test_a_lost_shard_s_cells_are_counted_from_the_other_s_list():
    first, _ = shards_of(settings_of({"n": [1, 2, 3, 4, 5]}))
    assert completeness(first) == counts(5, decided=3, missing=2)


def test_a_runner_that_sent_nothing_is_counted_from_the_plan():
    run = run_of(settings_of(RANGE, {"n": [100]}))
    run.parts.clear()
    assert completeness(run) == counts(17, missing=17)


def test_a_shard_that_lacks_a_suite_is_no_pass():
    first, second = shards_of(settings_of(FOUR))
    second.parts[0].suites.clear()
    assert headline.title(judge(merge([first, second]))).startswith("⚪ Unmeasured: 2 of 4 shapes were not")


def test_shards_of_different_grids_are_no_pass():
    first, _ = shards_of(settings_of(FOUR))
    _, second = shards_of(settings_of(FOUR), grid={"n": ("5", "6")})
    assert "the shards followed different plans" in headline.title(judge(merge([first, second])))


def test_suites_that_were_sharded_differently_merge_to_a_whole():
    whole = run_of(settings_of(FOUR, name="whole"))
    merged = merge([whole, *shards_of(settings_of(FOUR, name="halved"))])
    assert completeness(merged) == counts(8, decided=8)
    assert judge(merged).verdict == "same"


def test_a_lower_threshold_leaves_screened_points_undecided():
    run = run_of(settings_of(RANGE), lambda cell: 1.015 if cell.params["n"] == "40" else 1)
    assert judge(run).verdict == "same"
    set_threshold(run, 1)
    assert judge(run).verdict == "inconclusive"
    assert completeness(run) == counts(16, decided=15, undecided=1)


def test_only_moved_repeats_missing_points_and_suites_that_were_never_listed(tmp_path):
    run = run_of(settings_of(RANGE))
    last = run.parts[0].suites[0].sweeps[0].points[-1]
    last.launches.clear()
    first_shard, _ = shards_of(settings_of(FOUR, name="halved"))
    storage.save(merge([run, first_shard]), tmp_path)
    assert cells_to_repeat(tmp_path) == {"products": [last.cell], "halved": None}


@pytest.mark.parametrize(
    "grids",
    [
        [{"n": ["1..128", 50]}],
        [{"n": "1..128"}, {"n": [50]}],
        [{"type": ["a"], "n": "1..128"}, {"type": ["b"], "n": [50]}],
        [{"n": ["1..128", "49..51"]}],
        [{"n": "1..128"}, {"n": "50..90"}],
        [{"m": "1..40", "n": [50]}, {"m": [8], "n": "1..128"}],
    ],
)
def test_a_value_that_is_listed_or_screened_anywhere_is_measured(grids):
    def behaviour(cell):
        return 3 if cell.params["n"] == "50" and cell.params.get("m", "8") == "8" else 1

    settings = settings_of(*grids)
    runs = [
        measure_job(job, {"head": behaviour})[0]["head"] for job in make_jobs(settings, Request(shards=2))
    ]
    (suite,) = judge(merge(runs)).suites
    slower = [result.cell.params["n"] for result in suite.cells if result.change.verdict == "slower"]
    assert slower == ["50"]


def test_merged_shards_are_reproduced_as_a_whole():
    runs = shards_of(settings_of(FOUR))
    for number, run in enumerate(runs, start=1):
        run.reproduce += ["run", "--shard", f"{number}/2", "--sandbox"]
    assert merge(runs).reproduce == ["kerneldelta", "run", "--sandbox"]
