"""The anchor's own times, on a shared machine whose speed swings from night to night."""

from datetime import UTC, datetime, timedelta

import pytest

from kerneldelta.history.night import Night, Series
from kerneldelta.history.readings import Reading, Subject
from kerneldelta.history.timeline import Timeline
from kerneldelta.nightly import environment
from kerneldelta.record.cells import Cell

RECORDED_US = [601, 791, 565, 908, 559, 833, 859, 703, 739, 744]
CELL = Subject("mul_mat", Cell("MUL_MAT", {"n": "80"}))


def first_slow_night(later_us, compiler):
    timeline = Timeline()
    nights = [(us, "old") for us in RECORDED_US] + [(us, compiler) for us in later_us]
    for number, (us, name) in enumerate(nights):
        readings = {CELL: Reading("same", True, 0, (-1, 1), us, us, "us", 2)}
        timeline.add(
            Night(
                created=datetime(2026, 1, 1, tzinfo=UTC) + timedelta(number),
                runner="local",
                commit="b" * 40,
                anchor="a" * 40,
                verdict="same",
                measured=True,
                environment={"compiler": name},
                series=Series.of(readings, readings),
            )
        )
    shift = environment.slowdown(timeline, [-1])
    return shift and shift.night


@pytest.mark.parametrize(
    ("later_us", "compiler", "night"),
    [
        ([2767, 2399], "new", 10),
        ([2767], "new", None),
        ([2767, 744], "new", None),
        ([908, 950], "new", None),
        ([2767, 2399, 2218], "old", None),
        ([9000, 9000, 9000], "old", 10),
    ],
)
def test_a_recorded_change_needs_less_evidence(later_us, compiler, night):
    assert first_slow_night(later_us, compiler) == night
