"""A working tree is built on top of its last build only where that cannot leave a stale product."""

import pytest
from support.programs import require

pytestmark = pytest.mark.usefixtures("no_probe_processes")

SLOW = '{"n=64": 2}'
MAIN = """#include <stdio.h>
#include "factor.h"
int extra(void);
int main(void) { printf("{\\"n=64\\": %d}", FACTOR * OPTION * extra()); }
"""
CMAKE = """cmake_minimum_required(VERSION 3.13)
project(sample C)
set(OPTION 1 CACHE STRING "")
add_executable(main main.c extra.c)
target_compile_definitions(main PRIVATE OPTION=${OPTION})
add_custom_command(TARGET main POST_BUILD COMMAND main > ${CMAKE_SOURCE_DIR}/behaviour.json)
"""
SOURCES = {"main.c": MAIN, "factor.h": "#define FACTOR 1\n", "extra.c": "int extra(void) { return 1; }\n"}
MAKEFILE = """behaviour.json: main.o extra.o
\tcc $^ -o main; ./main > $@
CFLAGS = -DOPTION=1
"""


@pytest.fixture
def built_once(kd, project):
    """Commits files that build behaviour.json, and builds a working tree that differs from them."""

    def build(files, steps='"make"'):
        (project.root / "behaviour.json").unlink()
        project.configure(replace=('"sh build.sh"', steps))
        project.commit(files=files)
        project.write(files={"notes": ""})
        assert kd("run").code == 0

    return build


@pytest.fixture
def cmake(built_once):
    require("cmake")
    require("ninja")
    built_once(SOURCES | {"CMakeLists.txt": CMAKE}, '"cmake -S . -B build -G Ninja", "cmake --build build"')


def test_an_edited_fragment_of_a_makefile(kd, project, built_once):
    built_once({"Makefile": "include flags\nbehaviour.json:\n\techo '$(B)' > $@\n", "flags": "B = {}"})
    project.write(files={"flags": f"B = {SLOW}"})
    assert kd("run").code == 1


def test_an_edited_header_that_no_rule_lists(kd, project, built_once):
    built_once(SOURCES | {"Makefile": MAKEFILE})
    project.write(files={"factor.h": "#define FACTOR 2\n"})
    assert kd("run").code == 1


def test_an_edited_source_that_a_script_does_not_compile_again(kd, project, built_once):
    built_once(SOURCES | {"Makefile": MAKEFILE, "build.sh": "test -e main || make"}, '"sh build.sh"')
    project.write(files={"extra.c": "int extra(void) { return 2; }\n"})
    assert kd("run").code == 1


def test_an_edited_source_that_another_includes(kd, project, built_once):
    main = MAIN.replace("int extra(void);", '#define extra own\n#include "extra.c"')
    built_once(SOURCES | {"Makefile": MAKEFILE, "main.c": main})
    project.write(files={"extra.c": "int extra(void) { return 2; }\n"})
    assert kd("run").code == 1


def test_an_added_file_that_a_wildcard_finds(kd, project, built_once):
    built_once({"Makefile": "behaviour.json:\n\tcat *.rule > $@ || echo '{}' > $@\n"})
    project.write(files={"slow.rule": SLOW})
    assert kd("run").code == 1


def test_an_edited_script_outside_the_repository(kd, project, built_once, tmp_path):
    script = tmp_path / "outside.sh"
    script.write_text("echo '{}' > behaviour.json")
    built_once({}, f'"sh {script}"')
    script.write_text("exit 1")
    assert kd("run").code == 3


def test_an_edited_default_that_cmake_has_cached(kd, project, cmake):
    project.write(files={"CMakeLists.txt": CMAKE.replace("OPTION 1", "OPTION 2")})
    assert kd("run").code == 1


def test_cmake_compiles_only_what_includes_an_edited_header(kd, project, cmake, tmp_path):
    objects = {path: path.stat().st_mtime_ns for path in tmp_path.glob("the cache/builds/**/extra.c.o")}
    project.write(files={"factor.h": "#define FACTOR 2\n", "first/run.json": "{}"})
    assert kd("run").code == 1
    assert [path.stat().st_mtime_ns == time for path, time in objects.items()] == [True, True]
