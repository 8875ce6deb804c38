"""What a run says of its cost before and while it works, and the keys that bound it."""

import time

import pytest

from kerneldelta import progress
from kerneldelta.config.load import parse
from kerneldelta.engine.plan import make_jobs
from kerneldelta.engine.request import Request

pytestmark = pytest.mark.usefixtures("no_probe_processes")


def dry_run(kd, *options):
    result = kd("run", "--dry-run", "--format", "json", *options)
    assert result.code == 0, result.err
    return result.json


@pytest.mark.parametrize("options", [(), ("--set", "n=1..100"), ("--set", "n=1,1,2,3,4", "--shard", "2/3")])
def test_a_dry_run_counts_the_cells_that_the_run_then_measures(kd, project, tmp_path, options):
    (suite,) = dry_run(kd, *options)["suites"]
    assert not (tmp_path / "the cache").exists()
    result = kd("run", "--format", "json", *options)
    assert suite == {"suite": "mul_mat", "cells": result.json["completeness"]["decided"]}
    assert result.err.startswith(f"Plan for local: 1 suite, {suite['cells']} cells; about")


def test_a_dry_run_leaves_an_earlier_result_where_it_is(kd, project, tmp_path):
    kd("run", "--out", tmp_path / "out")
    assert "- mul_mat: 4 cells" in kd("run", "--dry-run", "--out", tmp_path / "out").out
    assert (tmp_path / "out/run.json").exists()


def test_the_preset_needs_no_checkout_and_a_cpu_gets_its_smaller_grids(kd):
    gpu, cpu = (dry_run(kd, "--config", "llama.cpp", "--runner", name) for name in ("gfx1151", "cpu"))
    on_gpu, on_cpu = ({each["suite"]: each["cells"] for each in plan["suites"]} for plan in (gpu, cpu))
    assert (on_gpu["mul_mat"], on_gpu["prefill"], on_gpu["ops"]) == (120, None, None)
    assert on_cpu["moe"] == 12 < on_gpu["moe"]
    named = dry_run(kd, "--config", "llama.cpp", "--runner", "cpu", "--suite", "moe")
    assert named["suites"][0]["cells"] == on_gpu["moe"]


def test_a_grid_of_your_own_is_not_replaced_by_the_preset_s_cpu_grid():
    config = b'extends = "llama.cpp"\n[[suite]]\nname = "mul_mat"\ngrid = { n = [5] }'
    (job,) = make_jobs(parse(config, "config"), Request(runners=["cpu"]))
    assert job.suites[0].grid[0]["n"] == ("5",)


def test_the_time_is_that_of_the_last_like_run(kd, project):
    project.configure(replace=("[48, 64]", "[1, 2, 3, 4, 5, 6, 7, 8]"))
    assert dry_run(kd)["as_last_time"] is False
    seconds = kd("run", "--format", "json").json["runners"][0]["seconds"]
    assert (dry_run(kd)["as_last_time"], dry_run(kd)["seconds"]) == (True, round(seconds, 1))
    assert dry_run(kd, "--set", "n=9")["as_last_time"] is False


def test_the_config_s_budget_binds_a_run_unless_the_option_replaces_it(kd, project):
    project.configure(before='budget = "0.000001s"\n')
    assert dry_run(kd)["seconds"] == 0
    cut_short = kd("run", "--format", "json")
    assert cut_short.json["verdict"] == "unmeasured"
    assert "ran out" in cut_short.problems
    assert kd("run", "--format", "json", "--budget", "10m").json["verdict"] == "same"


def test_a_long_task_gives_signs_of_life(capsys, monkeypatch):
    monkeypatch.setattr(progress, "LONGEST_SILENCE", 0.01)
    said = ""
    with progress.Lines().task("Building head; log: build.log") as advance:
        advance(1, 4)
        for _ in range(1000):
            if "25% done" in (said := said + capsys.readouterr().err):
                break
            time.sleep(0.01)
    assert "Building head: 0 s so far, about 25% done" in said
