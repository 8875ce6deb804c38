"""What a tuning builds and measures, with real processes."""

from collections import Counter

import pytest

from kerneldelta.tune import heats
from kerneldelta.tune.journal import Journal


@pytest.fixture
def prepared(tmp_path, monkeypatch):
    """Counts how often each cell was set up, on base and on all candidates."""
    monkeypatch.setenv("REQUEST_LOG", str(log := tmp_path / "requests"))

    def count():
        lines = [line.split(maxsplit=3) for line in log.read_text().splitlines()]
        return Counter((arm, cell[0]) for arm, _, request, *cell in lines if request == "prepare")

    return count


def test_candidates_share_base_s_launches_and_a_clear_loser_leaves_early(tune, prepared):
    result = tune({16: {"": 1.5}, 32: {"": 2}, 64: {"": 1.03}}, "--set", "type=q4_0")
    assert set(result.verdicts.values()) == {"slower"}
    counts = prepared()
    assert min(count for (arm, _), count in counts.items() if arm == "base") == 9
    assert {count for (arm, _), count in counts.items() if arm == "head"} == {3 + 3 + 9}


def test_the_cost_comes_first_and_an_absurd_one_is_refused(kd, project):
    result = kd("tune", "--vary", "A=1..4", "--vary-env", "B=x,y", "--dry-run")
    assert "8 candidates in 4 builds" in result.out
    result = kd("tune", "--vary", "A=1..100000", "--vary", "B=1..100000")
    assert result.code == 2
    assert "(100,000 × 100,000) are over the limit of 200" in result.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "nothing to tune"),
        (["--vary", "TILE"], "should look like"),
        (["--vary", "TILE=1,,2"], "1 to 200 characters"),
        (["--vary", "TILE=1,2", "--head-env", "TILE=3"], "set by two options"),
        (["--vary", "ROW=1,2"], "no changed file has @ROW@; did you mean 'ROWS'?"),
    ],
)
def test_a_mistake_is_named(kd, project, options, message):
    project.write(files={"kernel.c": "int rows = @ROWS@;"})
    result = kd("tune", *options)
    assert result.code == 2
    assert message in result.err


def test_settings_share_one_build_and_revisions_are_candidates(kd, project, no_probe_processes):
    result = kd("tune", "--vary-env", "TIME_FACTOR=1.2,0.8", "--format", "json")
    assert result.json["rule"] == [{"where": {}, "values": {"TIME_FACTOR": "0.8"}}]
    assert result.err.count("Building") == 1
    slow, fast = project.commit({"": 1.1}), project.commit({"": 0.9})
    result = kd("tune", "--base", project.first, "--head", slow, "--head", fast, "--format", "json")
    assert result.json["rule"] == [{"where": {}, "values": {"head": fast}}]
    assert kd(*result.json["reproduce"][1:], "--format", "json").json["rule"] == result.json["rule"]


def test_it_goes_on_after_an_interruption(kd, project, prepared, monkeypatch):
    note, noted = Journal.note, []

    def interrupting(journal, *entry):
        note(journal, *entry)
        noted.append(entry)
        if len(noted) == 28:  # two launches of 4 cells and 3 self-checks, on two candidates
            raise KeyboardInterrupt

    monkeypatch.setattr(Journal, "note", interrupting)
    command = ("tune", "--vary", "TIME_FACTOR=1,1.001", "--out", "inside the tree")
    first = kd(*command)
    assert (first.code, "interrupted" in first.out) == (3, True)
    second = kd(*command)
    assert (second.code, "Going on with 28 launches" in second.err) == (0, True)
    assert max(count for (arm, _), count in prepared().items() if arm == "head") <= 2 * 4
    assert "Going on" not in kd(*command).err


def test_a_budget_that_is_too_short_proves_nothing(tune):
    result = tune({32: {"": 0.5, "type=q4_0": "dawdle"}}, "--budget", "0.3s")
    assert result.rule == []
    assert "The budget ran out" in result.report


def test_candidates_that_do_not_fit_at_once_go_in_heats(tune, monkeypatch, no_probe_processes):
    monkeypatch.setattr(heats, "fitting_arms", lambda sensor: 3)
    result = tune({1: {"": 0.95}, 2: {"": 1.1}, 3: {"": 1.2}, 4: {"": 0.9}, 5: {"": 0.8}})
    assert (result.rule, result.err.count("launch 1,")) == ([({}, "5")], 3 + 1)


def test_a_device_that_turns_out_too_small_blames_no_candidate(kd, project, tmp_path):
    crowded = f"""
import fcntl, sys, time
for place in range(3):
    try:
        fcntl.flock(slot := open("{tmp_path}/slot" + str(place), "w"), fcntl.LOCK_EX | fcntl.LOCK_NB)
        break
    except OSError:
        pass
else:
    sys.exit("hipErrorOutOfMemory: out of memory")
"""
    project.commit(files={"probe.py": crowded + (project.root / "probe.py").read_text()})
    result = kd("tune", "--vary-env", "TIME_FACTOR=1,0.8,1.1", "--format", "json")
    assert [each["verdict"] for each in result.json["candidates"]] == ["same", "faster", "slower"]
    assert "Memory is short" in result.err
