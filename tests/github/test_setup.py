"""`doctor --github`, on a repository that is set up as the manual says but for one thing."""

import shutil

import pytest
from support.act import ACTION
from support.fake_github import REPOSITORY
from support.fake_settings import machine
from support.workflow import WORKFLOWS

COPY = ACTION.partition("@")[0]


@pytest.fixture
def examine(github, kd, project):
    pinned = project.commit(files={"action.yml": "name: kerneldelta"})  # the fake has one history for all
    project.configure('[[runner]]\nname = "gfx1151"\nlabels = ["self-hosted", "GFX1151"]\n')
    kd("init", "--action", f"{COPY}@{pinned}")

    def run():
        project.commit()
        result = kd("doctor", "--github", REPOSITORY, "--format", "json")
        assert all(name.partition("/")[2].startswith(("get", "list")) for name in github.requests)
        amiss = [each for each in result.json["findings"] if each["status"] in ("warning", "problem")]
        assert all(each["fix"] for each in amiss)
        assert result.code == (3 if any(each["status"] == "problem" for each in amiss) else 0)
        return {each["check"]: each["status"] for each in amiss}

    return run


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, {}),
        ({"absent": {COPY}}, {"action": "problem"}),
        ({"private": {COPY}, "access": "user"}, {"action": "problem"}),
        ({"private": {COPY, REPOSITORY}}, {"action": "problem"}),
        ({"private": {COPY, REPOSITORY}, "access": "user"}, {}),
        ({"actions": {"enabled": False}}, {"actions": "problem"}),
        ({"machines": [machine("self-hosted", "gfx906")]}, {"runner gfx1151": "problem"}),
        ({"machines": [machine("self-hosted", "gfx1151", status="offline")]}, {"runner gfx1151": "problem"}),
        (
            {
                "machines": [],
                "owner_type": "Organization",
                "shared_machines": [machine("self-hosted", "gfx1151")],
            },
            {},
        ),
        ({"approval": "first_time_contributors"}, {"approval": "problem"}),
        ({"has_issues": False}, {"issues": "warning"}),
        ({"pages": "legacy"}, {"pages": "problem"}),
        ({"pages": None, "variables": {}}, {"pages": "warning"}),
        ({"ruleset": []}, {"branch rule": "warning"}),
        ({"ruleset": [], "protection": ["kerneldelta"]}, {}),
        ({"protection": ["gfx1151 / bench-gfx1151-1"]}, {"branch rule": "problem"}),
        ({"is_admin": False}, dict.fromkeys(["actions", "approval", "pages", "runners"], "warning")),
    ],
)
def test_each_mistake_is_found_with_its_fix(github, examine, settings, expected):
    vars(github).update(settings)
    assert examine() == expected


def test_the_files_on_the_default_branch_are_checked(examine, project):
    folder = project.root / ".github/workflows"
    (folder / "kerneldelta-runner.yml").unlink()
    assert examine() == {"workflows": "problem"}
    shutil.copytree(WORKFLOWS["check"], folder, dirs_exist_ok=True)
    main = folder / "kerneldelta.yml"
    main.write_text(main.read_text().replace("__ACTION__", f"{COPY}@v404"))
    assert examine() == {"workflows": "warning", "action": "problem", "config": "problem"}


def test_what_stands_in_the_way_is_named(github, kd, monkeypatch):
    github.absent.add("example/typo")
    assert "no repository example/typo" in kd("doctor", "--github", "example/typo").err
    assert "OWNER/NAME" in kd("doctor", "--github", "https://example.invalid/x").err
    monkeypatch.delenv("GITHUB_TOKEN")
    assert "GH_TOKEN" in kd("doctor", "--github", REPOSITORY).err
