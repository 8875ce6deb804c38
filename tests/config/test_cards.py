"""The preset takes any AMD card, and a build must be for the runner's."""

from pathlib import Path

import pytest
from support.hip_builds import build, tile
from support.programs import require

from kerneldelta.build.recipe import make_recipe
from kerneldelta.config.load import load, parse
from kerneldelta.engine.plan import runner_for_this_machine
from kerneldelta.github import commands
from kerneldelta.gpu_targets import runs_on
from kerneldelta.hardware.cards import architectures_in_use

CARDS = ["gfx906", "gfx908", "gfx90a", "gfx950", "gfx1012", "gfx1031", "gfx1103", "gfx1152", "gfx1200"]


def node(number, version):
    return {f"sys/class/kfd/kfd/topology/nodes/{number}/properties": f"gfx_target_version {version}\n"}


def configure_step(settings, name):
    return make_recipe(settings, settings.find_runner(name), [], {}).steps[0]


@pytest.mark.parametrize("card", CARDS)
def test_the_preset_takes_the_card_that_it_finds(card):
    settings = load("llama.cpp")
    assert runner_for_this_machine(settings, [card]) == card
    assert settings.find_runner(card).labels == ("self-hosted", card)


def test_the_preset_builds_for_the_card_with_graphs_in_old_and_new_revisions():
    wanted = {"-DGGML_HIP=ON", "-DGPU_TARGETS=gfx1101", "-DAMDGPU_TARGETS=gfx1101", "-DGGML_HIP_GRAPHS=ON"}
    assert wanted <= set(configure_step(load("llama.cpp"), "gfx1101"))


def test_a_runner_may_compile_for_another_target_than_its_card_s():
    settings = parse(b'extends = "llama.cpp"\n[[runner]]\nname = "gfx1103"\ntarget = "gfx11-generic"', "a")
    assert settings.find_runner("gfx1103").arch == "gfx1103"
    assert "-DGPU_TARGETS=gfx11-generic" in configure_step(settings, "gfx1103")
    assert "-DGPU_TARGETS=gfx10-3-generic" in configure_step(settings, "gfx10-3-generic")


def test_a_misspelt_card_is_refused(kd):
    result = kd("run", "--config", "llama.cpp", "--runner", "gfx-1151")
    assert result.code == 2
    assert "any AMD card, such as gfx1151" in result.err


def test_a_comment_may_name_any_card():
    assert commands.parse("/bench n=1,2,gfx1102", load("llama.cpp")).request.runners == ["gfx1102"]


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, "gfx1036"),
        ({"HIP_VISIBLE_DEVICES": "1"}, "gfx1031"),
        ({"HSA_OVERRIDE_GFX_VERSION": "10.3.0"}, "gfx1030"),
    ],
)
def test_the_card_is_the_one_that_hip_will_show_first(machine, variables, expected):
    machine(node(1, 100306) | node(2, 100301))
    assert architectures_in_use("", variables)[0] == expected


@pytest.mark.parametrize(
    ("target", "card", "expected"),
    [
        ("gfx11-generic", "gfx1151", True),
        ("gfx11-generic", "gfx1201", False),
        ("gfx9-generic", "gfx906", True),
        ("gfx9-generic", "gfx90a", False),
        ("gfx10-3-generic", "gfx1012", False),
        ("gfx1100", "gfx1101", False),
    ],
)
def test_where_a_target_s_code_runs(target, card, expected):
    assert runs_on(target, card) == expected


@pytest.mark.parametrize(
    ("built", "runner", "complaint"),
    [
        ("gfx1151", 'arch = "gfx1151"', ""),
        ("gfx906", 'arch = "gfx1151"', "head was compiled for gfx906, not for gfx1151"),
        ("gfx11-generic", 'arch = "gfx1151"', ""),
        ("gfx1151", 'arch = "gfx1151"\ntarget = "gfx11-generic"', "not for gfx11-generic"),
        ("gfx1151", 'arch = "gfx1151;gfx906"', "not for gfx906"),
    ],
)
def test_a_library_is_held_against_the_runner_s_target(kd, tmp_path, built, runner, complaint):
    require("clang++-19")
    for arm, target in (("base", "gfx1151"), ("head", built)):
        options = ["-mcode-object-version=6", "--offload-compress"] if "generic" in target else []
        build(tmp_path / arm / "libkernels.so", tile(4), architectures=[target], options=options)
    config = f'inspect = false\nbuild.steps = ["true"]\n[[runner]]\nname = "box"\nbuild_only = true\n{runner}'
    Path("kerneldelta.toml").write_text(config)
    result = kd("run", "--base-dir", "base", "--head-dir", "head", "--format", "json")
    assert result.json["verdict"] == ("unmeasured" if complaint else "same")
    assert complaint in result.problems
