"""A config mistake names the file, the key and the nearest valid key."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kerneldelta.config.load import load, parse
from kerneldelta.engine.plan import make_jobs
from kerneldelta.engine.request import Request
from kerneldelta.engine.suites import expected_cells
from kerneldelta.errors import InputError

SUITE = '[[suite]]\nname = "a"\ncommand = "probe"\nop = "ADD"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("treshold = 3", "unknown key 'treshold'; did you mean 'threshold'?"),
        (SUITE + "gird = {}", "suite 'a': unknown key 'gird'; did you mean 'grid'?"),
        (SUITE + 'kind = "gmml"', "unknown kind 'gmml'; did you mean 'ggml'?"),
        (SUITE + 'grid = { type = ["a b"] }', "without spaces"),
        (SUITE + "grid = { n = [] }", "grid.n: should not be empty"),
        (SUITE + 'grid = { n = [1] }\ntable = { rows = "nn" }', "did you mean 'n'?"),
        (SUITE + SUITE, "2 [[suite]] entries are named 'a'"),
        ('[suite]\nname = "a"', "write [[suite]]"),
        ('[[suite]]\nname = "a"\nop = "ADD"', "missing key 'command'"),
        ('[build]\nsteps = ["cmake . && make"]', "'&&' needs a shell"),
        ('extends = "llamacpp"', "did you mean 'llama.cpp'?"),
        ("threshold = = 3", "line 1"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("#" * 2**21, "limit of 1 MiB"),
    ],
    ids=lambda value: value[:30],
)
def test_mistakes(text, message):
    with pytest.raises(InputError, match=r"^my\.toml: ") as raised:
        parse(text.encode(), "my.toml")
    assert message in str(raised.value)


def test_a_file_saved_on_windows_reads_the_same():
    assert parse(SUITE.replace("\n", "\r\n").encode("utf-8-sig"), "a") == parse(SUITE.encode(), "a")


@given(
    st.text(max_size=40),
    st.sampled_from(["1", "[]", "{}", '"x"', "[[1]]", "[{}]", "true", "nan", "1979-05-27"]),
)
def test_no_value_gives_a_traceback(noise, value):
    for key in ("grid", "table", "cells", "timeout", "env", "kind", "runners", noise):
        for text in (f"{SUITE}{key} = {value}", f"extends = 'llama.cpp'\nsuite = {value}\nrunner = {value}"):
            with contextlib.suppress(InputError):
                assert parse(text.encode(errors="replace"), "a").threshold == 2


def test_extending_merges_entries_by_name():
    text = 'extends = "llama.cpp"\n[[suite]]\nname = "mul_mat"\ngrid = { n = [1] }\n'
    text += '[[runner]]\nname = "gfx1151"\n'
    settings = parse(text.encode(), "a")
    assert settings.suite[0].grids[0]["n"] == ("1",)
    assert len(settings.suite[0].grids[0]["type"]) == 15
    assert [(each.name, each.arch) for each in make_jobs(settings, Request())[0].plan.runners] == [
        ("gfx1151",) * 2
    ]


def test_no_suite_that_the_preset_gains_changes_a_config_s_own_of_that_name():
    released = """
        mul_mat decode prefill widths moe attention rows fusion correctness support model_shapes llama_bench
        perplexity correctness_wide other_ops mul_mat_wide attention_wide
    """
    gained = {suite.name for suite in load("llama.cpp").suite}.difference(released.split())
    assert "ops" in gained
    for name in gained:
        for keys in ('kind = "ggml"', 'command = "./probe"\nop = "A"'):
            own = f'[[suite]]\nname = "{name}"\n{keys}\ngrid = {{ n = 1 }}\n'
            (alone,) = parse(own.encode(), "a").suite
            assert alone in parse(f'extends = "llama.cpp"\n{own}'.encode(), "a").suite


def test_a_suite_that_the_preset_gained_can_be_adjusted():
    settings = parse(b'extends = "llama.cpp"\n[[suite]]\nname = "ops"\ntimed = 1', "a")
    assert [(each.kind, each.timed) for each in settings.suite if each.name == "ops"] == [("ggml-cases", 1)]


def test_the_llama_cpp_preset():
    settings = load("llama.cpp")
    for name in (
        "gfx906",
        "gfx90a",
        "gfx942",
        "gfx1030",
        "gfx1100",
        "gfx1151",
        "gfx1201",
        "cuda",
        "vulkan",
        "cpu",
    ):
        assert settings.find_runner(name).arch == name
    assert expected_cells(settings.suite[0]) == 120


def test_the_error_budget_is_one_percent_for_the_whole_fleet():
    jobs = make_jobs(load("llama.cpp"), Request(runners=["gfx906", "gfx1151"]))
    shares = [share for job in jobs for share in job.error_budgets.values()]
    assert sum(shares) == pytest.approx(0.01)


def test_an_unset_variable_is_reported_before_any_build(kd, project, tmp_path):
    project.configure(replace=("sh build.sh", "sh ${SCRIPT}"))
    result = kd("run")
    assert result.code == 2
    assert "${SCRIPT}, which is not set" in result.err
    assert not list((tmp_path / "the cache/builds").iterdir())
