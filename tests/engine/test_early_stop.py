"""A loss is told as soon as it is confirmed, and stops a job that has much work left."""

import pytest

from kerneldelta.engine import early_stop
from kerneldelta.engine.comparison import compare_two
from kerneldelta.engine.early_stop import EarlyStop
from kerneldelta.record import storage

WIDTHS = ("[48, 64]", '"1..20"')
LANES = '[[runner]]\nname = "card"\nlanes = 6\n'


@pytest.mark.parametrize(
    ("expected", "spent", "done", "ahead", "is_due"),
    [
        (300, 10, 12, 800, True),
        (40, 10, 12, 800, False),  # its pace is not yet known
        (40, 12, 112, 700, False),
        (40, 12, 200, 4200, True),  # the last change reached less than this one
        (900, 500, 2500, 2000, False),
    ],
)
def test_a_stop_needs_much_work_ahead_by_the_forecast_or_the_pace(expected, spent, done, ahead, is_due):
    assert EarlyStop(expected).is_due(spent, done, ahead) == is_due


@pytest.mark.parametrize(("fault", "verdict"), [(2, "slower"), ("wrong", "broken")])
@pytest.mark.parametrize("much_is_left", [True, False])
def test_a_loss_ends_a_long_launch_in_its_middle(
    project, judge_head, monkeypatch, tmp_path, fault, verdict, much_is_left
):
    monkeypatch.setattr(early_stop.EarlyStop, "is_due", lambda *_: much_is_left)
    monkeypatch.setattr(
        "kerneldelta.engine.comparison.compare_two", lambda *given: compare_two(*given, tell_early=True)
    )
    project.configure(LANES, replace=WIDTHS)
    result = judge_head({"n=2": fault}, "--out", tmp_path / "out")
    (part,) = storage.load(tmp_path / "out").parts
    launched = [record for record in part.suites[0].cells if record.launches]
    assert (result.json["verdict"], part.goes_on) == (verdict, much_is_left)
    assert result.err.count(f"Confirmed: head is {verdict}") == 1
    assert len(launched) < 10 if much_is_left else len(launched) == 40
