"""Neither arm may always be the first to allocate: on a GPU, the first gets other memory."""

import random

import pytest

from kerneldelta.measure.pacing import is_alike_at_a_glance
from kerneldelta.measure.protocol import Greeting
from kerneldelta.measure.turns import CellInLane, Participant, measure_in_lanes
from kerneldelta.record.cells import Cell

REPLY = {"ok": True, "error": 0, "limit": 1}


class ListeningProbe:
    alive, reply_thread = True, 0

    def __init__(self, arm, heard):
        self.arm, self.heard = arm, heard

    def send(self, request):
        self.heard.setdefault(request.split()[0], self.arm)
        self.ns = 1e6 * int(request.split()[1]) if request.startswith("time") else 0

    def receive(self, expected):
        return expected.model_validate(REPLY | {"ns": self.ns})

    def ask(self, request, expected):
        self.send(request)
        return self.receive(expected)


def first_to_hear(greeting, pace, order):
    heard = {}
    participants = [Participant(ListeningProbe(arm, heard), greeting) for arm in ("base", "head")]
    lane = CellInLane(Cell("OP", {}), participants, pace, makes_inputs=pace is None)
    measure_in_lanes([lane], order)
    return heard, lane.pace


@pytest.mark.parametrize("on_gpu", [False, True])
def test_either_arm_may_be_first_except_to_make_a_cell_s_inputs(on_gpu):
    greeting = Greeting(protocol=1, requests=["core"] if on_gpu else [], parallel_checks=on_gpu)
    order = random.Random(0)
    firsts = [first_to_hear(greeting, None, order) for _ in range(20)]
    assert {heard["prepare"] for heard, _ in firsts} == {"base"}
    assert {heard["time"] for heard, _ in firsts} == {"base", "head"}
    later = [first_to_hear(greeting, pace, order)[0] for _, pace in firsts]
    assert {heard["prepare"] for heard in later} == {heard["time"] for heard in later} == {"base", "head"}


@pytest.mark.parametrize(("on_gpu", "rounds"), [(True, 2), (False, 4)])
def test_a_glance_is_brief_only_on_a_gpu(on_gpu, rounds):
    greeting = Greeting(protocol=1, requests=["core"] if on_gpu else [], parallel_checks=on_gpu)
    participants = [Participant(ListeningProbe(arm, {}), greeting) for arm in ("base", "head")]
    lane = CellInLane(Cell("OP", {}), participants, at_a_glance=True)
    measure_in_lanes([lane], random.Random(0))
    assert [participant.side.samples for participant in participants] == [[1000] * rounds] * 2
    assert {participant.side.outcome for participant in participants} == {"pass"}
    assert (lane.pace is None) == on_gpu  # a later launch must not inherit the brevity


@pytest.mark.parametrize(
    ("head", "is_enough"),
    [([1.005, 0.995], True), ([1.02, 1.02], False), ([1.05, 1, 1, 1], True), ([1.05] * 6, False)],
)
def test_a_glance_goes_on_while_the_arms_look_different(head, is_enough):
    assert is_alike_at_a_glance([1] * len(head), head) == is_enough
