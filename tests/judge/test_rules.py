"""The rule for a cell, and the order of a run's verdicts."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support.records import cell_record, grid, part, run

from kerneldelta.judge.statistics import estimate
from kerneldelta.judge.verdict import judge
from kerneldelta.record import PlannedRunner


def change_of(record):
    return judge(run(part([record]))).runners[0].suites[0].cells[0].change


@pytest.mark.parametrize(
    ("record", "verdict"),
    [
        (cell_record(1.03), "slower"),
        (cell_record(0.97), "faster"),
        (cell_record(1.015), "same"),
        (cell_record(1.05, launches=6), "inconclusive"),
        (cell_record(1.5, launches=6), "slower"),
        (cell_record(1.03, noise=0.05), "inconclusive"),
        (cell_record(base="unsupported"), "added"),
        (cell_record(head="unsupported"), "removed"),
        (cell_record(0.1, head="fail"), "unmeasured"),
    ],
)
def test_a_cell(record, verdict):
    assert change_of(record).verdict == verdict


def test_one_disturbed_launch_moves_nothing():
    record = cell_record()
    record.launches[3].head.samples[0] *= 3
    assert change_of(record).faster_pct == pytest.approx(0, abs=0.2)
    record.launches += cell_record(launches=59).launches
    assert change_of(record).verdict == "same"


@pytest.mark.parametrize(("launches", "verdict"), [(9, "inconclusive"), (20, "inconclusive"), (30, "slower")])
def test_a_launch_that_fell_the_other_way_delays_a_flag(launches, verdict):
    record = cell_record(1.05, launches=launches)
    odd = record.launches[3]
    odd.base, odd.head = odd.head, odd.base
    judgement = judge(run(part([record])))
    assert change_of(record).verdict == verdict
    assert judgement.runners[0].suites[0].mean.verdict == verdict
    assert ("disagree" in change_of(record).reason) == (verdict == "inconclusive")


@given(st.lists(st.floats(-1, 1), min_size=4, max_size=30, unique=True))
def test_the_estimate_is_scipy_s_trimmed_mean(values):
    assert estimate(values, 0.15).centre == pytest.approx(stats.trim_mean(values, 0.15), abs=1e-9)


def test_the_test_is_yuen_s():
    values = [0.3, -1.2, 0.8, 2.5, 0.1, 0.9, 14, 0.4, 1.1]
    ours, yuen = estimate(values, 0.15), stats.ttest_ind(values, [0, 1e-9] * 5, trim=0.15, equal_var=False)
    assert (ours.centre / ours.standard_error, ours.freedom) == pytest.approx((yuen.statistic, yuen.df))


@pytest.mark.parametrize(
    ("extra", "verdict"),
    [
        ([cell_record(2, n=1), cell_record(head="fail", n=2)], "broken"),
        ([cell_record(2, n=1), cell_record(0.5, n=2)], "slower"),
        ([cell_record(0.5, n=1), cell_record(noise=0.2, n=2)], "inconclusive"),
        ([cell_record(0.5, n=1), cell_record(noise=0.025, n=2)], "faster"),
        ([cell_record(base="fail", head="fail", n=1)], "same"),
        ([cell_record(base="unsupported", head="fail", n=1)], "broken"),
    ],
)
def test_a_run_takes_the_first_verdict_that_applies(extra, verdict):
    assert judge(run(part(grid() + extra))).verdict == verdict


def test_a_machine_on_which_base_differs_from_itself_blames_nobody():
    unfit = part(grid({("q4_0", 64): 2}))
    unfit.suites[0].self_checks = [cell_record(1.1, n=1)]
    judgement = judge(run(unfit))
    assert judgement.verdict == "unmeasured"
    assert judgement.runners[0].suites[0].counts()["slower"] == 0
    assert "the machine is unfit" in judgement.runners[0].problems[0].message


@pytest.mark.parametrize(("required", "verdict"), [(True, "unmeasured"), (False, "same")])
def test_an_absent_runner(required, verdict):
    runners = [PlannedRunner("local", ["mul_mat"]), PlannedRunner("away", ["mul_mat"], required=required)]
    assert judge(run(part(grid()), runners=runners)).verdict == verdict


@pytest.mark.parametrize(("second", "reproduced", "disputed"), [(1.3, 1, 0), (1.05, 0, 1), (0.8, 0, 1)])
def test_two_boards_of_one_architecture(second, reproduced, disputed):
    runners = [PlannedRunner(name, ["mul_mat"], "gfx1151") for name in "ab"]
    parts = [
        part(grid({("q4_0", 64): effect}), name) for name, effect in zip("ab", (1.2, second), strict=True)
    ]
    (agreement,) = judge(run(*parts, runners=runners)).agreements
    assert agreement.reproduced == reproduced
    assert len(agreement.disputed) == disputed
