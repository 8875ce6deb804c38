"""Tuning a constant of real C code."""

import re
import shlex
from pathlib import Path

import pytest
from support.programs import ROOT, require
from support.project import git

from kerneldelta.demo import make_repository

TILE = "double cost(int n) { return n > 4 ? 1000.0 / (ROWS > 4 ? 4 : ROWS) : 1000; } // @kept@\n"
PROBE = r"""
#include <stdio.h>
double cost(int), other(int);
int main(void) {
    char line[200], op[40];
    int n;
    long count;
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("@kd {\"protocol\": 1}");
    while (fgets(line, sizeof line, stdin))
        if (sscanf(line, "prepare %39s n=%d", op, &n) == 2) puts("@kd {\"ok\": true}");
        else if (sscanf(line, "time %ld", &count) == 1)
            printf("@kd {\"ns\": %.0f}\n", (*op == 'T' ? cost : other)(n) * count + count % 7);
        else puts("@kd {\"error\": 0, \"limit\": 1}");
}
"""
FILES = {
    "tile.c": TILE.replace("ROWS", "1"),
    "other.c": "double other(int n) { return 500; }\n",
    "probe.c": PROBE,
    "Makefile": "probe: tile.o other.o probe.o\n\tcc $^ -o $@\n%.o: %.c\n\techo $< >> $(LOG); cc -O1 -c $<\n",
    "kerneldelta.toml": """
[build]
steps = ["make LOG='WHERE'"]
[[suite]]
name = "rows"
command = "./probe"
grid = { op = ["TILED", "OTHER"], n = [2, 8] }
""",
}


def test_a_placeholder_is_built_incrementally_measured_once_a_code_and_patched(kd, project, tmp_path):
    require("make")
    log = tmp_path / "compiled"
    project.commit(files={name: text.replace("WHERE", str(log)) for name, text in FILES.items()})
    project.write(files={"tile.c": TILE.replace("ROWS", "@ROWS@")})
    result = kd("tune", "--vary", "ROWS=2,4,8,)", "--format", "json", "--out", tmp_path / "out")
    candidates = [(each["verdict"], each["same_as"]) for each in result.json["candidates"]]
    assert candidates == [("faster", None), ("faster", None), ("faster", {"ROWS": "4"}), ("broken", None)]
    assert sorted(log.read_text().split()) == ["other.c", "probe.c", *["tile.c"] * 5]
    assert result.json["rule"] == [{"where": {}, "values": {"ROWS": "4"}}]
    assert [cell["reached"] for cell in result.json["cells"]] == [True, True, False, False]
    assert "@ROWS@" in Path("tile.c").read_text()
    project.git("checkout", "tile.c")
    project.git("apply", tmp_path / "out/tune.patch")
    assert Path("tile.c").read_text() == TILE.replace("ROWS", "4")


def test_a_source_that_the_probe_reads_as_it_runs_keeps_equal_code_apart(kd, project, tmp_path):
    require("make")
    reader = """#include <stdio.h>
    double cost(int n) { FILE *f = fopen("kernel.cu", "r"); fscanf(f, "%d", &n); fclose(f); return n; }
    """
    files = {name: text.replace("WHERE", str(tmp_path / "compiled")) for name, text in FILES.items()}
    project.commit(files=files | {"tile.c": reader, "kernel.cu": "1000"})
    project.write(files={"kernel.cu": "@NS@"})
    result = kd("tune", "--vary", "NS=2000,500", "--format", "json")
    assert [each["verdict"] for each in result.json["candidates"]] == ["slower", "faster"]


def test_a_variable_that_the_probe_reads_keeps_equal_code_apart(kd, project):
    project.commit(files={"kernel.c": "int factor = 1;"})
    project.write(files={"kernel.c": "// @TIME_FACTOR@"})
    result = kd("tune", "--vary", "TIME_FACTOR=1.2,0.8", "--format", "json")
    assert [each["verdict"] for each in result.json["candidates"]] == ["slower", "faster"]


def test_a_placeholder_in_a_submodule_is_filled(kd, project, tmp_path, no_probe_processes):
    (inner := tmp_path / "inner").mkdir()
    (inner / "behaviour.json").write_text("{}")
    for command in ("init", "add --all", "commit --message Start"):
        git(inner, *command.split())
    project.git("submodule", "add", inner, "inner")
    project.commit(files={"build.sh": "cp inner/behaviour.json ."})
    project.write(files={"inner/behaviour.json": '{"": @F@}'})
    assert kd("tune", "--vary", "F=0.5,2", "--format", "json").json["rule"][0]["values"] == {"F": "0.5"}


@pytest.mark.alone
def test_the_manual_tunes_the_sample(kd, tmp_path, monkeypatch):
    require("make")
    require("c++")
    command = re.search(r"^kerneldelta (tune .*WIDTH.*)", (ROOT / "docs/tuning.md").read_text(), re.MULTILINE)
    make_repository(tmp_path / "sample")
    monkeypatch.chdir(tmp_path / "sample")
    Path("schedule.hpp").write_text(Path("schedule.hpp").read_text().replace("return 16;", "return @WIDTH@;"))
    result = kd(*shlex.split(command[1]), "--format", "json")
    assert result.code == 0
    verdicts = [each["verdict"] for each in result.json["candidates"]]
    assert verdicts[0] == "same"
    assert set(verdicts[1:]) <= {"slower", "faster"}  # which of them depends on the compiler
    assert len(result.json["cells"]) == 15
    assert all(cell["interval_pct"][0] > 0 for cell in result.json["cells"] if cell["best"])
