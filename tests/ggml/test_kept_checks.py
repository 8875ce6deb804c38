"""A pass of base that was kept spares base the work, and never counts against head."""

from types import SimpleNamespace

import pytest

from kerneldelta.ggml.cases.checks import Checks
from kerneldelta.measure.budget import Budget
from kerneldelta.measure.kept import Kept
from kerneldelta.record import Cell, Side

CELLS = [Cell("NORM", {"n": str(n)}) for n in range(3)]


class ScriptedTrials:
    at_once = 1

    def __init__(self, wrong=(), limit=0.1):
        self.wrong, self.limit, self.checked = wrong, limit, []

    def check(self, cell):
        self.checked.append(cell)
        error = 0.5 if cell in self.wrong else 0
        side = Side("pass" if error <= self.limit else "fail", error=error, limit=self.limit)
        return SimpleNamespace(side=side, short_of_memory=False)

    def close(self):
        pass


@pytest.fixture
def outcomes(tmp_path):
    def run(base, head):
        checks = Checks({"base": base, "head": head}, Kept(tmp_path), Budget())
        checks.run(["head"], CELLS)
        launches = [checks.take(["head"], cell)["head"] for cell in CELLS]
        return [(launch.base.outcome, launch.head.outcome) for launch in launches]

    run(ScriptedTrials(), ScriptedTrials())
    return run


def test_base_is_checked_again_only_where_head_fails_base_s_limit(outcomes):
    base = ScriptedTrials()
    assert outcomes(base, ScriptedTrials(CELLS[:1], limit=9)) == [("pass", "fail"), *[("pass", "pass")] * 2]
    assert base.checked == CELLS[:1]


def test_a_base_that_fails_by_now_shows_it(outcomes):
    assert outcomes(ScriptedTrials(CELLS[:1]), ScriptedTrials(CELLS[:1]))[0] == ("fail", "fail")
