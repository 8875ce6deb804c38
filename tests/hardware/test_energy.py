"""Whole runs on the stand-in NVIDIA driver. A probe really waits, so that the card's joules are known."""

import shutil
from pathlib import Path

import pytest
from support.project import PYTHON

pytestmark = pytest.mark.alone
RUNNER = '[[runner]]\nname = "box"\narch = "cuda"\nenv = { CUDA_VISIBLE_DEVICES = "CARD" }\n'
ONE_CELL = ('type = ["q4_0", "iq4_nl"], n = [48, 64]', "n = [64]")
NO_SUCH_CARD = "7"


@pytest.fixture
def run_on(kd, project, nvidia):
    def run(card, head, top=""):
        reasons = head.get("reasons", 0)  # throughout, since a short run has only a few readings
        nvidia(reasons=int(str(reasons), 16))
        shutil.copy(Path(__file__).with_name("drawing_probe.py"), "probe.py")
        project.configure(RUNNER.replace("CARD", card), top, ONE_CELL)
        project.commit({"ns": 100_000, "watts": 300, "reasons": reasons})
        project.commit(head)
        result = kd("run", "--base", "HEAD^", "--head", "HEAD", "--format", "json", "--out", "out")
        assert result.json["verdict"] == "slower"
        assert ("Verdict: slower. Its energy is measured next" in result.err) == (
            not top and card != NO_SUCH_CARD
        )
        return result.json, Path("out/report.md").read_text()

    return run


def test_joules_an_execution_are_what_the_card_drew(run_on):
    data, report = run_on("1", {"ns": 150_000, "watts": 500})
    joules = data["cells"][0]["joules"]
    assert joules["base"] == pytest.approx(0.030, rel=0.1)
    assert joules["head"] == pytest.approx(0.075, rel=0.1)
    assert joules["interval_pct"][0] < joules["more_pct"] < joules["interval_pct"][1]
    assert "**Energy** +1" in report
    assert "mJ an execution" in report
    assert "**Conditions**" not in report  # our own probes are no other user


def test_the_joules_of_a_card_that_did_no_work_are_not_reported(run_on):
    data, report = run_on("0", {"ns": 150_000})
    assert data["cells"][0]["joules"] is None
    assert "not measured (the watched card was idle" in report


def test_with_energy_turned_off_throttling_is_still_reported(run_on):
    _, report = run_on("1", {"ns": 150_000, "reasons": 20}, "energy = false\n")
    assert "not measured (turned off)" in report
    assert "the device was throttled (temperature)" in report


def test_with_no_sensor_energy_is_not_measured(run_on):
    _, report = run_on(NO_SUCH_CARD, {"ns": 150_000})
    assert "not measured (no power sensor)" in report


def test_joules_a_token_are_what_the_card_drew(kd, project, nvidia):
    nvidia()
    shutil.copy(Path(__file__).with_name("drawing_bench.py"), "bench.py")
    suite = f'name = "bench"\nkind = "llama-bench"\ncommand = "{PYTHON} -S bench.py"\n'
    suite += "grid = { prompt = [0], generate = [16] }\n"
    config = f'models = ["model.gguf"]\n[[suite]]\n{suite}{RUNNER.replace("CARD", "1")}'
    project.commit({"ns": 1_000_000, "watts": 300}, {"kerneldelta.toml": config, "model.gguf": ""})
    project.commit({"ns": 1_500_000, "watts": 500})
    result = kd("run", "--base", "HEAD^", "--head", "HEAD", "--format", "json", "--out", "out")
    joules = result.json["cells"][0]["joules"]
    assert joules["base"] == pytest.approx(0.3, rel=0.1)
    assert joules["head"] == pytest.approx(0.75, rel=0.1)
    assert "mJ a token" in Path("out/report.md").read_text()
