"""Options are obeyed or refused, and never taken for something else."""

import os
from pathlib import Path

import pytest
from support.project import SCRIPTED_LLAMA_BENCH, git

from kerneldelta.config.settings import Settings
from kerneldelta.engine.request import Request
from kerneldelta.engine.suites import chosen_suites
from kerneldelta.errors import InputError

JSON = ("--format", "json")
EQUAL_ARMS = "the same code with the same settings"
RUN_OPTIONS = ("--head", "--base", "--repo", "--runner", "--suite", "--head-dir", "--out", "--shard")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        *((["run", option, ""], f"{option} is empty") for option in RUN_OPTIONS),
        (["run", "--head="], "--head is empty"),
        (["run", "--suite", ","], "--suite names no suite"),
        (["bisect", "--good", "", "--bad", "main"], "--good is empty"),
        (["nightly", "--head", " "], "--head is empty"),
        (["run", "--head", "^main"], "no revision '^main'"),
        (["run", "--base", "main^!"], "no revision 'main^!'"),
        (["run", "--head-env", "A=1", "--head-env", "A=2"], "A is given twice"),
        (["run", "--base-build-env", "A=1", "--base-build-env", "A="], "A is given twice"),
        (["run", "--head-dir", ".", "--head-build-env", "A=1"], "would have no effect"),
    ],
)
def test_a_doubtful_option_is_refused(kd, project, arguments, words):
    result = kd(*arguments)
    assert result.code == 2
    assert words in result.err


@pytest.mark.parametrize("revision", ["main", "main~0"])
@pytest.mark.usefixtures("no_probe_processes")
def test_a_tag_that_shadows_a_branch_is_refused(kd, project, revision):
    project.git("tag", "main")
    project.commit({"n=64": 2})
    assert "refs/tags/main or refs/heads/main" in kd("run", "--head", revision).err
    assert kd("run", "--base", "refs/tags/main", "--head", "refs/heads/main").code == 1


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (("timeout", 'env = { TIME_FACTOR = "${TILE:-1}" }\ntimeout'), []),
        (("timeout", 'env = { TIME_FACTOR = "${TILE}" }\ntimeout'), ["--base-env", "TILE=1"]),
        (('command = "', 'command = "env TIME_FACTOR=${TILE} '), ["--base-env", "TILE=1"]),
    ],
)
def test_an_arm_s_variable_reaches_the_suite(kd, project, change, options):
    project.configure(replace=change)
    assert kd("run", "--head-env", "TILE=2", *options, *JSON).json["verdict"] == "slower"


def test_a_variable_that_only_one_arm_has_names_the_other(kd, project):
    project.configure(replace=("probe.py", "probe.py ${TILE}"))
    assert "suite 'mul_mat' on base" in kd("run", "--head-env", "TILE=2").err


def test_an_arm_s_variable_reaches_a_tool_s_command(kd, monkeypatch):
    monkeypatch.setenv("OPTION_LOG", "options")
    command = f"{SCRIPTED_LLAMA_BENCH} -ub ${{UB}}"
    Path("model.gguf").touch()
    suite = f'[[suite]]\nname = "bench"\nkind = "llama-bench"\ncommand = "{command}"'
    Path("kerneldelta.toml").write_text(f'models = ["model.gguf"]\n{suite}')
    kd("run", "--base-dir", ".", "--head-dir", ".", "--base-env", "UB=1", "--head-env", "UB=2")
    assert {line[:5] for line in Path("options").read_text().splitlines()} == {"-ub 1", "-ub 2"}


def test_an_arm_s_build_variable_reaches_the_config_s(kd, project):
    project.configure(replace=("[build]", '[build]\nenv = { FACTOR = "${TILE:-1}" }'))
    project.commit(files={"build.sh": """echo '{"n=64": '$FACTOR'}' > behaviour.json"""})
    assert kd("run", "--head-build-env", "TILE=2", *JSON).json["verdict"] == "slower"


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--base", "HEAD^", "--head", "HEAD"],
        ["--base-dir", ".", "--head-dir", "../a project"],
        ["--base-env", "A=1", "--head-env", "A=1"],
        ["--head-env", "COLUMNS=140"],
    ],
)
@pytest.mark.usefixtures("no_probe_processes")
def test_equal_arms_get_a_warning(kd, project, options):
    project.commit()
    result = kd("run", *options, *JSON)
    assert EQUAL_ARMS in result.problems
    assert result.json["verdict"] == "same"


