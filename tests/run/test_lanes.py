"""Several sets of probes on one device: they share the untimed work, and take turns at the timed."""

import os
from collections import defaultdict
from types import SimpleNamespace

import pytest

from kerneldelta.hardware.lanes import fitting_lanes
from kerneldelta.hardware.reading import SensorReading
from kerneldelta.measure.dealing import deal_in_runs

LANES = '[[runner]]\nname = "card"\nlanes = 3\n'


@pytest.fixture
def requests(project, tmp_path, monkeypatch):
    monkeypatch.setenv("REQUEST_LOG", str(tmp_path / "requests"))
    project.configure(LANES)
    return lambda: [line.split(maxsplit=3) for line in (tmp_path / "requests").read_text().splitlines()]


def test_each_launch_of_a_cell_has_processes_of_its_own(judge_head, requests):
    result = judge_head({"type=iq4_nl n=64": 1.1})
    assert result.cells("slower") == {"iq4_nl 64"}
    assert sorted(cell["launches"] for cell in result.json["cells"]) == [6, 6, 6, 9]
    served = defaultdict(list)
    for arm, pid, request, *cell in requests():
        if (arm, request) == ("head", "prepare"):
            served[cell[0]].append(pid)
    assert (
        sorted(map(len, served.values()))
        == sorted(len(set(pids)) for pids in served.values())
        == [6, 6, 6, 9]
    )


def test_the_lanes_are_all_set_up_before_any_is_timed_and_are_timed_in_turn(judge_head, requests):
    judge_head({})
    kinds = [(request, arm, pid) for arm, pid, request, *_ in requests()]
    first_check = [request for request, _, _ in kinds].index("check")
    prepared = [pid for request, arm, pid in kinds[:first_check] if (request, arm) == ("prepare", "head")]
    timed = [pid for request, arm, pid in kinds[:first_check] if (request, arm) == ("time", "head")]
    assert len(prepared) == 3
    assert "prepare" not in [
        request
        for request, _, _ in kinds[
            kinds.index(next(each for each in kinds if each[0] == "time")) : first_check
        ]
    ]
    assert timed == sorted(timed, key=timed.index)
    assert set(timed) == set(prepared)


@pytest.mark.parametrize("fault", ["wrong", "crash"])
def test_a_fault_costs_only_its_own_cell(judge_head, requests, fault):
    result = judge_head({"type=q4_0 n=48": fault})
    assert [check["status"] for check in result.json["checks"]] == ["broken", "correct", "correct", "correct"]


@pytest.mark.parametrize(
    ("sensor", "gibibytes", "cores", "lanes"),
    [
        ("NVML", 80, 16, 6),
        ("NVML", 24, 16, 3),
        ("NVML", 80, 4, 2),
        ("NVML", 8, 16, 1),
        ("amdgpu", 192, 64, 2),
        ("NVML", 0, 16, 1),
    ],
)
def test_how_many_fit(monkeypatch, sensor, gibibytes, cores, lanes):
    monkeypatch.setattr(os, "cpu_count", lambda: cores)
    card = SimpleNamespace(name=sensor, read=lambda: SensorReading(total_bytes=gibibytes << 30))
    assert fitting_lanes(card) == lanes


@pytest.mark.parametrize("count", [0, 1, 7, 48, 100])
def test_dealing_keeps_every_cell_and_gives_a_lane_neighbours(count):
    dealt = deal_in_runs(range(count), lanes=6)
    assert sorted(dealt) == list(range(count))
    assert count < 48 or dealt[1:48:6] == list(range(8, 16))


def test_a_screened_cell_that_looks_moved_is_measured_again_in_the_launch_s_other_lanes(
    judge_head, requests, monkeypatch
):
    def mark_all(workspace, book, launcher, candidate, is_the_same):
        for record in launcher.schedules[candidate].record.cells:
            record.untouched = True

    monkeypatch.setattr("kerneldelta.engine.tracing.stage.mark_untouched", mark_all)
    result = judge_head({"type=iq4_nl n=64": 1.1})
    assert result.cells("slower") == {"iq4_nl 64"}
    prepared = [
        (cell[0], pid) for arm, pid, request, *cell in requests() if (arm, request) == ("head", "prepare")
    ]
    for_the_slower = [pid for cell, pid in prepared if "iq4_nl" in cell and "n=64" in cell]
    assert len(for_the_slower) == len(set(for_the_slower)) == 9
    assert set(for_the_slower[:3]) == {pid for _, pid in prepared[:3]}
