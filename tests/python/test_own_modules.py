"""Each arm runs its own modules, or the run says which one it did not."""

import subprocess
import sys

import pytest
from support.programs import require_namespaces

PROBE = """
    import kdprobe, mylib

    @kdprobe.op("SCALE")
    def scale(n):
        x = [float(i) for i in range(n // 10)]
        return kdprobe.Kernel(run=lambda: mylib.scale(x), reference=lambda: [2 * each for each in x])

    kdprobe.serve()
"""
BY_HAND = """
    import json, sys, time
    import mylib

    print('@kd {"protocol": 1}', flush=True)
    for line in sys.stdin:
        request, *words = line.split()
        start = time.perf_counter_ns()
        for _ in range(int(words[0]) if request == "time" else 0):
            mylib.scale([1.0] * 2000)
        error = abs(mylib.scale([1.0])[0] - 2)
        reply = {"ok": True, "ns": time.perf_counter_ns() - start, "error": error, "limit": 0}
        print("@kd", json.dumps(reply), flush=True)
"""
RIGHT = "def scale(x):\n    return [2 * each for each in x]\n"
DOUBLED = RIGHT.replace("2 *", "4 *")


@pytest.fixture
def environment(tmp_path):
    """A virtual environment, and its site-packages."""
    folder = tmp_path / "env"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    return folder / "bin/python", next(folder.glob("lib/*/site-packages"))


def install_editable(site, folder):
    """As setuptools does it: a finder that comes last, and supplies whatever the others lack."""
    (site / "editable.pth").write_text("import editable_finder\n")
    (site / "editable_finder.py").write_text(
        "import sys\nfrom importlib.machinery import PathFinder\n"
        "class Finder:\n"
        "    def find_spec(name, path=None, target=None):\n"
        f"        folder = {str(folder)!r} + '/mylib' * ('.' in name)\n"
        "        return PathFinder.find_spec(name, [folder]) if name.startswith('mylib') else None\n"
        "sys.meta_path.append(Finder)\n"
    )


@pytest.mark.parametrize("folder", [".", "src"])
def test_an_editable_install_does_not_hide_a_wrong_head(library, environment, folder):
    python, site = environment
    (site / "editable.pth").write_text(f"{library.root / folder}\n")
    library.configure(python=python, script="bench/probe.py")
    library.commit({f"{folder}/mylib/__init__.py": RIGHT, "bench/probe.py": PROBE})
    result = library.judge({f"{folder}/mylib/__init__.py": DOUBLED})
    assert (result.code, result.json["verdict"]) == (1, "broken")
    assert [(check["base"], check["head"]) for check in result.json["checks"]] == [("pass", "fail")]


def test_a_module_that_base_lacks_must_not_come_from_the_working_copy(library, environment):
    python, site = environment
    install_editable(site, library.root / "src")
    library.configure(python=python)
    optional = RIGHT + "try:\n    from mylib.fast import scale\nexcept ImportError:\n    pass\n"
    library.commit({"src/mylib/__init__.py": optional, "probe.py": PROBE})
    result = library.judge({"src/mylib/fast.py": DOUBLED})
    assert (result.code, result.json["verdict"]) == (3, "unmeasured")
    assert "base imported mylib.fast from elsewhere" in result.problems


def test_a_module_that_is_imported_late_is_held_to_the_same_rule(library, environment):
    python, site = environment
    install_editable(site, library.root / "src")
    library.configure(python=python)
    lazy = "def scale(x):\n    from mylib import native\n    return native.scale(x)\n"
    library.commit({"src/mylib/__init__.py": lazy, "probe.py": PROBE, ".gitignore": "native.py\n"})
    result = library.judge({"src/mylib/native.py": RIGHT, "README.md": "new"})
    assert result.json["verdict"] == "unmeasured"
    assert "imported mylib.native" in result.problems


@pytest.mark.parametrize("folder", ["src", "deep/in/the/tree"])
@pytest.mark.parametrize("editable", [True, False])
def test_a_probe_written_by_hand_has_the_guard_too(library, environment, folder, editable):
    python, site = environment
    if editable:
        (site / "editable.pth").write_text(f"{library.root / folder}\n")
    else:
        (site / "mylib").mkdir()
        (site / "mylib/__init__.py").write_text(RIGHT)
    library.configure("probe", python)
    library.commit({f"{folder}/mylib/__init__.py": RIGHT, "probe.py": BY_HAND})
    result = library.judge({f"{folder}/mylib/__init__.py": DOUBLED})
    assert result.json["verdict"] == "unmeasured"
    assert "imported mylib from elsewhere" in result.problems
    library.configure("probe", python, extra=f'env.PYTHONPATH = "{folder}"')
    assert library.judge({}).json["verdict"] == "broken"


