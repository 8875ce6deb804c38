"""Builds that are shared between suites, arms and machines, and that survive an interruption."""

import signal
import socket
import subprocess

import pytest
from support import processes
from support.programs import require, require_namespaces
from support.project import PYTHON

from kerneldelta.build import overlap
from kerneldelta.build.reach import reached_names

SUITE = """
[[suite]]
name = "{name}"
kind = "probe"
command = "{python} -S probe.py"
op = "OP"
grid = {{ n = [1] }}
steps = ["{step}"]
"""
CMAKE = """cmake_minimum_required(VERSION 3.21)
project(sample C)
add_library(kernels SHARED first.c second.c third.c)
"""
CMAKE_STEPS = '"cmake -S . -B build -G Ninja", "cmake --build build --parallel 1"'
# Notes each file that is really compiled, and holds second.c back for as long as the file `hold` is there.
COMPILER = """#!/bin/sh
case "$*" in *" -E "*|-E*) ;; *-c*first.c*|*-c*second.c*|*-c*third.c*)
    name=$(echo "$*" | grep -o '[a-z]*\\.c\\b' | tail -1)
    echo "$name" >> "$NOTES/compiled"
    while [ "$name" = second.c ] && [ -e "$NOTES/hold" ]; do sleep 0.05; done
esac
exec cc "$@"
"""


@pytest.fixture
def notes(tmp_path, monkeypatch):
    """Gives the lines that build steps have added to a file outside the checkouts."""
    monkeypatch.setenv("NOTES", str(tmp_path))
    return lambda name: (tmp_path / name).read_text().split() if (tmp_path / name).exists() else []


@pytest.fixture
def c_library(project, tmp_path, monkeypatch, notes):
    for program in ("cmake", "ninja", "ccache"):
        require(program)
    (tmp_path / "noting-cc").write_text(COMPILER)
    (tmp_path / "noting-cc").chmod(0o755)
    monkeypatch.setenv("CC", str(tmp_path / "noting-cc"))
    project.configure(replace=('"sh build.sh"', CMAKE_STEPS))
    sources = {f"{name}.c": f"int {name}(void) {{ return 1; }}\n" for name in ("first", "second", "third")}
    project.commit(files=sources | {"CMakeLists.txt": CMAKE})


def with_suites(project, **steps):
    suites = "".join(SUITE.format(name=name, python=PYTHON, step=step) for name, step in steps.items())
    project.configure(suites)


def test_choosing_other_suites_builds_nothing_again(kd, project, notes, no_probe_processes):
    with_suites(project, a="sh step.sh a", b="sh step.sh b")
    step = 'echo $1 >> "$NOTES/steps"; cp /bin/true tool-$1'
    project.commit(files={"build.sh": 'echo common >> "$NOTES/steps"', "step.sh": step})
    for suites in ("a", "b", "a", "mul_mat", "b,a"):
        assert kd("run", "--suite", suites).code == 0
    assert notes("steps") == ["common", "a", "b"]
    project.commit(files={"other.md": ""})
    result = kd("run", "--suite", "a", "--base", "HEAD^", "--format", "markdown")
    assert notes("steps")[3:] == ["common", "a"]
    assert "tool-b" not in result.out  # which only base has, from the earlier run


@pytest.mark.parametrize(
    "step",
    [
        'echo {\\"n=1\\": $1} > behaviour.json',  # replaces what the common steps made
        'test -e made || { touch made; echo {\\"n=1\\": $1} > made.json; }',
    ],
)
def test_one_suite_s_step_leaves_nothing_that_another_takes_for_its_own(kd, project, tmp_path, step):
    with_suites(project, a="sh step.sh 1", b="sh step.sh 2")
    project.commit(files={"step.sh": step.replace("", "")})
    for suite, factor in (("a", 1), ("b", 2), ("a", 1)):
        assert kd("build", "--suite", suite).code == 0
        (tree,) = tmp_path.glob("the cache/builds/*/tree")
        product = tree / ("made.json" if "made" in step else "behaviour.json")
        assert product.read_text().strip() == f'{{"n=1": {factor}}}'


def interrupt_once_second_compiles(notes, tmp_path, how, *options):
    (tmp_path / "hold").touch()
    running = processes.start("build", *options)
    processes.wait_until(lambda: "second.c" in notes("compiled"))
    running.send_signal(how)
    running.communicate()
    processes.wait_until(lambda: not processes.working_under(tmp_path / "the cache"))
    (tmp_path / "hold").unlink()


