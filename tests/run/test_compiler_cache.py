"""The compiler's cache must hide no edit of head's, and must not make a change where there is none."""

import os
import subprocess
from pathlib import Path

import pytest
from support.programs import require

from kerneldelta.binaries.compare import compare_builds
from kerneldelta.build.cache import Cache
from kerneldelta.build.compiler_cache import CompilerCache
from kerneldelta.progress import Progress

FOR_THE_HOST = '#ifndef __CUDA_ARCH__\nconst char * which() { return "made from ARM"; }\n#endif\n'


@pytest.mark.parametrize(
    ("command", "hits"),
    [
        ('"$CMAKE_CUDA_COMPILER_LAUNCHER" "$NVCC" -MD -MF a.d -c a.cu -o a.o', 1),
        ("nvcc -c a.cu -o a.o", 1),
        ("nvcc -c a.cu", 0),
    ],
)
def test_an_edit_that_nvcc_s_preprocessor_hides_is_compiled(tmp_path, monkeypatch, command, hits):
    require("ccache")
    monkeypatch.setenv("NVCC", nvcc := require("nvcc"))
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{Path(nvcc).parent}")
    cache = CompilerCache(Cache(1, Progress()), trusted=True, beyond_cmake=True)
    for place, arm in enumerate(("base", "head", "head")):
        checkout = tmp_path / str(place)
        checkout.mkdir()
        (checkout / "a.cu").write_text(FOR_THE_HOST.replace("ARM", arm))
        os.utime(checkout / "a.cu", (0, 0))  # ccache distrusts a file that is brand new
        variables = cache.variables(checkout, {}, is_baseline=arm == "base", sandboxed=False)
        env = os.environ | variables | cache.through_path({})
        subprocess.run(command, shell=True, cwd=checkout, env=env, check=True)
        assert f"made from {arm}".encode() in (checkout / "a.o").read_bytes()
    counts = subprocess.run(["ccache", "--print-stats"], env=env, capture_output=True, text=True, check=True)
    assert f"direct_cache_hit\t{hits}\n" in counts.stdout


CHECKS = """
#include <cstdio>
#include <cstdlib>
#define CHECK(x) if (!(x)) { printf("%s:%d", __FILE__, __LINE__); abort(); }
static inline int checked(int x) { CHECK(x >= 0); return x; }
"""
SCALE = '#include "checks.cuh"\nint scale(int x) { return 2 * checked(x); }\n'
DISPATCH = """
#include "checks.cuh"
int dispatch(int type) {
    switch (checked(type)) {
        case 0: return puts("zero") + 3;
        case 1: return getchar() * 5;
        case 2: return putchar(type) - 7;
        case 3: return fflush(stdout) ^ 9;
        case 4: return remove("four") | 11;
    }
    return 0;
}
"""


def test_a_comment_changes_no_code_though_the_other_objects_name_base_s_folder(tmp_path):
    require("ccache")
    nvcc = require("nvcc")
    cache = CompilerCache(Cache(1, Progress()), trusted=True)
    for arm, scale in (("base", SCALE), ("head", "// A comment\n" + SCALE)):
        checkout = tmp_path / arm
        checkout.mkdir()
        for name, text in (("checks.cuh", CHECKS), ("scale.cu", scale), ("dispatch.cu", DISPATCH)):
            (checkout / name).write_text(text)
            os.utime(checkout / name, (0, 0))
        env = os.environ | cache.variables(checkout, {}, is_baseline=arm == "base", sandboxed=False)
        compiler = [env["CMAKE_CUDA_COMPILER_LAUNCHER"], nvcc, "-O3", "-Xcompiler=-fPIC"]
        for name in ("scale", "dispatch"):  # by whole paths, as CMake names them
            files = ["-MD", "-MF", f"{name}.d", "-c", checkout / f"{name}.cu", "-o", f"{name}.o"]
            subprocess.run([*compiler, *files], cwd=checkout, env=env, check=True)
        (checkout / "out").mkdir()
        link = [require("g++"), "-shared", "scale.o", "dispatch.o", "-o", "out/lib.so"]
        subprocess.run(link, cwd=checkout, check=True)
    assert (tmp_path / "base/dispatch.o").read_bytes() == (tmp_path / "head/dispatch.o").read_bytes()
    (library,) = compare_builds(tmp_path / "base/out", tmp_path / "head/out").binaries
    assert library.change == "unchanged"
