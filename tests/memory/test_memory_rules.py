"""When growth counts, and when head is blamed for running out of memory."""

import random

import pytest
from support import records

from kerneldelta.judge.growth import find_growth
from kerneldelta.judge.verdict import judge
from kerneldelta.record import Cell, Launch, Method, Side

MIB = 2**20
CELL = Cell("pp512", {})
TOOL_METHOD = Method(looks=(4, 6, 9))


def grows(cost, base, head):
    sides = [[Side("unchecked", **{cost: figure}) for figure in arm] for arm in (base, head)]
    launches = [Launch(*pair) for pair in zip(*sides, strict=True)]
    return bool(list(find_growth(CELL, launches, TOOL_METHOD)))


@pytest.mark.parametrize(
    ("base", "head", "expected"),
    [
        ([100, 100, 100], [110, 110, 110], True),
        ([100, 100, 100], [106, 106, 106], False),
        ([20_000] * 3, [20_100] * 3, False),
        ([20_000] * 3, [20_300] * 3, True),
        ([100, 100], [400, 400], False),
        ([100, 100, 100], [400, 400, 100], False),
        ([400, 400, 400], [100, 100, 100], False),
        ([500] * 4 + [100] * 2, [600] * 4 + [200] * 2, True),  # later launches ran fewer tests
    ],
)
def test_memory_counts_when_every_launch_shows_enough_more(base, head, expected):
    assert grows("memory_bytes", [size * MIB for size in base], [size * MIB for size in head]) == expected


def test_a_noisy_time_to_load_is_seldom_growth_and_a_real_one_mostly_is():
    rng = random.Random(0)

    def share_found(factor):
        draws = [
            [[mean * rng.lognormvariate(0, 0.1) for _ in range(4)] for mean in (5, 5 * factor)]
            for _ in range(2000)
        ]
        return sum(grows("load_seconds", base, head) for base, head in draws) / len(draws)

    assert share_found(1) < 0.002
    assert share_found(1.6) > 0.9


def verdict_with(pairs, method=None):
    sides = {
        "runs": lambda: Side("pass", [100]),
        "short": lambda: Side("refused", detail="out of memory", out_of_memory=True),
        "crowded": lambda: Side("refused"),
    }
    record = records.cell_record(n=1)
    record.launches = [Launch(*(sides[word]() for word in pair.split())) for pair in pairs]
    part = records.part([record, records.cell_record(n=2)])
    part.suites[0].method = method or Method()
    return judge(records.run(part)).verdict


@pytest.mark.parametrize(
    ("pairs", "expected"),
    [
        (["runs short"] * 3, "broken"),
        (["runs short"] * 4 + ["runs runs"] * 2, "broken"),
        (["runs short"] * 2, "inconclusive"),
        (["runs crowded"] * 6, "inconclusive"),
        (["runs short"] * 3 + ["short short"], "inconclusive"),
        (["runs short"] * 3 + ["runs runs"] * 6, "same"),
        (["short runs"] * 6, "inconclusive"),
    ],
)
def test_head_is_blamed_only_for_running_out_again_and_again_where_base_never_does(pairs, expected):
    assert verdict_with(pairs) == expected


def test_a_method_without_the_rule_blames_nobody():
    assert verdict_with(["runs short"] * 3, Method(memory_failures=None)) == "inconclusive"