def finish():
    running = processes.start("build")
    assert "Ready: base" in running.communicate()[1]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_ninja_goes_on_where_it_stopped(c_library, notes, tmp_path, monkeypatch, how):
    monkeypatch.setenv("CCACHE_DISABLE", "1")
    interrupt_once_second_compiles(notes, tmp_path, how)
    finish()
    assert notes("compiled") == ["first.c", "second.c", "second.c", "third.c"]


@pytest.mark.parametrize(("how", "again"), [(signal.SIGTERM, []), (signal.SIGKILL, ["first.c"])])
def test_make_goes_on_only_if_it_could_delete_its_half_file(project, notes, tmp_path, how, again):
    require("make")
    rule = """.PHONY: all
all: first.o second.o
%.o:
\techo half > $@; echo $*.c >> "$$NOTES/compiled"
\twhile [ $* = second ] && [ -e "$$NOTES/hold" ]; do sleep 0.05; done; echo whole >> $@
"""
    project.configure(replace=('"sh build.sh"', '"sh build.sh", "make"'))
    project.commit(files={"Makefile": rule, "build.sh": 'echo script >> "$NOTES/compiled"'})
    interrupt_once_second_compiles(notes, tmp_path, how)
    finish()
    assert notes("compiled") == ["script", "first.c", "second.c", *again, "second.c"]
    assert {path.read_text() for path in tmp_path.glob("the cache/builds/*/tree/*.o")} == {"half\nwhole\n"}


@pytest.fixture
def idle_cores(monkeypatch):
    """Other tests keep the real ones busy."""
    monkeypatch.setattr(overlap, "_IDLE_SHARE", -1)
    monkeypatch.setattr(overlap, "_BYTES_A_CORE", 0)
    monkeypatch.setattr(overlap, "_WINDOW", 0.1)


def test_head_compiles_beside_base_s_long_file_but_not_that_file(
    kd, project, c_library, notes, tmp_path, idle_cores
):
    # Base's second.c ends only once head has compiled its own first.c.
    release = f'[ "$(grep -c first "$NOTES/compiled")" != 2 ] || (sleep 1; rm -f {tmp_path}/hold) &\nexec cc'
    (tmp_path / "noting-cc").write_text(COMPILER.replace("exec cc", release))
    (tmp_path / "hold").touch()
    project.configure("", replace=('"sh build.sh"]', f"{CMAKE_STEPS}]\ntimeout = 60"))
    project.commit(files={"first.c": "int first(void) { return 2; }\n"})
    assert kd("build", "--base", "HEAD^", "--head", "HEAD").code == 0
    assert [notes("compiled").count(name) for name in ("first.c", "second.c")] == [2, 1]


def test_a_suite_s_sources_compile_beside_a_long_file_and_its_program_stays_its_own(
    kd, project, c_library, notes, tmp_path, monkeypatch
):
    monkeypatch.setenv("CMAKE_BUILD_PARALLEL_LEVEL", "3")
    release = f'case "$*" in *-c*tool.c*) rm -f {tmp_path}/hold ;; esac\nexec cc'
    (tmp_path / "noting-cc").write_text(COMPILER.replace("exec cc", release))
    (tmp_path / "hold").touch()
    steps = CMAKE_STEPS.replace("--parallel 1", "--target kernels")
    suite = SUITE.format(name="a", python=PYTHON, step="cmake --build build --target tool")
    project.configure(suite, replace=('"sh build.sh"]', f"{steps}]\ntimeout = 60"))
    project.commit(files={"CMakeLists.txt": CMAKE + "add_executable(tool tool.c)", "tool.c": "int main() {}"})
    assert kd("build", "--suite", "a", "--compile-only").code == 0
    project.commit(files={"other.md": ""})
    result = kd("run", "--suite", "mul_mat", "--base", "HEAD^", "--format", "markdown")
    assert "no host code changed" in result.out


@pytest.mark.parametrize(
    ("key", "order"), [("", "start start end end"), ("overlap = false", "start end start end")]
)
def test_overlapping_can_be_turned_off(kd, project, notes, idle_cores, key, order):
    wait = 'for i in $(seq 30); do [ "$(grep -c start "$NOTES/order")" = 2 ] || sleep 0.05; done'
    project.configure(replace=("[build]", f"[build]\n{key}"))
    project.commit(
        files={"build.sh": f'echo start >> "$NOTES/order"; {wait}; sleep 0.2; echo end >> "$NOTES/order"'}
    )
    project.commit(files={"other": ""})
    assert kd("build", "--base", "HEAD^", "--head", "HEAD").code == 0
    assert notes("order") == order.split()


