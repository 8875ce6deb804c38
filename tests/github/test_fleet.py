import json
from dataclasses import replace

import pytest
from support import records
from support.project import CONFIG
from support.workflow import either_gate, first_release, zipped

from kerneldelta.config.load import parse
from kerneldelta.engine.plan import ERROR_BUDGET
from kerneldelta.github import artifacts, paths
from kerneldelta.record import storage

TWO = '[[runner]]\nname = "a"\n[[runner]]\nname = "b"\n'
RULES = """paths = ["/src/**"]
[[suite]]
name = "attention"
command = "x"
op = "FA"
paths = ["fattn*"]
runners = ["amd"]
[[runner]]
name = "amd"
[[runner]]
name = "vulkan"
paths = ["vulkan/"]
[[runner]]
name = "windows"
build_only = true
"""


@pytest.mark.parametrize(
    ("file", "runners", "suites"),
    [
        ("src/mmq.cuh", ["amd"], ["mul_mat"]),
        ("src/fattn.cuh", ["amd"], ["mul_mat", "attention"]),
        ("src/vulkan/mm.comp", ["amd", "vulkan"], ["mul_mat"]),
        ("CMakeLists.txt", ["windows"], []),
    ],
)
def test_path_rules(file, runners, suites):
    settings = parse(f'paths = ["CMakeLists.txt"]\n{CONFIG}{RULES}'.encode(), "config")
    request = paths.called_for(settings, [file, "docs/src/a.md"])
    assert request.runners == runners
    assert request.suites == suites
    assert paths.called_for(settings, ["docs/src/a.md"]) is None


def test_the_llama_preset_measures_hip_changes_only():
    settings = parse(b'extends = "llama.cpp"\n[[runner]]\nname = "gfx1151"', "config")
    assert "mul_mat" in paths.called_for(settings, ["ggml/src/ggml-cuda/mmq.cuh"]).suites
    assert "mul_mat" in paths.called_for(settings, ["ggml"]).suites  # a submodule
    assert paths.called_for(settings, ["ggml/src/ggml-metal/ggml-metal.m", "README.md"]) is None


@pytest.mark.parametrize(
    ("folder", "runners"),
    [
        ("cuda", "gfx1151 cuda second-backend own-paths unknown"),
        ("hip", "gfx1151 second-backend own-paths unknown"),
        ("vulkan", "vulkan second-backend own-paths unknown"),
        ("rpc", "own-paths unknown"),
        ("cpu", "cpu own-paths unknown"),
    ],
)
def test_the_preset_s_paths_follow_each_runner_s_backend(folder, runners):
    config = """extends = "llama.cpp"
    runner = [
        { name = "gfx1151" }, { name = "cuda" }, { name = "vulkan" }, { name = "cpu" },
        { name = "second-backend", arch = "gfx906", env = { CMAKE_EXTRA = "-DGGML_VULKAN=on" } },
        { name = "own-paths", arch = "gfx906", paths = ["/ggml"] },
        { name = "unknown" },
    ]"""
    request = paths.called_for(parse(config.encode(), "config"), [f"ggml/src/ggml-{folder}/a.cpp"])
    assert set(request.runners) == set(runners.split())


def test_shards_boards_and_a_build_only_runner(github, workflow, project, propose):
    project.configure(
        '[[runner]]\nname = "a"\narch = "cpu"\nshards = 2\nlabels = ["self-hosted", "rack"]\n'
        '[[runner]]\nname = "b"\narch = "cpu"\n[[runner]]\nname = "windows"\nbuild_only = true\n'
    )
    number = github.open_pull(propose({"type=iq4_nl n=64": 2}))
    planned = workflow.push(number)
    assert planned.jobs == ["bench-a-1", "bench-a-2", "bench-b-1", "bench-windows-1"]
    assert json.loads(planned.outputs["matrix"])[0]["labels"] == ["self-hosted", "rack"]
    workflow.bench(planned)
    workflow.report(planned)
    assert "Slower: 1 of 4 shapes" in github.said(number)[0]
    assert "reproduced on a second board" in github.said(number)[0]
    cells = [
        cell
        for part in storage.load(workflow.folder / "report").parts
        for suite in part.suites
        for cell in suite.cells
    ]
    assert ERROR_BUDGET / 4 < sum(cell.error_budget for cell in cells) <= ERROR_BUDGET
    assert "bench-windows-1" not in workflow.command(number, "/bench mul_mat").jobs


