import shlex
import sys
import textwrap

import pytest
from support.project import git

CONFIG = """
{top}
[[suite]]
name = "scale"
kind = "{kind}"
command = "{command}"
op = "SCALE"
grid = {{ n = [20000] }}
threshold = 25
{extra}
"""


class Library:
    """A git repository of a Python project."""

    def __init__(self, root, kd):
        self.root, self.python, self._kd = root, sys.executable, kd
        root.mkdir()
        git(root, "init", "--initial-branch=main")

    def configure(self, kind="python", python=sys.executable, script="probe.py", extra="", top=""):
        command = f"{shlex.quote(str(python))} {script}"
        self.write({"kerneldelta.toml": CONFIG.format(kind=kind, command=command, extra=extra, top=top)})

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(textwrap.dedent(text))

    def commit(self, files):
        self.write(files)
        git(self.root, "add", "--all")
        git(self.root, "commit", "--allow-empty", "--message", "Change")

    def judge(self, edits, *options):
        self.write(edits)
        return self._kd("run", "--format", "json", "--out", self.root.parent / "out", *options)

    def report(self):
        return (self.root.parent / "out/report.md").read_text()


@pytest.fixture
def library(tmp_path, monkeypatch, kd):
    monkeypatch.setattr("kerneldelta.build.toolchain._PROGRAMS", ())
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    made = Library(tmp_path / "a library", kd)
    monkeypatch.chdir(made.root)
    made.configure()
    made.write({".gitignore": "__pycache__\n.venv\n"})
    return made
