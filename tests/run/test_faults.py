"""Each fault ends with a clear message, no false pass, no stray process, and a next run that works."""

import errno
import os
import signal
from pathlib import Path

import pytest
from support.processes import start, wait_until, working_under
from support.project import git

pytestmark = pytest.mark.slow

JSON = ("--format", "json")


@pytest.fixture
def builds(tmp_path):
    return tmp_path / "the cache/builds"


@pytest.fixture
def measuring(project, tmp_path, monkeypatch):
    """A run that has finished some cells and now hangs in another."""
    monkeypatch.setenv("REQUEST_LOG", str(log := tmp_path / "requests"))
    project.configure(replace=("timeout = 5", "timeout = 100"))
    project.write({"type=iq4_nl n=64": "hang"})
    process = start("run", "--out", tmp_path / "out", *JSON)
    wait_until(lambda: log.exists() and log.read_text().count("type=iq4_nl n=64") >= 2)
    yield process
    process.kill()
    process.communicate()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_is_kept_and_is_no_pass(kd, measuring, tmp_path, builds, how):
    measuring.send_signal(how)
    _, errors = measuring.communicate(timeout=60)
    assert measuring.returncode == 3
    assert "Traceback" not in errors
    assert working_under(builds) == []
    stored = kd("report", tmp_path / "out", *JSON)
    assert stored.code == 3
    assert max(cell["launches"] for cell in stored.json["cells"]) == 1
    assert "interrupted" in stored.problems


def test_sigkill_while_measuring(kd, project, measuring, tmp_path, builds):
    measuring.kill()
    wait_until(lambda: not working_under(builds))
    assert kd("report", tmp_path / "out").code == 3
    project.write({})
    assert kd("run").code == 0


def test_sigkill_while_building(kd, project, tmp_path, builds):
    script = (
        f"touch half-built '{tmp_path}/started'; test -e '{tmp_path}/go' || sleep 600; mv half-built whole"
    )
    project.commit(files={"build.sh": f"test ! -e half-built || exit 1; {script}"})
    with start("run") as process:
        wait_until((tmp_path / "started").exists)
        process.kill()
    wait_until(lambda: not working_under(builds))
    (tmp_path / "go").touch()
    assert kd("run", *JSON).json["runners"][0]["builds"]["base"]["status"] == "built"


def test_a_kill_while_writing_leaves_the_whole_earlier_file(kd, project, tmp_path, monkeypatch):
    kd("run", "--out", out := tmp_path / "out")
    before = (out / "run.json").read_bytes()
    killer = "import os, pathlib\npathlib.Path.replace = lambda *_: os.kill(os.getpid(), 9)\n"
    (tmp_path / "sitecustomize.py").write_text(killer)
    with start(
        "report", out, "--threshold", 9, "--out", out, env=os.environ | {"PYTHONPATH": str(tmp_path)}
    ) as process:
        assert process.wait() == -signal.SIGKILL
    assert (out / "run.json").read_bytes() == before
    assert kd("report", out).code == 0


def test_a_disk_that_fills_during_the_build_blames_nobody(judge_head):
    result = judge_head({}, files={"build.sh": "cp build.sh /dev/full"})
    assert result.code == 3
    assert "No space left on device" in result.problems


def test_a_disk_that_is_full_when_the_record_is_written(kd, project, monkeypatch):
    def full(path, _):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", full)
        result = kd("run")
    assert result.code == 3
    assert result.out == ""
    assert "No space left on device" in result.err
    assert kd("run").code == 0


def test_two_runs_at_once_never_measure_together(project, tmp_path):
    log = tmp_path / "requests"
    project.commit({"n=48": "dawdle"})
    runs = []
    for width in (48, 49):
        project.commit(files={"width": str(width)})
        revision = project.git("rev-parse", "HEAD")
        options = ("--base", revision, "--head", revision, "--set", f"n={width}")
        runs.append(start("run", *options, env=os.environ | {"REQUEST_LOG": str(log)}))
    assert [(each.communicate(), each.returncode)[1] for each in runs] == [0, 0]
    widths = [line.split()[-1] for line in log.read_text().splitlines() if "prepare" in line]
    assert widths in (sorted(widths), sorted(widths, reverse=True))


def test_two_runs_at_once_share_one_build(project, tmp_path):
    project.commit(files={"build.sh": f"sleep 1; echo once >> '{tmp_path}/built'"})
    runs = [start("run"), start("run")]
    assert [(each.communicate(), each.returncode)[1] for each in runs] == [0, 0]
    assert (tmp_path / "built").read_text() == "once\n"


@pytest.mark.parametrize("damaged", ["*/tree/probe.py", "*/seal.json"])
def test_a_damaged_cache_is_built_again(kd, project, builds, damaged):
    kd("run")
    next(builds.glob(damaged)).write_text("garbage")
    result = kd("run", *JSON)
    assert result.code == 0
    assert result.json["runners"][0]["builds"]["base"]["status"] == "built"


def test_a_shallow_clone_works_or_says_what_it_lacks(kd, project, tmp_path):
    project.commit({})
    git(tmp_path, "clone", "--depth=1", project.root.as_uri(), "shallow")
    assert kd("run", "--repo", tmp_path / "shallow").code == 0
    assert "git fetch --unshallow" in kd("run", "--repo", tmp_path / "shallow", "--base", "HEAD^").err


def test_a_missing_compiler_blames_nobody(kd, project):
    project.configure(replace=("sh build.sh", "no-such-compiler tile.cpp"))
    result = kd("run", *JSON)
    assert result.code == 3
    assert "cannot run 'no-such-compiler'" in result.problems


def test_a_probe_that_floods_its_output(judge_head, tmp_path):
    assert judge_head({"MUL_MAT": "flood"}, "--out", tmp_path / "out").json["verdict"] == "same"
    assert 2**20 < (tmp_path / "out/logs/mul_mat-head.log").stat().st_size < 10 * 2**20


def test_a_probe_that_forks_leaves_nothing_behind(project, builds):
    project.write({"start": "fork"})
    process = start("run")
    process.communicate(timeout=120)
    assert process.returncode == 0
    assert working_under(builds) == []


def test_a_grid_of_a_billion_cells_is_refused_before_any_build(kd, project, builds):
    project.configure(replace=("n = [48, 64]", 'n = ["1..1000"], m = ["1..1000"], k = ["1..500"]'))
    result = kd("run")
    assert result.code == 2
    assert "1,000,000,000 cells" in result.err
    assert not (builds.exists())