@pytest.mark.parametrize(
    ("required", "meanwhile", "finally_"), [("true", None, "failure"), ("false", "success", "success")]
)
@first_release
def test_an_offline_runner_holds_no_result_back(
    github, workflow, project, propose, monkeypatch, required, meanwhile, finally_
):
    project.configure(f"{TWO}required = {required}\n")
    number = github.open_pull(head := propose())
    planned, seen, clock = workflow.push(number), [], [0]

    def an_hour_passes(_):
        seen.append((github.said(number)[0], github.check(head).get("conclusion")))
        clock[0] += 3601

    monkeypatch.setattr("kerneldelta.github.client.pause", an_hour_passes)
    monkeypatch.setattr("kerneldelta.github.fleet.monotonic", lambda: clock[0])
    workflow.hand_in(planned, records.part(records.grid(), "a"))
    github.jobs["bench-b-1"] = "queued"
    workflow.report(planned)
    [(comment, conclusion)] = seen
    assert "Still waiting" in comment
    assert "Same: 12 shapes" in comment
    assert conclusion == meanwhile
    assert "b: no runner took the job within 60 minutes" in github.said(number)[0]
    assert "Still waiting" not in github.said(number)[0]
    assert github.check(head)["conclusion"] == finally_


@pytest.mark.parametrize(
    ("ending", "words"), [("cancelled", "was cancelled"), ("failure", "failed or was lost")]
)
@either_gate
def test_a_job_that_left_nothing_is_not_tested(github, workflow, project, propose, ending, words):
    project.configure(TWO)
    planned = workflow.push(number := github.open_pull(propose()))
    workflow.hand_in(planned, records.part(records.grid({("q4_0", 64): 2}), "a"))
    github.jobs["bench-b-1"] = ending
    reported = workflow.report(planned)
    assert reported.outputs["verdict"] == "slower"
    assert reported.code == (3 if ending == "failure" and workflow.gate == "check" else 0)
    assert f"b: the job {words}" in github.said(number)[0]
    assert "not tested: b" in github.said(number)[0]


def test_an_optional_runner_alone_blocks_nothing_by_its_absence(github, workflow, project, propose):
    project.configure('[[runner]]\nname = "a"\nrequired = false\n')
    planned = workflow.push(github.open_pull(head := propose()))
    github.jobs["bench-a-1"] = "cancelled"
    assert workflow.report(planned).outputs["verdict"] == "unmeasured"
    assert github.check(head)["conclusion"] == "neutral"


@first_release
def test_a_cancelled_workflow_closes_its_check(github, workflow, propose, monkeypatch):
    def cancel(_):
        raise KeyboardInterrupt

    planned = workflow.push(number := github.open_pull(head := propose()))
    monkeypatch.setattr("kerneldelta.github.client.pause", cancel)
    workflow.report(planned)
    assert "the workflow was cancelled" in github.said(number)[0]
    assert github.check(head)["conclusion"] == "failure"


def test_bad_artifacts_are_refused_with_their_reason(github, workflow, project, propose, monkeypatch):
    monkeypatch.setattr(artifacts, "MAX_ARTIFACT_BYTES", 2**20)
    monkeypatch.setattr(storage, "MAX_RUN_BYTES", 2**20)
    project.configure('[[runner]]\nname = "a"\nshards = 10\n')
    planned = workflow.push(number := github.open_pull(head := propose()))

    def packed(shard, cells=(), suite="mul_mat", **changes):
        part = records.part(list(cells), "a", suite, shard=shard)
        return workflow.packed(replace(workflow.record(planned, part), **changes))

    uploads = {
        "": packed(1, records.grid()),
        "two runs both measured": packed(2, records.grid()),
        "it compares other commits": packed(3, head=records.run().head),
        "it follows another plan": packed(4, plan=replace(planned.plan, controls=[{}])),
        "it holds the results of another job": packed(1),
        "it holds a suite that was not asked for": packed(6, records.grid(), "other"),
        "it is not a readable zip file": b"PK nonsense",
        "run.json: not JSON": zipped("[" * 100_000),
        "it unpacks to more than the limit": zipped(" " * 2**21),
        "larger than the limit": b" " * 2**21,
    }
    for shard, archive in enumerate(uploads.values(), 1):
        workflow.upload(f"bench-a-{shard}", archive)
    workflow.report(planned)
    for shard, reason in list(enumerate(uploads, 1))[1:]:
        assert f"a, shard {shard}: its artifact was refused: {reason}" in github.said(number)[0]
    assert github.check(head)["conclusion"] == "failure"
