import re
import subprocess

import pytest
from support.programs import require

from kerneldelta.binaries.compare import compare_and_map, compare_builds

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
    """Builds two sources, and returns the record of the one binary."""

    def run(head, options=("-shared",), base=SOURCE, head_folder="head of the branch"):
        for folder, text in (("base", base), (head_folder, head)):
            (tmp_path / folder).mkdir()
            source = tmp_path / folder / "lib.cpp"
            source.write_text(text)
            command = [require(request.param), "-O2", "-g", "-fPIC", *options, source]
            subprocess.run([*command, "-o", source.with_name("lib")], check=True)
        (binary,) = compare_builds(tmp_path / "base", tmp_path / head_folder).binaries
        return binary

    return run


def function_names(binary):
    return {function.name for function in binary.functions}


@pytest.mark.parametrize("form", ["-shared", "-c"])
def test_a_comment_and_another_folder_change_nothing(compare_host, form):
    binary = compare_host("// A comment\n\n" + SOURCE, [form])
    assert binary.change == "unchanged"
    assert function_names(binary) == set()


def test_the_tags_that_nvcc_gives_local_names_change_nothing(compare_host):
    source = "namespace _INTERNAL_TAG_6_lib_cu_TAG { int twice(int x) { return 2 * x; } }"
    base = source.replace("TAG", "9749aba1")
    head = source.replace("TAG", "f6469a54")
    binary = compare_host(NEIGHBOUR + head, base=base)
    assert function_names(binary) == {"neighbour()"}


def test_a_new_neighbour_changes_no_other_function(compare_host):
    binary = compare_host(NEIGHBOUR + SOURCE)
    assert binary.change == "changed"
    assert function_names(binary) == {"neighbour()"}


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
    binary = compare_host(SOURCE.replace(old, new), [form])
    assert binary.change == "changed"
    assert function_names(binary) == changed


@pytest.mark.parametrize(
    ("commit", "expected"), [("9f8e7d6c", "unchanged"), ("9f8e7d6c-dirty", "unchanged"), ("release", "data")]
)
def test_the_commit_s_hash_is_no_change(compare_host, commit, expected):
    source = 'const char * library_commit() { return "HASH"; }' + SOURCE
    binary = compare_host(source.replace("HASH", commit), base=source.replace("HASH", "1a2b3c4"))
    assert binary.change == expected


def test_a_changed_constant_is_not_called_unchanged(compare_host):
    binary = compare_host(SOURCE.replace("1.5f", "2.5f"))
    assert binary.change == "data"
    assert function_names(binary) == set()


def test_a_number_beside_an_assertion_is_not_taken_for_its_line(compare_host):
    source = "#include <cassert>\nint threads(int rows) { assert(rows > 0); return 4; }"
    assert function_names(compare_host(source.replace("4", "8"), base=source)) == {"threads(int)"}


@pytest.mark.parametrize("head_folder", ["head", "head of the branch"])
def test_a_table_whose_bytes_only_change_places_with_zeros_is_a_change(compare_host, head_folder):
    source = SOURCE + "static const int tiles[] = {1, 64}; int tile(int i) { return tiles[i]; }"
    assert compare_host(source.replace("{1,", "{256,"), base=source, head_folder=head_folder).change == "data"


SWITCH = """
#include <cstdio>
const char * where() { return __FILE__; }
int pick(int x) {
    switch (x) {
        case 0: return puts("zero") + 3;
        case 1: return getchar() * 5;
        case 2: return putchar(x) - 7;
        case 3: return fflush(stdout) ^ 9;
        case 4: return remove("four") | 11;
        case 5: return ferror(stdin) & 13;
    }
    return 0;
}
const char * elsewhere() { return "after the table"; }
"""


def test_a_jump_table_that_a_longer_path_has_moved_is_no_change(compare_host):
    assert compare_host(SWITCH, base=SWITCH, head_folder="head" + "-" * 80).change == "unchanged"


@pytest.mark.parametrize("head_folder", ["head", "head" + "-" * 80])
def test_a_jump_table_whose_cases_change_places_is_a_change(compare_host, tmp_path, head_folder):
    compare_host(SWITCH, base=SWITCH, head_folder=head_folder)
    library = tmp_path / head_folder / "lib"
    content = bytearray(library.read_bytes())
    table = re.search(rb"(?:..\xff\xff){6}", content, re.DOTALL).start()
    content[table : table + 8] = content[table + 4 : table + 8] + content[table : table + 4]
    library.write_bytes(content)
    (binary,) = compare_builds(tmp_path / "base", library.parent).binaries
    assert binary.change == "data"


def test_paths_that_are_as_long_in_sum_but_lie_elsewhere_are_no_change(compare_host):
    source = """
        const char * first() { return "%s/a-path-that-is-long-enough-to-be-aligned.cuh"; }
        const char * text() { return "some words that are long enough to be aligned too"; }
        const char * second() { return "%s/another-path-that-is-long-enough-to-be-aligned.cuh"; }
    """
    assert compare_host(source % ("abc", "x"), base=source % ("a", "xyz")).change == "unchanged"


def test_a_constant_that_changes_beside_a_function_names_its_reader(compare_host):
    binary = compare_host(NEIGHBOUR + SOURCE.replace("1.5f", "1.5000001f"))
    assert function_names(binary) == {"neighbour()", "scaled(float)"}


@pytest.mark.parametrize(("limit", "is_hidden"), [("7", False), ("8", True), ("0", True)])
def test_a_variable_that_changes_beside_a_function_is_a_hidden_change(
    compare_host, tmp_path, limit, is_hidden
):
    base = SOURCE + "float (*table[])(float) = {wave, slope};\n"
    compare_host(NEIGHBOUR + base.replace("limit = 7", f"limit = {limit}"), base=base)
    _, places = compare_and_map(tmp_path / "base", tmp_path / "head of the branch", None)
    assert bool(places.unplaced) == is_hidden


@pytest.mark.parametrize("entries", ["slope, wave", "wave, nullptr", "wave, cosf"])
def test_a_table_that_names_another_function_is_a_hidden_change(compare_host, tmp_path, entries):
    base = SOURCE + "float (*table[])(float) = {wave, slope};\n"
    assert compare_host(base.replace("wave, slope", entries), base=base).change == "data"
    _, places = compare_and_map(tmp_path / "base", tmp_path / "head of the branch", None)
    assert places.unplaced


def test_a_hidden_edit_in_a_stripped_library_is_a_change(compare_host):
    binary = compare_host(SOURCE.replace("calls++", "calls--"), ["-shared", "-s"])
    assert binary.change == "changed"
