"""A runner with several cards, for a split model."""

import fcntl
import os
from pathlib import Path

import pytest
from support.project import SCRIPTED_LLAMA_BENCH

from kerneldelta.hardware import device_lock
from kerneldelta.progress import Progress

BENCH = f"""
kind = "llama-bench"
command = "{SCRIPTED_LLAMA_BENCH}"
"""
CONFIG = f"""
models = ["model.gguf"]

[[suite]]
name = "whole"
{BENCH}
grid = {{ prompt = [64] }}

[[suite]]
name = "split"
{BENCH}
min_devices = 2
grid = {{ prompt = [64], sm = "layer" }}

[[runner]]
name = "box"
arch = "cuda"
"""


@pytest.fixture
def run_on(kd, tmp_path, monkeypatch):
    Path("model.gguf").touch()
    monkeypatch.setenv("OPTION_LOG", str(tmp_path / "options"))

    def run(runner, *options):
        Path("kerneldelta.toml").write_text(CONFIG + runner)
        return kd("run", "--base-dir", ".", "--head-dir", ".", "--format", "json", *options)

    return run


def placements():
    return {line.partition(" -m ")[0] for line in Path("options").read_text().splitlines()}


def test_only_a_split_model_gets_all_the_cards(run_on):
    assert run_on("devices = [1, 3]").json["verdict"] == "same"
    assert placements() == {"-dev CUDA1", "-dev CUDA1/CUDA3"}
    assert {path.name for path in Path("locks").iterdir()} == {"device-1.lock", "device-3.lock"}


def test_a_llama_bench_without_dev_gives_the_other_cards_no_share(run_on):
    run_on("devices = [1, 3]\nenv = { WITHOUT_DEV = 1 }", "--suite", "split")
    assert placements() == {"-ts 0/1/0/1 -mg 1"}


def test_one_card_leaves_the_split_suites_out_and_earns_no_pass_by_them(run_on):
    report = run_on("").json
    assert (report["verdict"], [suite["suite"] for suite in report["suites"]]) == ("same", ["whole"])
    assert run_on("", "--suite", "split").code in (2, 3)


@pytest.mark.parametrize(
    ("runner", "cause"),
    [
        ("devices = [1, 1]", "named twice"),
        ('devices = ["0,1"]', "is not a card"),
        ("device = 2\ndevices = [0, 1]", "not among its devices"),
    ],
)
def test_a_bad_list_of_cards_is_refused(run_on, runner, cause):
    result = run_on(runner)
    assert result.code == 2
    assert cause in result.err


def test_every_card_is_locked_at_once():
    with device_lock.hold(["CUDA1", "CUDA0"], {}, Progress()):
        for card in (0, 1):
            path = Path(os.environ["KERNELDELTA_LOCKS"]) / f"device-{card}.lock"
            with path.open() as lock, pytest.raises(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