def test_an_interpreter_that_ignores_the_guard_proves_nothing(library, environment):
    python, site = environment
    (site / "editable.pth").write_text(f"{library.root}\n")
    library.configure("probe", python, script="-I probe.py")
    library.commit({"mylib/__init__.py": RIGHT, "probe.py": BY_HAND})
    result = library.judge({"mylib/__init__.py": DOUBLED})
    assert result.json["verdict"] == "unmeasured"
    assert "without -I" in result.problems


INSTALL = """
    import pathlib, shutil
    shutil.copytree("mylib", "build/site/mylib")
    pathlib.Path("build/site/mylib-1.dist-info").mkdir()
    pathlib.Path("build/site/mylib/built.py").write_text(open("kernel.in").read())
"""


def test_a_package_that_the_build_installs_goes_before_its_sources(library):
    library.configure(top=f'build.steps = ["{sys.executable} install.py"]')
    package = "from .built import scale\n"
    library.commit(
        {"mylib/__init__.py": package, "kernel.in": RIGHT, "install.py": INSTALL, "probe.py": PROBE}
    )
    assert library.judge({"kernel.in": DOUBLED}).json["verdict"] == "broken"


def test_a_release_of_the_project_inside_the_checkout_is_not_the_arm_s_code(library):
    library.configure(top=f'build.steps = ["{sys.executable} install.py"]')
    release = INSTALL + f'    pathlib.Path("build/site/mylib/__init__.py").write_text({RIGHT!r})\n'
    library.commit({"mylib/__init__.py": RIGHT, "kernel.in": "", "install.py": release, "probe.py": PROBE})
    result = library.judge({"mylib/__init__.py": DOUBLED})
    assert result.json["verdict"] == "unmeasured"
    assert "head imported mylib from elsewhere" in result.problems


def test_an_environment_in_the_working_copy_and_a_folder_named_like_a_library_are_fine(library):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", library.root / ".venv"], check=True)
    site = next(library.root.glob(".venv/lib/*/site-packages"))
    library.write({site / "helper/__init__.py": "", site / "helper/tools.py": ""})
    library.configure(python=".venv/bin/python")
    library.commit({"mylib.py": f"import helper.tools\n{RIGHT}", "helper/tools.py": "", "probe.py": PROBE})
    assert library.judge({"mylib.py": f"import helper.tools\n{DOUBLED}"}).json["verdict"] == "broken"


def test_the_sandbox_sees_the_project_s_environment(library, environment):
    require_namespaces()
    python, site = environment
    (site / "dependency.py").write_text("")
    library.configure(python=python)
    library.commit({"src/mylib/__init__.py": f"import dependency\n{RIGHT}", "probe.py": PROBE})
    result = library.judge({"src/mylib/__init__.py": f"import dependency\n{DOUBLED}"}, "--sandbox")
    assert result.json["verdict"] == "broken", result.problems
    library.judge({"src/mylib/__init__.py": RIGHT.replace("2 * each", "each * 2")}, "--sandbox")
    assert "the changed host function ran" in library.report()


def test_each_arm_has_caches_of_its_own_that_last(library, monkeypatch, tmp_path):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "shared"))
    monkeypatch.setenv("TORCH_BLAS_PREFER_HIPBLASLT", "1")
    log = tmp_path / "compiled"
    compiling = f"""
import os, pathlib
cached = pathlib.Path(os.environ["TRITON_CACHE_DIR"], "kernel")
if not cached.exists():
    cached.touch()
    print(os.environ["KERNELDELTA_ARM"], file=open({str(log)!r}, "a"))
"""
    library.commit({"mylib.py": compiling + RIGHT, "probe.py": PROBE})
    for _ in range(2):
        library.judge({"mylib.py": compiling + DOUBLED})
    assert sorted(log.read_text().split()) == ["base", "head"]
    assert "PREFER_HIPBLASLT=1" in library.report()
    assert f"| Python | {sys.version.split()[0]} |" in library.report()


def test_init_recognises_a_python_project(library, kd):
    (library.root / "kerneldelta.toml").unlink()
    library.write({"pyproject.toml": "", "CMakeLists.txt": "", "src/mylib/__init__.py": RIGHT})
    kd("init", "--arch", "cpu")
    assert 'kind = "python"' in (library.root / "kerneldelta.toml").read_text()
    library.commit({})
    assert kd("run", "--dry-run", "--format", "json").json["suites"] == [{"suite": "scale", "cells": 2}]
