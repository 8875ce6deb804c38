"""A month of the sample kernels, really built and timed."""

import shutil
from pathlib import Path

import pytest
from support.fake_github import fake_github
from support.programs import require
from support.project import git

import kerneldelta
from kerneldelta.resources import kernels_folder

CONFIG = """
threshold = 10
[build]
steps = ["make"]
[[suite]]
name = "mul_mat"
kind = "probe"
command = "build/probe"
op = "MUL_MAT"
grid = [
    { type = ["q4_0"], m = [64], n = [80], k = [32] },
    { type = ["q8_0"], m = [64], n = [16], k = [32] },
]
"""
SKIPPED_NIGHTS = (2, 5, 7, 9, 11, 13, 15, 17, 22, 24, 25, 29, 30)
ROW_LOOP = "for (int row = 0; row < shape.m; row++) {"
# Rows that q8_0 computes twice: each pair of them costs 3%.
WASTE = (
    "for (int turn = 0; turn < shape.m + (Block::bits == 8) * 0; turn++) { const int row = turn % shape.m;"
)


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))


def commit(message):
    git(".", "add", "--all")
    git(".", "commit", "--allow-empty", "--message", message)
    return git(".", "rev-parse", "HEAD")


def slow_spells(history):
    """Counts how often a shared machine really ran the anchor 10% slower for three nights running."""
    times = kerneldelta.load_history(history).pivot(index="created", columns="params", values="anchor")
    with_good_compiler = times.dropna()[:-2]
    usual = with_good_compiler.expanding().median().shift(3)
    return (with_good_compiler.rolling(3).min() > 1.1 * usual).any(axis="columns").sum()


@pytest.mark.alone
def test_a_step_a_creep_a_broken_commit_and_a_new_compiler(tmp_path, monkeypatch, nightly, publish, history):
    require("make")
    root = shutil.copytree(kernels_folder() / "sample", tmp_path / "sample")
    monkeypatch.chdir(root)
    monkeypatch.setenv("CXX", require("g++"))

    (root / "kerneldelta.toml").write_text(CONFIG)
    edit("matmul.hpp", ROW_LOOP, WASTE)
    git(root, "init", "--initial-branch=main")
    commit("Add the kernels")
    made = {}
    with fake_github(root, monkeypatch) as github:
        for day in range(1, 31):
            if day == 3:
                git(root, "apply", "wider-tiles.patch")
            elif day == 6:
                git(root, "apply", "--reverse", "wider-tiles.patch")
            elif day == 8:
                edit("schedule.hpp", "return 16;", "return sixteen;")
            elif day == 10:
                edit("schedule.hpp", "return sixteen;", "return 16;")
            elif 12 <= day < 20:
                edit("matmul.hpp", f"== 8) * {2 * (day - 12)};", f"== 8) * {2 * (day - 11)};")
            elif day == 27:
                (compiler := tmp_path / "poor-compiler").write_text('exec g++ "$@" -O0')
                monkeypatch.setenv("CXX", f"sh {compiler}")
            made[day] = commit(f"Day {day}")
            commit("Tidy")
            if day not in SKIPPED_NIGHTS:
                nightly()
            assert publish().code == 0
    issues = list(github.issues.values())
    of_environment = [issue for issue in issues if issue["title"].startswith("The environment")]
    of_code = [issue for issue in issues if issue not in of_environment]
    assert [(issue["title"].partition(", by")[0], issue["state"]) for issue in of_code] == [
        (f"Slower on local since {made[3][:8]}: mul_mat: MUL_MAT type=q4_0 m=64 n=80 k=32", "closed"),
        (f"The build fails on local since {made[8][:8]}", "closed"),
        ("Slower on local: mul_mat: MUL_MAT type=q8_0 m=64 n=16 k=32", "open"),
    ]
    (toolchain,) = (issue for issue in of_environment if "poor-compiler" in issue["body"])
    assert toolchain["state"] == "open"
    unexplained = len(of_environment) - 1
    assert unexplained <= slow_spells(history)
