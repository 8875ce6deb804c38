import subprocess

import pytest
from support.programs import require

from kerneldelta.binaries.compare import compare_builds

SOURCE = """
#include <cassert>
#include <cmath>
#include <cstdio>
static int calls;
int limit = 7;
[[gnu::noinline]] static float scaled(float x) { calls++; return x * 1.5f; }
float wave(float x) { return sinf(x) + scaled(x); }
float slope(float x) { return cosf(x) + tanf(x); }
int checked(int x) { assert(x < limit); return x * 1000 + calls; }
void reset() { calls = 12345; puts("reset"); }
"""
NEIGHBOUR = """
#include <cstdio>
#include <cstdlib>
// Everything below moves.
int others[500] = {1};
static int count;
void neighbour() { printf("%s %d", getenv("HOME"), others[count++]); }
"""


@pytest.fixture(params=["g++", "clang++-19"])
def compare_host(request, tmp_path):
    def run(head, options=("-shared",), base=SOURCE):
        for folder, text in (("base", base), ("head of the branch", head)):
            (tmp_path / folder).mkdir()
            (source := tmp_path / folder / "lib.cpp").write_text(text)
            command = [require(request.param), "-O2", "-g", "-fPIC", *options, source]
            subprocess.run([*command, "-o", source.with_name("lib")], check=True)
        (binary,) = compare_builds(tmp_path / "base", tmp_path / "head of the branch").binaries
        return binary.change, {function.name for function in binary.functions}

    return run


@pytest.mark.parametrize("form", ["-shared", "-c"])
def test_a_comment_and_another_folder_change_nothing(compare_host, form):
    assert compare_host("// A comment\n\n" + SOURCE, [form]) == ("unchanged", set())


def test_the_tags_that_nvcc_gives_local_names_change_nothing(compare_host):
    source = "namespace _INTERNAL_TAG_6_lib_cu_TAG { int twice(int x) { return 2 * x; } }"
    base, head = (source.replace("TAG", tag) for tag in ("9749aba1", "f6469a54"))
    assert compare_host(NEIGHBOUR + head, base=base)[1] == {"neighbour()"}


def test_a_new_neighbour_changes_no_other_function(compare_host):
    assert compare_host(NEIGHBOUR + SOURCE) == ("changed", {"neighbour()"})


@pytest.mark.parametrize("form", ["-shared", "-c"])
@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("12345", "12346", {"reset()"}),
        ("x * 1000", "x * 1001", {"checked(int)"}),
        ("sinf(x) +", "tanf(x) +", {"wave(float)"}),
        ("sinf(x) +", "sinhf(x) +", {"wave(float)"}),
    ],
)
def test_an_edit_names_its_function(compare_host, old, new, changed, form):
    assert compare_host(SOURCE.replace(old, new), [form]) == ("changed", changed)


@pytest.mark.parametrize(
    ("commit", "expected"), [("9f8e7d6c", "unchanged"), ("9f8e7d6c-dirty", "unchanged"), ("release", "data")]
)
def test_the_commit_s_hash_is_no_change(compare_host, commit, expected):
    source = 'const char * library_commit() { return "HASH"; }' + SOURCE
    assert compare_host(source.replace("HASH", commit), base=source.replace("HASH", "1a2b3c4"))[0] == expected


def test_a_changed_constant_is_not_called_unchanged(compare_host):
    assert compare_host(SOURCE.replace("1.5f", "2.5f")) == ("data", set())


def test_a_hidden_edit_in_a_stripped_library_is_a_change(compare_host):
    assert compare_host(SOURCE.replace("calls++", "calls--"), ["-shared", "-s"])[0] == "changed"
