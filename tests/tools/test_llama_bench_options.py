"""How llama-bench is started, and which of its samples count."""

from pathlib import Path

import pytest
from support.project import SCRIPTED_LLAMA_BENCH

CONFIG = f"""
models = ["model.gguf"]
[[suite]]
name = "bench"
kind = "llama-bench"
command = "{SCRIPTED_LLAMA_BENCH}"
grid = {{ prompt = [64], generate = [8] }}
[[runner]]
name = "box"
"""


@pytest.fixture
def run_bench(kd, tmp_path, monkeypatch):
    Path("model.gguf").touch()
    monkeypatch.setenv("OPTION_LOG", str(tmp_path / "options"))

    def run(runner, *options, config=CONFIG):
        Path("kerneldelta.toml").write_text(config + runner)
        return kd("run", "--base-dir", ".", "--head-dir", ".", "--format", "json", *options).json

    return run


def test_a_slow_first_repetition_is_no_regression(run_bench):
    report = run_bench("", "--head-env", "SLOW_FIRST=1.25")
    assert report["verdict"] == "same"
    assert [each["faster_pct"] for each in report["cells"]] == [0, 0]


@pytest.mark.parametrize(
    ("runner", "expected"),
    [
        ('arch = "cuda"', "-dev CUDA0 "),
        ('arch = "vulkan"\ndevice = 1', "-dev Vulkan1 "),
        ('arch = "cpu"', "-dev none "),
        ('arch = "cuda"\ndevice = "CUDA1"\nenv = { WITHOUT_DEV = 1 }', "-sm none -mg 1 "),
    ],
)
def test_the_model_is_kept_to_the_card_that_is_locked(run_bench, runner, expected):
    assert run_bench(runner)["verdict"] == "same"
    assert {line[: len(expected)] for line in Path("options").read_text().splitlines()} == {expected}


def test_a_suite_that_places_the_model_itself_is_left_to(run_bench):
    run_bench('arch = "cuda"', config=CONFIG.replace("generate = [8]", 'generate = [8], sm = "row"'))
    assert "-sm row" in Path("options").read_text()
    assert "-dev" not in Path("options").read_text()


@pytest.mark.parametrize(
    ("table", "header"),
    [
        ('rows = "model", columns = "ub"', "| pp64, % faster | ub=16 | ub=512 |\n|---|--:|--:|\n| model"),
        ('rows = "ub", columns = "test"', "% faster | test=pp64 | test=tg8 |\n|---|--:|--:|\n| ub=16"),
    ],
)
def test_the_suite_obeys_table(run_bench, table, header):
    config = CONFIG.replace("generate = [8] }", f"generate = [8], ub = [16, 512] }}\ntable = {{ {table} }}")
    run_bench("", "--out", "out", config=config)
    assert header in Path("out/report.md").read_text().partition("<details")[0]
