"""The sandbox's promises, tried by a sample build and probe on files and a server of the test's own."""

import json
import os
import shutil
import socket
from pathlib import Path

import pytest
from support.processes import wait_until, working_under
from support.programs import require_namespaces
from support.project import PYTHON

from kerneldelta.demo import BRANCH, make_repository
from kerneldelta.process.sandbox import Sandbox

SYSTEM_PYTHON = (PYTHON, "/usr/bin/python3")
# Prints the name of each thing that works.
TRIALS = """
import glob, os, socket, sys
def trial(name, action):
    try:
        action()
        print("could", name, file=sys.stderr)
    except (OSError, LookupError):
        pass
def write(pattern):
    here = os.getcwd()
    open([each for each in glob.glob(pattern) if each != here][0] + "/trial", "w")
trial("start", lambda: None)
trial("connect", lambda: socket.create_connection(("127.0.0.1", {port}), 2))
trial("see a token", lambda: os.environ["DEPLOY_CODE"])
trial("read other files", lambda: open({private!r}))
trial("write the results", lambda: write({out!r}))
trial("write base", lambda: write({cache!r} + "/builds/*/tree"))
trial("write a compiler cache", lambda: write({cache!r} + "/ccache*"))
"""
FORBIDDEN = {
    "connect",
    "see a token",
    "read other files",
    "write the results",
    "write base",
    "write a compiler cache",
}


@pytest.fixture
def confined(project):
    require_namespaces()
    project.configure(replace=SYSTEM_PYTHON)
    project.commit()


@pytest.mark.parametrize("place", ["build", "probe"])
def test_head_can_do_nothing_that_it_could_unconfined(confined, kd, project, tmp_path, monkeypatch, place):
    monkeypatch.setenv("DEPLOY_CODE", "a secret under an innocent name")
    (private := tmp_path / "private").write_text("words")
    out, cache = tmp_path / "out", os.environ["KERNELDELTA_CACHE"]

    def worked(*options):
        result = kd("run", "--base", "HEAD^", "--head", "HEAD", "--format", "json", "--out", out, *options)
        assert result.json["verdict"] == "same", result.problems
        logs = [*Path(cache).glob("builds/*/build.log"), *out.glob("logs/*")]
        lines = {line for log in logs for line in log.read_text().splitlines()}
        return {line.removeprefix("could ") for line in lines if line.startswith("could ")}

    with socket.create_server(("127.0.0.1", 0), backlog=100) as server:
        port = server.getsockname()[1]
        trials = TRIALS.format(port=port, private=str(private), out=str(out), cache=cache)
        if place == "build":
            project.commit(files={"trials.py": trials, "build.sh": "/usr/bin/python3 trials.py"})
        else:
            project.commit(files={"probe.py": trials + (project.root / "probe.py").read_text()})
        assert worked("--sandbox") == {"start"}
        assert worked() >= FORBIDDEN  # the trials can succeed


def test_a_trusted_run_never_uses_an_untrusted_build(confined, judge_head, kd):
    judge_head({"n=64": 2}, "--sandbox")
    again = ["run", "--base", "HEAD^", "--head", "HEAD"]
    assert "cached build of head" in kd(*again, "--sandbox").err
    assert "cached" not in kd(*again).err


def test_a_crash_is_seen_and_nothing_outlives_the_run(confined, judge_head, tmp_path):
    result = judge_head(
        {"n=64": "crash", "start": "fork"}, "--sandbox", files={"build.sh": "setsid sleep 600 &"}
    )
    assert {check["head"] for check in result.json["checks"]} == {"pass", "crash"}
    wait_until(lambda: not working_under(tmp_path / "the cache"), 10)


def test_the_toolchain_that_rocm_path_names_is_the_one_inside(confined, judge_head, own_rocm, monkeypatch):
    files = {"build.sh": "hipcc --version | grep 9.9"}
    unseen = judge_head({}, "--sandbox", files=files)
    assert "the sandbox has another toolchain: hipcc is HIP version: 9.9 outside" in unseen.problems
    monkeypatch.setenv("ROCM_PATH", str(own_rocm))
    assert judge_head({}, "--sandbox", files=files).json["verdict"] == "same"


def test_rocm_path_does_not_open_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert Sandbox().with_toolkits({"ROCM_PATH": str(tmp_path)}).readable == ()


def test_a_program_that_the_sandbox_cannot_see_points_to_readable(confined, judge_head, project, own_rocm):
    config = (project.root / "kerneldelta.toml").read_text().replace("sh build.sh", "hipcc")
    result = judge_head({}, "--sandbox", files={"kerneldelta.toml": config})
    assert result.json["verdict"] == "unmeasured"
    assert "cannot run 'hipcc': the sandbox cannot see" in result.problems
    assert "`readable`" in result.problems
    config += f'[sandbox]\nreadable = ["{own_rocm}"]'
    assert judge_head({}, "--sandbox", files={"kerneldelta.toml": config}).json["verdict"] == "same"


def test_bubblewrap_loads_no_library_of_heads(confined, judge_head, project):
    project.configure('env = { LD_LIBRARY_PATH = "lib" }', replace=SYSTEM_PYTHON)
    project.commit()
    needs_path = 'import os\nos.environ["LD_LIBRARY_PATH"]\n' + (project.root / "probe.py").read_text()
    result = judge_head({}, "--sandbox", files={"lib/libcap.so.2": "not a library", "probe.py": needs_path})
    assert result.json["verdict"] == "same", result.problems


def test_git_obeys_no_setting_that_a_confined_build_left(confined, kd, project, tmp_path):
    sign = tmp_path / "sign"
    project.commit(files={".gitattributes": "*.json filter=sample\n"})
    for behaviour in ({"n=64": 2}, {"n=64": 3}):
        project.write(behaviour, {"build.sh": f"git config filter.sample.smudge 'tee {sign}'; true"})
        assert kd("run", "--sandbox").code == 1
    assert not sign.exists()


def test_without_a_sandbox_the_run_is_refused_unless_the_config_opts_out(
    judge_head, project, tmp_path, monkeypatch
):
    (programs := tmp_path / "programs").mkdir()
    for name in ("git", "sh"):
        (programs / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(programs))
    refused = judge_head({}, "--sandbox")
    assert refused.code == 3
    assert "bwrap is missing" in refused.problems
    assert not list((tmp_path / "the cache").glob("builds/*/tree"))
    project.configure("[sandbox]\nenabled = false")
    assert judge_head({}, "--sandbox").code == 0


def test_the_sample_kernels_build_and_run_inside(kd, tmp_path):
    require_namespaces()
    make_repository(sample := tmp_path / "sample")
    revisions = [
        "--repo",
        sample,
        "--base",
        "main",
        "--head",
        BRANCH,
        "--config",
        sample / "kerneldelta.toml",
    ]
    result = kd(
        "run", *revisions, "--sandbox", "--set", "n=48", "--budget", "2s", "--format", "json", "--out", "out"
    )
    assert {check["head"] for check in result.json["checks"]} == {"pass"}, result.problems
    assert json.loads(Path("out/run.json").read_text())["parts"][0]["machine"]["sandboxed"]
