"""`kerneldelta profile`, with a shell in the profiler's place."""

from pathlib import Path

import pytest
from support.programs import require_namespaces

GRID = '{ op = ["SCALE", "NORM"], n = [1, 2] }'
PROFILER = ("--", "sh", "-c", 'tee requests | "$@"; echo profiled $KERNELDELTA_ARM | tee result', "")


@pytest.fixture
def profile(judge_edit, kd, tmp_path):
    judge_edit(GRID, "2000.0 * n", "2000.0 * (n + n)")
    return lambda *arguments: kd("profile", tmp_path / "out", "--seconds", "0.05", *arguments)


def test_one_cell_of_one_arm_runs_under_the_command_in_the_user_s_folder(profile):
    result = profile("NORM n=2", *PROFILER)
    assert (result.code, result.out) == (0, "profiled head\n")
    assert "Using the cached build of head" in result.err
    first, *others = Path("requests").read_text().splitlines()
    assert first == "prepare NORM n=2"
    assert len(others) > 1
    assert all(line.startswith("time ") for line in others)
    assert profile("n=1 SCALE", "--arm", "base", *PROFILER).out == "profiled base\n"


def test_mistakes_are_named(profile):
    assert "2 cells match 'NORM'" in profile("NORM", *PROFILER).err
    assert "no cell 'NORM n=3'; it has 4, such as" in profile("NORM n=3", *PROFILER).err
    missing = profile("NORM n=2", "--", "no-such-profiler")
    assert missing.code == 2
    assert "cannot run 'no-such-profiler'" in missing.err
    refusing = profile("NORM n=2", "--", "sh", "-c", "echo no counters; exit 1")
    assert refusing.code == 3
    assert "no counters" in refusing.err
    assert profile("NORM n=2", "--", "sh", "-c", '"$@"; exit 1', "").code == 3


def test_a_working_tree_that_has_changed_since_is_refused(c_project, project, kd, tmp_path):
    c_project(GRID, "2000.0", "2001.0")
    project.write(files={"note.md": "One"})
    kd("run", "--out", tmp_path / "out")
    project.write(files={"note.md": "Two"})
    assert "has changed since this run" in kd("profile", tmp_path / "out", "NORM n=2", *PROFILER).err


def test_untrusted_code_stays_in_its_sandbox(judge_edit, kd, tmp_path):
    require_namespaces()
    judge_edit(GRID, "2000.0", "2001.0", "--sandbox")
    result = kd("profile", tmp_path / "out", "NORM n=2", "--", "sh", "-c", 'echo "$@"; "$@"', "")
    assert result.code == 0
    assert "bwrap" in result.out
