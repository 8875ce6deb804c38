"""The stages, called one by one on a real repository."""

import pytest

from kerneldelta.build.sources import ArmSpec, SourceSpec, two_revisions
from kerneldelta.engine.building import build
from kerneldelta.engine.comparison import compare, only_build
from kerneldelta.engine.inspecting import inspect
from kerneldelta.engine.measuring import measure
from kerneldelta.engine.plan import job_for_this_machine
from kerneldelta.engine.request import Request
from kerneldelta.engine.workspace import open_workspace
from kerneldelta.judge.verdict import judge
from kerneldelta.progress import Progress
from kerneldelta.record import storage


@pytest.fixture
def job(project):
    return job_for_this_machine(Request())


def test_each_stage_adds_only_its_own_part_to_the_record(project, job, tmp_path):
    sources = two_revisions(".", project.first, project.commit({"n=64": 2}))
    with open_workspace(job, sources, tmp_path / "out", Progress()) as workspace:
        part = workspace.parts["head"]
        assert part.builds == {}

        builds = build(workspace)
        assert [built.status for built in part.builds.values()] == ["built", "built"]
        assert part.code is None

        builds = inspect(workspace, builds)
        assert part.code is not None
        assert part.suites == []

        measure(workspace, builds)
    assert judge(storage.load(tmp_path / "out")).verdict == "slower"


def test_stages_that_were_left_out_give_no_pass(project, job, tmp_path):
    sources = two_revisions(".", project.first, project.commit({"n=64": 2}))
    with open_workspace(job, sources, tmp_path / "out", Progress()) as workspace:
        build(workspace)
    assert judge(storage.load(tmp_path / "out")).verdict == "unmeasured"


def test_building_alone_says_whether_head_builds(project, job, tmp_path):
    sources = two_revisions(".", project.first, project.commit(files={"build.sh": "exit 1"}))
    (run,) = only_build(job, sources, tmp_path / "out", Progress())
    assert judge(run).verdict == "broken"
    assert run.parts[0].suites == []


def test_several_candidates_share_the_baseline_and_get_a_run_each(project, job, tmp_path):
    heads = [
        project.commit({"n=64": 2}),
        project.commit({"n=64": 0.5}),
        project.commit({"n=48": "wrong"}),
        project.commit({"start": "crash"}),
        project.commit({}, {"build.sh": "exit 1"}),
    ]
    sources = SourceSpec(".", ArmSpec(project.first), [ArmSpec(head) for head in heads])
    runs = compare(job, sources, tmp_path / "out", Progress())
    assert [run.head.commit for run in runs] == heads
    assert [judge(run).verdict for run in runs] == ["slower", "faster", "broken", "broken", "broken"]
    slower, faster = (run.parts[0].suites[0].cells[0].launches[0] for run in runs[:2])
    assert slower.base.samples == faster.base.samples
    assert storage.load(tmp_path / "out/head-2") == runs[1]
