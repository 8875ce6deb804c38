"""The action's own install, with the real pip, as on a runner that has only Python."""

import os
import shutil
import subprocess
import sys

import pytest
from support.programs import ROOT

from kerneldelta import __version__

pytestmark = pytest.mark.slow


def test_the_action_installs_itself_once_and_again_when_it_changes(tmp_path):
    action = tmp_path / "the action"
    for name in ("bot", "kernels", "config"):
        shutil.copytree(ROOT / name, action / name)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, action)

    def step(command, **variables):
        variables |= {"RUNNER_TOOL_CACHE": str(tmp_path / "tools"), "KERNELDELTA_COMMAND": command}
        bootstrap = [sys.executable, "-I", action / "bot/github/bootstrap.py"]
        return subprocess.run(bootstrap, env=os.environ | variables, capture_output=True, text=True)

    first = step("--version", PIP_NO_COMPILE="0")  # pip reads 0 as "do not compile", which halves the time
    assert first.returncode == 0, first.stderr
    assert first.stdout.splitlines()[-1:] == [f"kerneldelta {__version__}"], first.stderr

    broken_pip = {"PIP_REQUIREMENT": str(tmp_path / "no such file")}
    again = step("init --action example/kerneldelta@v1", **broken_pip)
    assert (tmp_path / ".github/workflows/kerneldelta.yml").exists(), again.stderr

    (action / "README.md").write_text("Another release")
    changed = step("--version", **broken_pip)
    assert changed.returncode == 1
    assert "pip could not install kerneldelta" in changed.stderr
    assert not (tmp_path / "tools/kerneldelta/installed").exists()
