"""Where the arms come from, and what is cached."""

import pytest
from support.project import Project, git

pytestmark = pytest.mark.usefixtures("no_probe_processes")

JSON = ("--format", "json")
PAIR = ("--base", "HEAD^", "--head", "HEAD", *JSON)


def builds(result):
    return [build["status"] for build in result.json["runners"][0]["builds"].values()]


def files_of(folder):
    """Git touches an object that it finds it has already, so only the others' times count."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {path: (path.read_bytes(), "objects" in path.parts or path.stat().st_mtime_ns) for path in files}


def test_the_working_tree_counts_and_is_never_touched(kd, project):
    project.write({"n=64": 2}, {"untracked.txt": "", "build.sh": "test -e untracked.txt"})
    before = files_of(project.root)
    result = kd("run", *JSON)
    assert result.cells("slower") == {"q4_0 64", "iq4_nl 64"}
    assert result.json["head"]["modified"] is True
    assert files_of(project.root) == before


def test_one_edited_file_recompiles_one_file(kd, project, tmp_path):
    makefile = f"all: a.o b.o\n%.o: %.c\n\techo $< >> '{tmp_path}/compiled'; touch $@\n"
    project.commit(files={"build.sh": "make", "Makefile": makefile, "a.c": "", "b.c": ""})
    project.write(files={"a.c": "int first;"})
    kd("run")
    (tmp_path / "compiled").unlink()
    project.write(files={"a.c": "int second;"})
    assert kd("run").code == 0
    assert (tmp_path / "compiled").read_text() == "a.c\n"


def test_an_edited_makefile_leaves_no_stale_product(kd, project):
    makefile = "behaviour.json:\n\techo '{}' > $@\n"
    (project.root / "behaviour.json").unlink()
    project.commit(files={"build.sh": "make", "Makefile": makefile})
    project.write(files={"notes": ""})
    assert kd("run").code == 0
    project.write(files={"Makefile": makefile.replace("{}", '{"n=64": 2}')})
    assert kd("run").code == 1


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_is_hidden_from_git_counts(kd, project, flag):
    project.git("update-index", flag, "behaviour.json")
    project.write({"n=64": 2})
    assert kd("run", *JSON).json["verdict"] == "slower"


def test_the_same_pair_again_builds_nothing_until_a_setting_changes(kd, project, judge_head):
    assert builds(judge_head({"n=1": 1})) == ["built", "built"]
    assert builds(kd("run", *PAIR)) == ["cached", "cached"]
    project.configure(replace=("[build]", '[build]\nenv = { FLAGS = "-O1" }'))
    assert builds(kd("run", *PAIR)) == ["built", "built"]


def test_the_cache_keeps_to_its_bound(project, judge_head, tmp_path):
    project.configure("[cache]\nmax_gb = 0.003")
    for step in range(4):
        judge_head({f"n={step}": 1}, files={"build.sh": "head -c 1000000 /dev/zero > big"})
    assert len(list((tmp_path / "the cache/builds").iterdir())) == 2


def test_a_url_and_its_new_commits(kd, project):
    for behaviour, verdict in (({"n=64": 2}, "slower"), ({}, "faster")):
        project.commit(behaviour)
        result = kd("run", "--repo", project.root.as_uri(), "--base", "main^", "--head", "main", *JSON)
        assert result.json["verdict"] == verdict


def test_a_pull_request_is_compared_with_its_merge_base(kd, project, tmp_path):
    project.git("switch", "--detach")
    project.git("update-ref", "refs/pull/7/head", head := project.commit({"n=64": 0.5}))
    project.git("switch", "main")
    project.commit({"MUL_MAT": 0.1})
    git(tmp_path, "clone", "--no-local", project.root, "clone")
    result = kd("run", "--repo", tmp_path / "clone", "--pr", 7, *JSON)
    assert result.json["base"]["commit"] == project.first
    assert result.json["head"]["commit"] == head
    assert result.json["verdict"] == "faster"
    assert "refs/pull/8/head" in kd("run", "--pr", 8).err


def test_each_arm_gets_its_own_commit_of_a_submodule(kd, project, tmp_path):
    library = Project(tmp_path / "library")
    project.git("submodule", "add", library.root, "library")
    project.commit(files={"build.sh": "cp library/behaviour.json ."})
    library.commit({"n=48": 2})
    project.git("submodule", "update", "--remote")
    assert kd("run", *JSON).cells("slower") == {"q4_0 48", "iq4_nl 48"}
    project.commit()
    from_url = kd("run", "--repo", project.root.as_uri(), *PAIR)
    assert from_url.cells("slower") == {"q4_0 48", "iq4_nl 48"}


def test_trees_that_are_already_built(kd, project, tmp_path):
    other = Project(tmp_path / "other")
    other.write({"MUL_MAT": 0.5})
    result = kd("run", "--base-dir", project.root, "--head-dir", other.root, *JSON)
    assert result.json["verdict"] == "faster"
    assert builds(result) == ["prebuilt", "prebuilt"]


def test_a_build_failure_names_the_arm_the_error_and_the_log(judge_head):
    broken = judge_head({}, files={"build.sh": "c++ -c tile.cpp", "tile.cpp": "\nint width = undeclared;\n"})
    (problem,) = broken.json["problems"]
    assert broken.code == 1
    assert problem["message"].split(":")[0] == "head does not build"
    assert "undeclared" in problem["excerpt"]
    assert problem["log"].endswith("build.log")
    first_error = broken.json["runners"][0]["builds"]["head"]["diagnostics"][0]
    assert first_error["path"] == "tile.cpp"
    assert first_error["line"] == 2
    mended = judge_head({}, files={"tile.cpp": ""})
    assert mended.code == 3
    assert mended.json["problems"][0]["message"].split(":")[0] == "base does not build"


def test_a_build_only_runner_shows_a_mended_build_as_fixed(kd, project):
    project.configure('[[runner]]\nname = "windows"\nbuild_only = true')
    project.commit(files={"build.sh": "false"})
    project.write(files={"build.sh": "true"})
    result = kd("run", "--format", "markdown")
    assert result.code == 0
    assert "Fixed: head builds where base did not" in result.out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--base", "nope"], "no revision 'nope'"),
        (["--repo", "not a repo"], "is not a folder, a URL or OWNER/NAME"),
        (["--suite", "mulmat"], "did you mean 'mul_mat'?"),
        (["--set", "nn=3"], "did you mean 'n'?"),
        (["--set", "n"], "should look like n=48,64"),
        (["--control", "type=q4_1"], "did you mean 'q4_0'?"),
        (["--threshold", "-3"], "--threshold"),
        (["--budget", "soon"], "not a time"),
        (["--pr", "1", "--head", "main"], "--pr names head itself"),
        (["--base-dir", "gone"], "no folder gone"),
        (["--out", "probe.py/out"], "cannot write to"),
    ],
)
def test_bad_usage_names_its_cause(kd, project, arguments, words):
    result = kd("run", *arguments)
    assert result.code == 2
    assert result.out == ""
    assert words in result.err
