"""A width that takes longer than a larger one, or only seems to."""

import pytest

from kerneldelta.judge import sweeps
from kerneldelta.judge.results import CellResult, Change
from kerneldelta.record import CellRecord, Launch, Side, SuiteRecord, Sweep
from kerneldelta.record.cells import Cell

SUITE = SuiteRecord("widths", "probe", 2, 0.01)


def sweep_with(launches_at_8):
    """Each launch is a pair of times. At 16, both arms take 100."""
    sweep = Sweep(Cell("OP", {"n": "8..16"}), "n", 8, 16)
    for value, pairs in ((8, launches_at_8), (16, [(100, 100)])):
        launches = [Launch(Side("pass", [base]), Side("pass", [head])) for base, head in pairs]
        sweep.points.append(CellRecord(sweep.cell_at(value), 2, 0.01, launches))
    return sweep


def test_a_cliff_is_screened_again_before_it_is_reported():
    sweep = sweep_with([(200, 200)])
    assert sweeps.to_screen(sweep, SUITE) == [sweep.cell_at(8)]
    assert sweeps.judge_sweep(sweep, {}, SUITE.method).cliffs == []


@pytest.mark.parametrize(
    ("launches", "verdict", "new"),
    [
        ([(200, 200)] * 3, None, [False]),
        ([(200, 200), (90, 90), (200, 200)], None, []),
        ([(90, 200)] * 3, "slower", [True]),
        ([(90, 200)] * 3, "same", []),
    ],
)
def test_only_a_confirmed_change_makes_a_new_cliff(launches, verdict, new):
    sweep = sweep_with(launches)
    confirmed = {sweep.cell_at(8): CellResult(sweep.cell_at(8), Change(verdict, -55), 2)} if verdict else {}
    assert sweeps.to_screen(sweep, SUITE) == []
    assert [cliff.new for cliff in sweeps.judge_sweep(sweep, confirmed, SUITE.method).cliffs] == new
