"""The action's own install, with the real pip, as on a runner that has only Python."""

import json
import os
import runpy
import shutil
import subprocess
import sys
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from support import records
from support.programs import ROOT
from support.workflow import Step, push_event


@pytest.fixture
def action(tmp_path):
    folder = tmp_path / "the action"
    for name in ("bot", "kernels", "config"):
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "requirements.lock", folder)
    return folder


@pytest.fixture
def step(action, tmp_path):
    def run(command, **variables):
        variables |= {"RUNNER_TOOL_CACHE": str(tmp_path / "tools"), "KERNELDELTA_COMMAND": command}
        variables |= {name: str(tmp_path / name) for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
        bootstrap = [sys.executable, "-I", action / "bot/github/bootstrap.py"]
        return subprocess.run(bootstrap, env=os.environ | variables, capture_output=True, text=True)

    return run


@pytest.mark.slow
def test_each_job_installs_once_what_it_needs_and_no_more(step, action, github, workflow, propose, tmp_path):
    def has(package):
        return any((tmp_path / "tools").glob(f"kerneldelta/lib/*/site-packages/{package}"))

    number = github.open_pull(head := propose({"n=64": 2}))
    (event := tmp_path / "event.json").write_text(json.dumps(push_event(github, number)))
    planned = step("ci plan --gate status", GITHUB_EVENT_NAME="pull_request", GITHUB_EVENT_PATH=str(event))
    assert planned.returncode == 0, planned.stderr
    outputs = dict(line.split("=", 1) for line in (tmp_path / "GITHUB_OUTPUT").read_text().splitlines())
    broken_pip = {"PIP_REQUIREMENT": str(tmp_path / "no such file")}
    assert step("nightly plan", **broken_pip).returncode == 0
    assert (has("github"), has("numpy")) == (True, False)

    workflow.hand_in(Step(0, "", outputs, "", ""), records.part(records.grid({("iq4_nl", 64): 2})))
    plan = {"KERNELDELTA_PLAN": outputs["plan"]}
    reported = step(f"ci report --after bench-local-1 --out {tmp_path}/report", **plan)
    assert github.merge_box(head) == "failure", reported.stderr
    assert (has("pandas"), has("elftools")) == (True, False)

    measured = step(f"ci bench --runner local --out {tmp_path}/bench", **plan)
    assert measured.returncode == 0, measured.stderr
    assert (has("pyhip"), has("ruptures")) == (True, False)

    lock = action / "requirements.lock"
    lock.write_text(lock.read_text().replace("sha256:", "sha256:0"))
    changed = step("ci plan")
    assert "DO NOT MATCH THE HASHES" in changed.stderr
    assert "pip could not install" in changed.stderr
    assert not (tmp_path / "tools/kerneldelta/installed").exists()


def test_the_lock_satisfies_the_project_s_requirements():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    bootstrap = runpy.run_path(str(ROOT / "bot/github/bootstrap.py"))
    pins = bootstrap["_pins_for"](["site"])
    for wanted in map(Requirement, [*project["dependencies"], *project["optional-dependencies"]["hip"]]):
        versions = [
            pin.text.split()[0].split("==")[1] for pin in pins if pin.name == canonicalize_name(wanted.name)
        ]
        assert versions and all(version in wanted.specifier for version in versions), (
            f"{wanted}: run make lock"
        )
    assert set(bootstrap["_TO_MEASURE"]) <= {pin.name for pin in pins}


def test_the_step_that_installs_has_no_token():
    install, run = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    assert '["install"]()' in install["run"]
    assert ("token" in str(install).lower(), "token" in str(run).lower()) == (False, True)
