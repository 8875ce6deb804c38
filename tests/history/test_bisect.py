import csv
import io
import json

import pytest

SLOW = {"type=iq4_nl n=64": 1.25}
NO_BUILD = {"build.sh": "exit 1\n"}
BUILDS = {"build.sh": "true\n"}


def commits(project, *behaviours):
    """A commit for each; None does not build."""
    return [
        project.commit(behaviour, (NO_BUILD if behaviour is None else BUILDS) | {"number": str(number)})
        for number, behaviour in enumerate(behaviours)
    ]


@pytest.fixture
def bisect(kd, project):
    return lambda *options: kd(
        "bisect", "--good", project.first, "--bad", "HEAD", "--format", "json", *options
    )


def test_it_finds_a_slowdown_and_times_only_the_cell_that_moved(bisect, project, tmp_path):
    made = commits(project, *[{}] * 4, *[SLOW] * 3)
    result = bisect("--out", tmp_path / "out")
    assert result.code == 0
    assert result.json["culprit"] == made[4]
    assert result.json["finding"] == "slower"
    assert result.json["against_parent"][0]["faster_pct"] == pytest.approx(-20, abs=0.5)
    ends, *later = (json.loads(path.read_text()) for path in sorted(tmp_path.glob("out/runs/*/run.json")))
    assert len(ends["parts"][0]["suites"][0]["cells"]) == 4
    assert {len(run["parts"][0]["suites"][0]["cells"]) for run in later} == {1}
    assert later[-1]["base"]["commit"] == made[3]
    assert later[-1]["head"]["commit"] == made[4]


def test_it_finds_a_gain_and_can_be_told_which_change_to_follow(bisect, project):
    gain = {"type=q4_0 n=48": 0.1}
    made = commits(project, gain, gain | SLOW)
    assert bisect().json["culprit"] == made[1]
    assert bisect("--find", "faster").json["culprit"] == made[0]


@pytest.mark.parametrize("fault", [{"n=48": "wrong"}, {"n=48": "crash"}, {"start": "crash"}])
def test_it_finds_what_broke_before_what_slowed(bisect, project, fault):
    made = commits(project, SLOW, SLOW | fault, SLOW | fault)
    found = bisect().json
    assert found["culprit"] == made[1]
    assert found["finding"] == "broken"


def test_it_finds_the_commit_that_broke_the_build(bisect, project):
    made = commits(project, {}, None, None)
    assert bisect().json["culprit"] == made[1]


def test_it_steps_over_commits_that_do_not_build(bisect, project):
    made = commits(project, {}, None, None, None, {}, SLOW, SLOW)
    found = bisect().json
    assert found["culprit"] == made[5]
    assert "skipped" in [step["decision"] for step in found["steps"]]


def test_it_names_no_culprit_behind_a_commit_that_does_not_build(bisect, project):
    made = commits(project, {}, None, SLOW)
    result = bisect()
    assert result.code == 3
    assert result.json["culprit"] is None
    assert set(result.json["candidates"]) == set(made[1:])


def test_it_blames_nobody_for_a_creep(bisect, project):
    commits(project, *({"n=64": 1.008**step} for step in range(1, 7)))
    result = bisect()
    assert result.code == 3
    assert result.json["culprit"] is None
    assert "spread over several commits" in result.json["reason"]


def test_it_looks_inside_a_merged_branch(bisect, project):
    project.git("switch", "--create", "topic")
    made = commits(project, {}, SLOW, SLOW)
    project.git("switch", "main")
    project.commit(files={"other": "x"})
    project.git("merge", "--no-edit", "topic")
    assert bisect().json["culprit"] == made[1]


def test_it_says_so_when_nothing_moved_or_time_ran_out(bisect, project):
    commits(project, {})
    result = bisect()
    assert result.code == 3
    assert result.json["culprit"] is None
    assert "nothing is broken, slower or faster" in result.json["reason"]
    commits(project, SLOW)
    assert bisect("--budget", "0.001s").code == 3


def test_ends_in_the_wrong_order_are_refused(kd, project):
    project.commit(SLOW)
    result = kd("bisect", "--good", "HEAD", "--bad", "HEAD^")
    assert result.code == 2
    assert "not an ancestor" in result.err
    assert "same commit" in kd("bisect", "--good", "HEAD", "--bad", "HEAD").err


def test_a_commit_subject_stays_text_in_every_format(kd, project):
    culprit = project.commit(SLOW, message="=1+1 <b>@team</b>")
    shown = {
        name: kd("bisect", "--good", "HEAD^", "--bad", "HEAD", "--format", name).out
        for name in ("term", "markdown", "csv", "html")
    }
    assert all(culprit[:8] in text for text in shown.values())
    assert "<b>" not in shown["html"] + shown["markdown"]
    assert list(csv.reader(io.StringIO(shown["csv"])))[-1][1].startswith("'=1+1")
