import csv
import shutil
import subprocess
from pathlib import Path

import pytest
from support.hip_builds import DPP_REDUCTION, PRELUDE, SHUFFLE_REDUCTION, build, tile
from support.programs import require


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    root = tmp_path_factory.mktemp("builds")
    for side, source in (("base", SHUFFLE_REDUCTION + tile(8)), ("head", DPP_REDUCTION + tile(300))):
        build(root / side / "libk.so", source, architectures=["gfx906"])
    return root / "base", root / "head"


def test_the_json_is_the_usual_document_and_a_spill_is_no_verdict(kd, builds):
    result = kd("inspect", *builds, "--format", "json")
    assert result.code == 0
    assert result.json["verdict"] == "same"
    assert result.json["cells"] == []
    worst, other = result.json["kernels"]
    assert worst["binary"] == "libk.so"
    assert worst["arch"] == "gfx906"
    assert worst["change"] == "changed"
    assert worst["head"]["vgpr_spills"] > worst["base"]["vgpr_spills"]
    assert other["name"] == "reduce(float*)"
    assert other["instructions"]["ds_bpermute"] == {"base": 5, "head": 1}


def test_the_stored_run_gives_the_same_report_again(kd, builds):
    result = kd("inspect", *builds, "--format", "markdown", "--out", "out")
    assert "5 ds_bpermute → 1, 4 DPP added" in result.out
    assert result.out == Path("out/report.md").read_text()
    assert result.out == kd("report", "out", "--format", "markdown").out


def test_the_terminal_shows_the_kernels(kd, builds):
    shown = kd("inspect", *builds).out
    assert "2 of 2 GPU kernels changed on gfx906; tile now spills" in shown
    assert "reduce" in shown


def test_a_files_name_stays_text(kd, builds):
    for side in builds:
        shutil.copytree(side, side.name)
    Path("head/libk.so").rename("head/<img src=x>|[a](b).so")
    report = kd("inspect", "base", "head", "--format", "markdown").out
    assert "\\<img src=x\\>\\|\\[a\\](b).so" in report
    assert "<img src=x>" not in report


def test_an_unknown_form_is_unmeasured(kd):
    Path("ggml-hip.dll").write_bytes(b"MZ" + bytes(100))
    result = kd("inspect", "ggml-hip.dll", "ggml-hip.dll", "--format", "json")
    assert result.code == 3
    assert result.json["verdict"] == "unmeasured"
    assert result.json["unread"][0]["reason"] == "a Windows binary"


@pytest.mark.parametrize(
    ("base", "head", "message"),
    [
        ("gone", "notes.txt", "gone: no such file"),
        ("notes.txt", "notes.txt", "not an ELF file"),
        ("blank", "notes.txt", "the file is empty"),
        ("folder", "notes.txt", "only folder is a folder"),
        ("folder", "folder", "build them first"),
    ],
)
def test_bad_input_is_refused(kd, base, head, message):
    Path("notes.txt").write_text("notes")
    Path("blank").touch()
    Path("folder").mkdir()
    result = kd("inspect", base, head)
    assert result.code == 2
    assert result.out == ""
    assert message in result.err


def test_a_build_only_runner_reports_the_kernels_and_that_nothing_ran_them(kd, project):
    step = f"{require('clang++-19')} -O3 -nogpuinc -nogpulib --offload-arch=gfx1201 -c k.hip -o k.o"
    config = f'build.steps = ["{step}"]\n[[runner]]\nname = "rdna4"\narch = "gfx1201"\nbuild_only = true\n'
    for source in (SHUFFLE_REDUCTION, DPP_REDUCTION):
        project.commit({}, {"k.hip": PRELUDE + source, "kerneldelta.toml": config})
    result = kd("run", "--base", "HEAD^", "--head", "HEAD", "--format", "markdown")
    assert result.code == 0
    assert "1 of 1 GPU kernel changed on gfx1201; reduce has 5 ds_bpermute → 1, 4 DPP added" in result.out
    assert "nothing was timed" in result.out


def test_csv_has_a_row_for_each_kernel(kd, builds):
    worst, other = csv.DictReader(kd("inspect", *builds, "--format", "csv").out.splitlines())
    assert int(worst["head_vgpr_spills"]) > int(worst["base_vgpr_spills"])
    assert other["name"] == "reduce(float*)"
    assert other["change"] == "changed"


def test_gpu_code_that_is_only_in_a_static_library_is_named(kd):
    build(Path("k.o"), tile(8))
    Path("tree").mkdir()
    shutil.copy(require("true"), "tree/program")
    subprocess.run([require("ar"), "rc", "tree/libk.a", "k.o"], check=True)
    result = kd("inspect", "tree", "tree", "--format", "json")
    assert result.code == 3
    assert [unread["binary"] for unread in result.json["unread"]] == ["libk.a"]
