import json
import subprocess
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.act import ACTION
from support.programs import ROOT, require

from kerneldelta.config.load import load, parse
from kerneldelta.engine.plan import make_jobs
from kerneldelta.engine.request import Request
from kerneldelta.errors import InputError

WORKFLOW = Path(".github/workflows/kerneldelta.yml")


@pytest.mark.parametrize(("file", "kind"), [("ggml/include/ggml.h", "ggml"), ("src/a.hip", "probe")])
def test_the_config_suits_the_project(kd, file, kind):
    Path(file).parent.mkdir(parents=True)
    Path(file).touch()
    assert kd("init", "--arch", "gfx1151", "--arch", "gfx906").code == 0
    jobs = {job.runner.name: job for job in make_jobs(load(), Request())}
    assert set(jobs) == {"gfx1151", "gfx906"}
    assert jobs["gfx906"].suites[0].kind == kind


def test_nothing_is_overwritten_unasked(kd):
    assert "Run this again with --force --action" in kd("init").out
    for path in (WORKFLOW, Path("kerneldelta.toml")):
        path.write_text("mine")
    assert f"Kept {WORKFLOW}" in kd("init", "--action", ACTION).out
    assert WORKFLOW.read_text() == "mine"
    kd("init", "--action", ACTION, "--force")
    assert f"uses: {ACTION}\n" in WORKFLOW.read_text()
    assert Path("kerneldelta.toml").read_text() == "mine"


def test_the_nightly_workflows_can_be_left_out(kd):
    kd("init", "--no-nightly")
    written = {path.stem for path in WORKFLOW.parent.iterdir()}
    assert written == {"kerneldelta", "kerneldelta-forks", "kerneldelta-runner"}


def test_an_architecture_that_the_kept_config_lacks_is_named(kd):
    kd("init", "--arch", "gfx906")
    printed = kd("init", "--arch", "gfx906", "--arch", "gfx1101").out
    assert "has no runner for gfx1101" in printed
    assert "has no runner for gfx906" not in printed


def test_the_workflows_are_pinned_to_the_commit_that_was_installed(kd, monkeypatch):
    origin = {"url": "https://github.com/example/kerneldelta.git", "vcs_info": {"commit_id": "a" * 40}}
    monkeypatch.setattr(
        metadata, "distribution", lambda _: SimpleNamespace(read_text=lambda _: json.dumps(origin))
    )
    kd("init")
    assert f"uses: example/kerneldelta@{'a' * 40}\n" in WORKFLOW.read_text()


@pytest.mark.parametrize("options", [["--action", "no ref"], ["--arch", 'a"b'], ["nowhere"]])
def test_bad_options_write_nothing(kd, options):
    assert kd("init", *options).code == 2
    assert not Path("kerneldelta.toml").exists()


@pytest.mark.parametrize("line", ['label = "perf"', 'notify = ["a b"]', "wait_minutes = 400"])
def test_bad_settings(line):
    with pytest.raises(InputError, match=f"github.{line.split()[0]}"):
        parse(f"[github]\n{line}".encode(), "config")


@pytest.mark.parametrize("linter", ["actionlint", "zizmor"])
def test_every_workflow_passes_the_linters(kd, linter):
    kd("init", "--action", ACTION)
    files = [*Path(".github/workflows").iterdir(), *(ROOT / ".github/workflows").iterdir()]
    options = ["--offline", ROOT / "action.yml"] if linter == "zizmor" else []
    result = subprocess.run([require(linter), *options, *files], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


def test_this_repository_has_a_valid_config_of_its_own():
    assert make_jobs(load(str(ROOT / ".github/kerneldelta.toml")), Request())
