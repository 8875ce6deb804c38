"""The headline says what the samples say."""

import itertools

import pytest
from support import records
from support.fake_adapter import measure, settings_of

from kerneldelta.judge.statistics import chance_of_imbalance, chance_of_signs
from kerneldelta.judge.thinning import thinned
from kerneldelta.judge.verdict import judge
from kerneldelta.record import Launch, Side
from kerneldelta.report import headline, markdown


def judged(*cells):
    return judge(records.run(records.part([*cells, *records.grid(types=["quiet"])])))


@pytest.mark.parametrize("slowdown", [1.055, 0.95])
def test_an_interval_beyond_the_threshold_is_never_the_same(slowdown):
    assert judged(records.cell_record(slowdown, launches=4)).verdict == "inconclusive"


def test_a_mean_beyond_its_threshold_is_never_the_same():
    cells = [records.cell_record(1.015, launches=6, n=n) for n in range(8)]
    judgement = judge(records.run(records.part(cells)))
    assert {result.change.verdict for result in judgement.suites[0].cells} == {"same"}
    assert headline.title(judgement) == "🟡 Inconclusive: mul_mat could be slower by 1.5% on average"


def test_a_run_that_is_mostly_undecided_is_not_the_same():
    cells = [records.cell_record(launches=3, n=n) for n in range(5)]
    assert headline.title(judged(*cells)) == "🟡 Inconclusive: 5 of 9 shapes are undecided"
    assert judged(*cells[:4]).verdict == "same"


@pytest.mark.parametrize(("launches", "verdict"), [(2, "inconclusive"), (3, "slower"), (7, "slower")])
def test_overwhelming_evidence_flags_when_time_is_up(launches, verdict):
    assert judged(records.cell_record(13, launches=launches)).verdict == verdict


def test_one_launch_that_disagrees_is_not_overwhelming():
    record = records.cell_record(13, launches=7)
    record.launches[0].head.samples = [100]
    assert judged(record).verdict == "inconclusive"


def in_turn(*behaviours):
    """Gives the one cell of a suite these behaviours, launch after launch."""
    turns = itertools.cycle(behaviours)
    return lambda cell: next(turns)


def measured(behaviour):
    runs, _ = measure(settings_of({"n": [1]}), head=behaviour)
    return runs["head"]


def test_a_loss_in_a_third_of_the_processes_is_given_by_its_mean():
    judgement = judge(measured(in_turn(1, 1, 2)))
    assert judgement.verdict == "slower"
    assert judgement.suites[0].cells[0].change.faster_pct == pytest.approx(-25, abs=1)
    assert "Slower in only some samples or processes" in markdown.render(judgement)


def test_a_loss_in_some_samples_is_flagged_before_and_after_thinning():
    record = records.cell_record()
    record.launches = [
        Launch(Side("pass", [100] * 5), Side("pass", [100, 100, 600, 100, 100])) for _ in range(30)
    ]
    run = records.run(records.part([record]))
    for stored in (run, thinned(run)):
        change = judge(stored).suites[0].cells[0].change
        assert change.verdict == "slower"
        assert change.faster_pct == pytest.approx(-50)


def test_one_disturbed_launch_costs_launches_but_is_not_flagged():
    change = judge(measured(in_turn(1, 1.5, *[1] * 200))).suites[0].cells[0].change
    assert change.verdict == "same"
    assert change.launches == 30


def test_outliers_that_time_cut_short_are_no_pass():
    record = records.cell_record(launches=9)
    record.launches[3].head.samples = [200]
    assert judged(record).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("base", "head", "verdict"),
    [
        (["crash", "pass"], ["fail"] * 2, "broken"),
        (["crash", "pass"], ["unsupported"] * 2, "broken"),
        (["crash", *["pass"] * 9], ["crash"] * 10, "broken"),
        (["fail", *["pass"] * 9], ["fail"] * 10, "broken"),
        (["crash"], ["fail"], "inconclusive"),
        (["crash"] * 2, ["fail"] * 2, "inconclusive"),
        (["fail", "pass"], ["fail"] * 2, "inconclusive"),
        (["crash"] * 6, ["fail"] * 6, "same"),
        (["fail"] * 2, ["fail"] * 2, "same"),
        (["fail", "pass", "pass"] * 10, ["fail", "fail", "pass"] * 5 + ["pass"] * 15, "same"),
    ],
)
def test_base_s_faults_excuse_head_only_if_they_are_alike_and_as_frequent(base, head, verdict):
    record = records.cell_record()
    record.launches = [Launch(Side(first), Side(second)) for first, second in zip(base, head, strict=True)]
    assert judged(record).verdict == verdict


def test_the_chance_of_an_imbalance_is_fisher_s():
    from scipy.stats import fisher_exact

    assert chance_of_imbalance(9, 2, 12) == pytest.approx(fisher_exact([[9, 3], [2, 10]], "greater").pvalue)


@pytest.mark.parametrize("sizes", [[1] * 12, [9, 1, 1, 2, 3, 1, 0.5, 4, 1, 1], [1, 1]])
def test_the_chance_of_signs_is_never_understated(sizes):
    signings = itertools.product([1, -1], repeat=len(sizes))
    outcomes = sorted(
        ([sign * size for sign, size in zip(signs, sizes, strict=True)] for signs in signings), key=sum
    )
    for rank, values in enumerate(outcomes):
        assert chance_of_signs(values) >= (len(outcomes) - rank) / len(outcomes)


@pytest.mark.parametrize("grid", [{"n": [8, 16]}, {"n": "1..40"}])
def test_a_cell_is_still_timed_after_base_has_crashed_on_it(grid):
    crashes = iter(["crash", "crash"])
    runs, _ = measure(
        settings_of(grid),
        base=lambda cell: next(crashes, 1) if cell.params["n"] == "16" else 1,
        head=lambda cell: 2 if cell.params["n"] == "16" else 1,
    )
    assert judge(runs["head"]).verdict == "slower"


@pytest.mark.parametrize(
    ("untouched", "outlier", "verdict"), [(False, 130, "slower"), (True, 130, "same"), (True, 600, "slower")]
)
def test_slow_samples_in_unchanged_code_count_only_if_they_cost_much(untouched, outlier, verdict):
    record = records.cell_record(launches=45)
    record.untouched = untouched
    for launch in record.launches:
        launch.base.samples *= 6
        launch.head.samples = [*launch.head.samples * 5, outlier]
    assert judged(record).verdict == verdict
