"""What test-backend-ops has shown of base is used again, but never against head."""

import pytest
from support.programs import require

from kerneldelta.build import overlap

TOOL = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int wrong_at(void) { return 0; }
int main(int count, char ** words) {
    const char * only = NULL, * sick = getenv("SICK_AT");
    for (int i = 1; i < count; i++) if (!strcmp(words[i - 1], "-o")) only = words[i];
    FILE * log = fopen(getenv("CASE_LOG"), "a");
    puts("Backend 1/1: ROCm0");
    for (int n = 1; n <= 300; n++) {
        char name[40];
        sprintf(name, "MUL_MAT(n=%d)", n);
        if (only && !strstr(only, name)) continue;
        fprintf(log, "%s\n", getenv("KERNELDELTA_ARM"));
        printf("  %s: %s\n", name, n == wrong_at() || (sick && n == atoi(sick)) ? "FAIL" : "OK");
    }
    puts("1/1 backends passed");
}
"""
CONFIG = """
[build]
steps = ["sh build.sh"]
[[suite]]
name = "ops"
kind = "test-backend-ops"
"""
BUILD = "mkdir bin; cc -O0 tool.c -o bin/test-backend-ops\n"


@pytest.fixture
def judge_tool(kd, project, tmp_path, monkeypatch):
    """Gives the result, and how many cases base and head have run for it."""
    require("cc")
    monkeypatch.setenv("CASE_LOG", str(log := tmp_path / "cases"))
    project.commit(files={"tool.c": TOOL, "kerneldelta.toml": CONFIG, "build.sh": BUILD})
    project.git("tag", "base")

    def run(source, *options):
        log.write_text("")
        project.commit(files={"tool.c": source})
        result = kd(
            "run", "--base", "base", "--head", "HEAD", "--format", "json", "--out", tmp_path / "out", *options
        )
        return result, [log.read_text().count(arm) for arm in ("base", "head")]

    return run


def wrong_at(n):
    return TOOL.replace("return 0;", f"return {n};")


def test_base_runs_once_and_again_only_where_head_fails(judge_tool):
    assert judge_tool(wrong_at(1000))[1] == [300, 300]
    assert judge_tool(wrong_at(2000))[1] == [0, 300]
    result, (on_base, on_head) = judge_tool(wrong_at(7))
    assert result.json["verdict"] == "broken"
    assert on_base == on_head - 299


def test_a_machine_that_has_since_fallen_sick_blames_nobody(kd, judge_tool, monkeypatch):
    assert kd("build").code == 0
    monkeypatch.setenv("SICK_AT", "7")
    result, (on_base, _) = judge_tool(wrong_at(1000))
    assert on_base < 300
    assert [check["status"] for check in result.json["checks"] if check["status"] != "correct"] == ["shared"]


def test_nothing_is_kept_for_other_variables(judge_tool):
    judge_tool(wrong_at(1000))
    assert judge_tool(wrong_at(2000), "--base-env", "GGML_CUDA_FORCE_MMQ=1")[1] == [300, 300]


def test_with_the_same_machine_code_head_runs_a_sample_and_the_report_says_so(judge_tool, tmp_path):
    result, counts = judge_tool(TOOL + "// a comment\n")
    assert (result.json["verdict"], counts) == ("same", [300, 75])
    assert "225 more not run, as they reach no changed code" in (tmp_path / "out/report.md").read_text()
    assert judge_tool(TOOL + "// another\n", "--full")[1] == [0, 300]


def test_base_is_tested_while_head_is_built(project, judge_tool, monkeypatch):
    monkeypatch.setattr(overlap, "_IDLE_SHARE", -1)
    monkeypatch.setattr(overlap, "_BYTES_A_CORE", 0)
    # Head's build ends well only once base has run a case.
    waits = (
        'grep -q 1000 tool.c || exit 0; timeout 30 sh -c "until grep -q base $CASE_LOG; do sleep 0.05; done"'
    )
    project.commit(files={"build.sh": BUILD + waits})
    project.git("tag", "--force", "base")
    result, counts = judge_tool(wrong_at(1000))
    assert (result.json["verdict"], counts) == ("same", [300, 300])
