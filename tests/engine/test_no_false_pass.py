"""A planted regression never passes. `DRAWS=100000 pytest` draws more than CI does."""

import os

import pytest
from support.drawn_runs import draw, run_drawn

from kerneldelta.judge.verdict import judge
from kerneldelta.record.cells import axis_values

DRAWS = int(os.environ.get("DRAWS", "2500"))
BATCHES = 4


def is_looked_at(suite, cell):
    """Whether a grid lists the cell, or it is a screened point: an end of its range, or a multiple of 8."""
    n = cell.params["n"]
    for grid in suite["grid"]:
        for written in grid["n"]:
            holds_it = cell.params["type"] in grid["type"] and n in axis_values([written])
            if holds_it and (n in written.split("..") or int(n) % 8 == 0):
                return True
    return False


def may_pass(drawn):
    suite, cell = drawn.planted_suite, drawn.planted_cell
    is_muted = any(cell.matches(rule["where"]) for rule in suite.get("cells", ()))
    neither_arm_can_run_it = drawn.fault == "full card" and not suite["required"]
    return is_muted or neither_arm_can_run_it or not is_looked_at(suite, cell)


@pytest.mark.parametrize("batch", range(BATCHES))
def test_a_planted_regression_never_passes(batch):
    false_passes = []
    verdicts = set()
    for seed in range(batch, DRAWS, BATCHES):
        drawn = draw(seed)
        judgement = judge(run_drawn(drawn))
        verdicts.add(judgement.verdict)
        if judgement.verdict in ("same", "faster") and not may_pass(drawn):
            false_passes.append(drawn)
    assert false_passes[:3] == []
    assert verdicts >= {"broken", "slower", "unmeasured", "inconclusive"}


def test_with_time_and_a_sound_machine_it_is_flagged_and_nothing_is_missing():
    draws = (draw(seed) for seed in range(3000))
    sound = [
        drawn for drawn in draws if drawn.fault == "none" and drawn.budget is None and not may_pass(drawn)
    ]
    assert len(sound) > 40
    for drawn in sound:
        judgement = judge(run_drawn(drawn))
        assert judgement.verdict == ("broken" if isinstance(drawn.plant, str) else "slower"), drawn
        assert judgement.completeness["missing"] == 0, drawn
