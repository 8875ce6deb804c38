import json
import os
import sys
from dataclasses import dataclass

import pytest
from hypothesis import settings
from support.fake_github import fake_github
from support.programs import skip_in_quick_run
from support.project import Project
from support.scripted_adapter import ScriptedAdapter

from kerneldelta.cli.main import main
from kerneldelta.hardware import host
from kerneldelta.measure import kinds

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test sees the user's cache, locks, git settings or CI job."""
    for name in [name for name in os.environ if name.startswith(("GITHUB_", "GH_", "KERNELDELTA_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("KERNELDELTA_CACHE", str(tmp_path / "the cache"))
    monkeypatch.setenv("KERNELDELTA_LOCKS", str(tmp_path / "locks"))
    monkeypatch.setenv("COLUMNS", "140")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")
    monkeypatch.chdir(tmp_path)


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)

    def cells(self, verdict):
        """The parameter values of the cells with this verdict, such as `q4_0 64`."""
        return {
            " ".join(each["params"].values()) for each in self.json["cells"] if each["verdict"] == verdict
        }

    @property
    def problems(self):
        return "\n".join(f"{each['message']}\n{each['excerpt']}" for each in self.json["problems"])


@pytest.fixture
def kd(capsys, monkeypatch):
    """Runs the command line in this process, which saves each test the imports."""

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["kerneldelta", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        result = Result(ended.value.code or 0, *capsys.readouterr())
        assert "Traceback" not in result.err, result.err
        return result

    return run


@pytest.fixture
def project(tmp_path, monkeypatch, request):
    # Asking every installed compiler for its version would be most of a scripted comparison's time.
    monkeypatch.setattr(
        "kerneldelta.build.toolchain._PROGRAMS", ("hipcc",) if "own_rocm" in request.fixturenames else ()
    )
    made = Project(tmp_path / "a project")
    monkeypatch.chdir(made.root)
    return made


@pytest.fixture
def no_probe_processes(monkeypatch):
    """Plays the scripted probe in this process."""
    start_probe = kinds._own_probe

    def adapter(suite, context):
        is_scripted = suite.command.endswith("probe.py")
        return ScriptedAdapter(suite, context) if is_scripted else start_probe(suite, context)

    monkeypatch.setattr(kinds, "_own_probe", adapter)


@pytest.fixture
def github(project, monkeypatch):
    skip_in_quick_run()  # its description of the API comes from npm
    with fake_github(project.root, monkeypatch) as fake:
        yield fake


@pytest.fixture
def kept_probes(isolated, tmp_path_factory, monkeypatch):
    """One cache for the tests that need the ggml probe, which is slow to compile."""
    folder = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:  # each worker has a folder of its own inside the run's
        folder = folder.parent
    monkeypatch.setenv("KERNELDELTA_CACHE", str(folder / "ggml cache"))


@pytest.fixture
def judge_head(kd, project):
    """Commits a behaviour, and judges it against the commit before."""

    def run(behaviour, *options, files=None):
        project.commit(behaviour, files)
        return kd("run", "--base", "HEAD^", "--head", "HEAD", "--format", "json", *options)

    return run


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Writes files under a root that is taken for the machine's."""
    monkeypatch.setattr(host, "ROOT", tmp_path / "root")

    def write(files):
        for name, text in files.items():
            (path := tmp_path / "root" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode() if isinstance(text, str) else text)

    return write


@pytest.fixture
def own_rocm(tmp_path, monkeypatch):
    """A toolchain outside /opt/rocm, first on the PATH."""
    hipcc = tmp_path / "the rock/bin/hipcc"
    hipcc.parent.mkdir(parents=True)
    hipcc.write_text("#!/bin/sh\necho 'HIP version: 9.9'\n")
    hipcc.chmod(0o755)
    monkeypatch.setenv("PATH", str(hipcc.parent), prepend=":")
    monkeypatch.delenv("ROCM_PATH", raising=False)
    return hipcc.parents[1]


@pytest.fixture(scope="module")
def browser():
    from support.browser import chromium

    with chromium() as made:
        yield made


@pytest.fixture
def page(browser):
    from support.browser import watched_page

    with watched_page(browser) as made:
        yield made