@pytest.mark.parametrize(
    "options", [["--base", "HEAD^"], ["--head-env", "A=1"], ["--base-build-env", "A=1"], ["--head-dir", "."]]
)
@pytest.mark.usefixtures("no_probe_processes")
def test_arms_that_differ_get_none(kd, project, options):
    project.commit({"n=1": 1})
    assert EQUAL_ARMS not in kd("run", *options, *JSON).problems


@pytest.mark.usefixtures("no_probe_processes")
def test_a_night_that_compares_a_commit_with_itself_gets_none(kd, project, tmp_path):
    kd("nightly", "--history", tmp_path / "history", "--out", tmp_path / "out")
    assert EQUAL_ARMS not in kd("report", tmp_path / "out", *JSON).problems


def grids_for(**axes):
    suites = [
        {"name": "rows", "grid": [{"op": ["A", "C"], "n": 1}, {"op": "B", "k": 2}]},
        {"name": "other", "op": "D", "grid": {"m": 3}},
    ]
    suites = [suite | {"kind": "probe", "command": "none"} for suite in suites]
    chosen = chosen_suites(Settings.model_validate({"suite": suites}), Request(grid=axes), None)
    return [" ".join([*grid.pop("op"), *grid]) for suite in chosen for grid in suite.grids]


@pytest.mark.parametrize(
    ("ops", "grids"),
    [(("A",), ["A n"]), (("B", "C"), ["C n", "B k"]), (("D",), ["D m"]), (("X",), ["X n", "X k", "X m"])],
)
@pytest.mark.usefixtures("no_probe_processes")
def test_an_operation_keeps_its_own_axes(ops, grids):
    assert grids_for(op=ops) == grids


def test_an_axis_of_another_operation_is_refused():
    with pytest.raises(InputError, match="parameter 'k'"):
        grids_for(op=("A",), k=("5",))


@pytest.mark.parametrize(
    "options", ["--sandbox", "--shard 2/2", "--budget 90s", "--threshold 2.1234567", "--head-env A=1"]
)
@pytest.mark.usefixtures("no_probe_processes")
def test_the_reproduce_command_keeps_an_option(kd, project, options):
    project.configure("[sandbox]\nenabled = false")
    assert options in " ".join(kd("run", *options.split(), *JSON).json["reproduce"])


@pytest.mark.usefixtures("no_probe_processes")
def test_the_reproduce_command_of_a_night_names_its_nightly_suites(kd, project, tmp_path):
    project.configure('when = "nightly"')
    kd("nightly", "--history", tmp_path / "history", "--out", tmp_path / "out")
    assert "--suite mul_mat" in " ".join(kd("report", tmp_path / "out", *JSON).json["reproduce"])


@pytest.mark.parametrize("command", ["run", "nightly"])
def test_paths_that_are_not_utf_8(kd, project, tmp_path, monkeypatch, command):
    odd = tmp_path / os.fsdecode(b"caf\xe9")
    git(tmp_path, "clone", "--quiet", project.root, odd / "clone")
    monkeypatch.setenv("KERNELDELTA_CACHE", str(odd / "cache"))
    assert kd(command, "--repo", odd / "clone", "--out", odd / "out").code == 0
    assert kd("report", odd / "out").code == 0


@pytest.mark.parametrize("mistake", [["--head", "nope"], ["--suite", "nope"]])
def test_a_run_that_never_starts_leaves_no_earlier_pass(kd, project, tmp_path, mistake):
    kd("run", "--out", tmp_path / "out")
    kd("run", "--out", tmp_path / "out", *mistake)
    assert kd("report", tmp_path / "out").code == 2
    assert kd("report", tmp_path / "out/earlier-run.json").code == 0


@pytest.mark.usefixtures("no_probe_processes")
def test_a_run_may_replace_the_one_that_it_repeats(judge_head, tmp_path):
    judge_head({"n=64": 2}, "--out", tmp_path / "out")
    assert judge_head({"n=64": 4}, "--only-moved", tmp_path / "out", "--out", tmp_path / "out").code == 1
