import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import zstandard
from support import records
from support.project import git
from support.years import write_history

import kerneldelta
from kerneldelta.history import store
from kerneldelta.history.branch import Branch
from kerneldelta.history.timeline import read_history
from kerneldelta.judge.verdict import judge

KILLED_WHILE_WRITING = """
import os, pathlib, signal, sys
from support.years import write_history
pathlib.Path.replace = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
write_history(pathlib.Path(sys.argv[1]), runners=["killed"], nights=1, cells=4)
"""


def nights(folder):
    history = read_history(folder)
    assert history.damaged == []
    return {name: len(timeline.nights) for name, timeline in history.timelines.items()}


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda packed: packed[:-20], "damaged or cut off"),
        (lambda _: b"", "damaged or cut off"),
        (lambda _: zstandard.compress(b'{"format": 1, "runner": 7}'), "damaged at created"),
        (lambda _: zstandard.compress(b'{"format": 2}'), "upgrade kerneldelta"),
        (lambda _: zstandard.compress(b"[" * 100_000), "not JSON"),
    ],
)
def test_a_damaged_file_is_named_and_the_rest_opens(history, kd, damage, cause):
    write_history(history, nights=5, cells=4)
    file = store.files(history, "nights")[2]
    file.write_bytes(damage(file.read_bytes()))
    with pytest.warns(UserWarning, match=f"{file.name}.*{cause}"):
        assert len(kerneldelta.load_history(history)) == 16
    built = kd("site", "--history", history)
    assert built.code == 0
    assert file.name in built.err


def test_a_writer_that_is_killed_leaves_nothing_half_written(history, monkeypatch, request):
    write_history(history, nights=2, cells=4)
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath / "tests"))
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, history], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert nights(history) == {"gfx1151": 2}


def test_writers_that_push_at_once_lose_nothing(tmp_path, remote):
    branch, names = Branch(str(remote), "data"), ["a", "b", "c", "d"]
    for name in names:
        write_history(tmp_path / name, runners=[name], nights=2, cells=4)
    with ThreadPoolExecutor(len(names)) as pool:
        assert list(pool.map(branch.push, (tmp_path / name for name in names))) == [2] * len(names)
    branch.pull(tmp_path / "all")
    assert nights(tmp_path / "all") == dict.fromkeys(names, 2)
    assert branch.push(tmp_path / "all") == 0
    assert set(git(remote, "log", "--format=", "--name-status", "data").split()[::2]) == {"A"}


def test_a_stored_run_is_judged_as_it_was_before_thinning(nightly, project, history, tmp_path, kd):
    nightly()
    project.commit({"n=64": 1.25})
    nightly("--out", tmp_path / "out")
    whole = kd("report", tmp_path / "out", "--format", "json")
    first_run = store.read_night(store.files(history, "nights")[1]).runs[0]
    thin = kd("report", history / first_run, "--format", "json")
    assert thin.cells("slower") == whole.cells("slower") == {"q4_0 64", "iq4_nl 64"}
    for after, before in zip(thin.json["cells"], whole.json["cells"], strict=True):
        assert after["interval_pct"] == pytest.approx(before["interval_pct"], abs=0.02)


def test_only_sound_files_are_taken_from_an_artifact(tmp_path, history, calendar):
    store.add_run(tmp_path / "in", records.run(records.part(records.grid())), calendar.now())
    (bad := tmp_path / "in/nights/2026-01/01Z-x.json.zst").parent.mkdir(parents=True)
    bad.write_text("text")
    (refusal,) = store.absorb(tmp_path / "in", history)
    assert bad.name in refusal
    assert [judge(store.read_run(file)).verdict for file in history.rglob("*.zst")] == ["same"]


def test_a_damaged_file_is_not_pushed_and_a_pull_mends_it(history, remote):
    write_history(history, nights=2, cells=4)
    branch, file = Branch(str(remote), "data"), store.files(history, "nights")[0]
    sound = file.read_bytes()
    file.write_bytes(sound[:-20])
    assert branch.push(history) == 1
    file.write_bytes(sound)
    assert branch.push(history) == 1
    file.write_bytes(sound[:-20])
    branch.pull(history)
    assert nights(history) == {"gfx1151": 2}
