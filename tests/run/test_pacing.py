import random

import pytest

from kerneldelta.measure.pacing import choose_pace, find_speed


def timer(tick_ns, asked):
    noise = random.Random(0)

    def time(executions):
        asked.append(executions)
        return round(executions * 7300 * noise.uniform(1, 1.05) / tick_ns) * tick_ns

    return time


@pytest.mark.parametrize("tick_ns", [1, 100_000, 1_000_000])
def test_a_sample_lasts_a_millisecond_or_200_ticks(tick_ns):
    pace = choose_pace([find_speed(timer(tick_ns, []), 100)], 100)
    assert pace.executions * 7300 == pytest.approx(max(1e6, 200 * tick_ns), rel=0.5)


def test_a_fine_timer_is_recognised_in_three_batches():
    find_speed(timer(1, asked := []), 100)
    assert asked == [100] * 3
