"""No edit is lost to a sparse checkout, a flag of the index, a link or a Git LFS pointer."""

import hashlib
import shutil

import pytest
from support.project import git

pytestmark = pytest.mark.usefixtures("no_probe_processes")

JSON = ("--format", "json")
SLOW = '{"n=64": 2}'
READS_RULES = {"build.sh": "cat rules/* > behaviour.json"}


@pytest.mark.parametrize("mode", ["--cone", "--no-cone", "--sparse-index"])
@pytest.mark.parametrize("name", ["rules/old", "rules/new"])
def test_a_file_outside_a_sparse_checkout_counts(kd, project, mode, name):
    script = "cat rules/new > behaviour.json || cat rules/old > behaviour.json"
    project.commit(files={"build.sh": script, "rules/old": "{}", "kept/file": ""})
    project.git("sparse-checkout", "set", mode, "kept", *(["*.*"] if mode == "--no-cone" else []))
    project.write(files={name: SLOW})
    assert kd("run").code == 1


def test_what_a_sparse_checkout_leaves_out_is_not_deleted(kd, project):
    project.commit(files=READS_RULES | {"rules/old": "{}", "kept/file": ""})
    project.git("sparse-checkout", "set", "kept")
    assert not kd("run", *JSON).json["head"]["modified"]


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_a_deletion_that_is_hidden_from_git_counts(kd, project, flag):
    project.commit(files={"tuning": ""})
    project.git("update-index", flag, "tuning")
    (project.root / "tuning").unlink()
    assert kd("run", *JSON).json["head"]["modified"]


def link_behaviour(project, target, files):
    (project.root / "behaviour.json").unlink()
    (project.root / "behaviour.json").symlink_to(target)
    project.commit(files=files)


@pytest.mark.parametrize("root", ["{tmp}/a project", "../a project", "{tmp}/alias"])
def test_a_link_into_the_working_tree_gives_each_arm_its_own_file(kd, project, tmp_path, root):
    (tmp_path / "alias").symlink_to(project.root)
    link_behaviour(project, f"{root.format(tmp=tmp_path)}/real.json", {"real.json": "{}"})
    project.write(files={"real.json": SLOW})
    assert kd("run", *JSON).json["verdict"] == "slower"


def test_a_build_that_was_made_for_another_clone_does_not_read_this_one(kd, project, tmp_path):
    link_behaviour(project, project.root / "real.json", {"real.json": "{}"})
    git(tmp_path, "clone", project.root, "clone")
    kd("run", "--repo", tmp_path / "clone")
    project.write(files={"real.json": SLOW})
    assert kd("run", *JSON).json["verdict"] == "slower"


def test_a_link_to_an_ignored_file_is_named(kd, project):
    link_behaviour(project, project.root / "real.json", {"real.json": "{}", ".gitignore": "real.json"})
    result = kd("run", *JSON)
    assert result.code == 3
    assert "behaviour.json links to real.json" in result.problems


def test_a_link_from_one_prebuilt_tree_into_the_other_is_named(kd, project, tmp_path):
    link_behaviour(project, project.root / "real.json", {"real.json": "{}"})
    shutil.copytree(project.root, tmp_path / "copy", symlinks=True)
    result = kd("run", "--base-dir", tmp_path / "copy", "--head-dir", project.root, *JSON)
    assert "base has links into head's files: behaviour.json" in result.problems


def pointer_to(content, store=None):
    digest = hashlib.sha256(content.encode()).hexdigest()
    if store:
        store.write(files={f".git/lfs/objects/{digest[:2]}/{digest[2:4]}/{digest}": content})
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {len(content)}\n"


def test_each_arm_gets_the_content_of_its_lfs_pointer(project, judge_head):
    project.commit(files={"behaviour.json": pointer_to("{}", project)})
    assert judge_head(None, files={"behaviour.json": pointer_to(SLOW, project)}).json["verdict"] == "slower"


def test_an_lfs_pointer_without_its_content_is_named(judge_head):
    result = judge_head({}, files={"tiles.bin": pointer_to("tiles")})
    assert result.code == 3
    assert "tiles.bin is a Git LFS pointer" in result.problems


@pytest.mark.parametrize(
    "files", [{".lfsconfig": "[lfs]\nfetchexclude = media"}, {"build.sh": "echo fetched > media/logo.png"}]
)
def test_an_lfs_pointer_that_is_excluded_or_that_the_build_fetches(judge_head, files):
    assert judge_head({}, files=files | {"media/logo.png": pointer_to("logo")}).code == 0