def test_a_header_reaches_the_files_that_include_it_at_any_depth(project):
    files = {
        "a/tile.h": "",
        "b/mmq.cuh": '#include "../a/tile.h"',
        "mmq.cu": " # include <mmq.cuh>",
        "norm.cu": "",
    }
    base = project.commit(files=files)
    head = project.commit(files={"a/tile.h": "int rows;"})
    assert reached_names(project.root, base, head) == {"tile.h", "mmq.cuh", "mmq.cu"}


@pytest.fixture
def redis(tmp_path):
    """A real server, on which anybody may write, so that only kerneldelta holds a run back."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    options = ["--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", tmp_path]
    users = ["--user", "ci", "on", ">a-password", "~*", "+@all"]

    def ask(*request):
        return subprocess.run(
            [require("redis-cli"), "-p", port, *request], capture_output=True, text=True
        ).stdout

    with subprocess.Popen([require("redis-server"), *options, *users], stdout=subprocess.DEVNULL) as server:
        try:
            processes.wait_until(lambda: "PONG" in ask("ping"))
            yield f"redis://ci:${{CACHE_PASSWORD}}@127.0.0.1:{port}", lambda: int(ask("dbsize"))
        finally:
            server.kill()


def test_a_fleet_shares_objects_that_only_trusted_runs_write(
    kd, project, c_library, notes, redis, tmp_path, monkeypatch, no_probe_processes
):
    url, count_objects = redis
    monkeypatch.setenv("CACHE_PASSWORD", "a-password")
    steps = f"{CMAKE_STEPS}, \"sh -c 'echo $CCACHE_REMOTE_STORAGE >> $NOTES/remote'\""
    project.configure(
        f'[cache]\nremote = "{url}"\n[sandbox]\nenabled = false', replace=('"sh build.sh"', steps)
    )
    project.commit()
    assert kd("build", "--compile-only").code == 0
    shared = count_objects()
    assert len(notes("compiled")) == 3 <= shared

    monkeypatch.setenv("KERNELDELTA_CACHE", str(tmp_path / "the card's machine"))
    assert kd("run", "--head", "HEAD").code == 0
    assert len(notes("compiled")) == 3

    for value in (2, 3):  # so that base is new to the server too
        project.commit(files={"first.c": f"int first(void) {{ return {value}; }}\n"})
    assert kd("run", "--base", "HEAD^", "--head", "HEAD", "--sandbox").code == 0
    assert notes("compiled")[3:] == ["first.c", "first.c"]
    assert count_objects() == shared
    assert ["a-password" in seen for seen in notes("remote")] == [True, True, False, False]


def test_code_for_this_processor_is_not_shared_with_another(
    kd, project, c_library, notes, redis, tmp_path, monkeypatch
):
    monkeypatch.setenv("CACHE_PASSWORD", "a-password")
    project.configure(f'[cache]\nremote = "{redis[0]}"', replace=('"sh build.sh"', CMAKE_STEPS))
    native = "set_source_files_properties(first.c PROPERTIES COMPILE_OPTIONS -march=native)\n"
    project.commit(files={"CMakeLists.txt": CMAKE + native})
    for processor in ("one", "another"):
        monkeypatch.setattr("kerneldelta.hardware.host.cpu_model", lambda processor=processor: processor)
        monkeypatch.setenv("KERNELDELTA_CACHE", str(tmp_path / processor))
        assert kd("build").code == 0
    assert notes("compiled") == ["first.c", "second.c", "third.c", "first.c"]


def test_the_launcher_works_in_the_sandbox(kd, project, c_library, monkeypatch, tmp_path, no_probe_processes):
    require_namespaces()
    monkeypatch.delenv("CC")
    project.commit(files={"first.c": "int first(void) { return 2; }\n"})
    assert kd("run", "--base", "HEAD^", "--head", "HEAD", "--sandbox").code == 0
    assert any(tmp_path.glob("the cache/ccache-untrusted/*/*/*R"))


@pytest.mark.parametrize(("script", "code"), [("test ! -e other", 1), ("exit 1", 3)])
def test_building_ahead_says_what_does_not_build(kd, project, script, code):
    project.commit(files={"build.sh": script})
    project.commit(files={"other": ""})
    result = kd("build", "--base", "HEAD^", "--head", "HEAD")
    assert (result.code, "does not build: 'sh build.sh' exited with code 1" in result.err) == (code, True)
