"""Everything but the source that decides what a build produces."""

import contextlib
import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..config.settings import Runner, Settings
from ..config.suites import Suite
from ..errors import InputError
from ..hardware import host
from ..process import environment
from ..resources import kernels_folder
from . import toolchain
from .cache import key_of


@dataclass(frozen=True)
class Recipe:
    written: list[str]  # the steps as the config has them, which is safe to record
    steps: list[list[str]]
    common_steps: int  # how many come from [build]; the rest are those of the chosen suites
    env: dict[str, str]
    timeout: float
    versions: dict[str, str]
    key: str  # the same whichever suites are chosen


def runner_variables(
    runner: Runner, *layers: Mapping[str, str], own: Mapping[str, str] | None = None
) -> dict[str, str]:
    """The KERNELDELTA_ variables with each layer over them. A value may refer to those before it.

    `own` holds the variables of one arm alone. Every layer sees them, and none replaces them.
    """
    own = own or {}
    variables = {
        "KERNELDELTA_INCLUDE": str(kernels_folder()),
        "KERNELDELTA_ARCH": runner.arch,
        "KERNELDELTA_TARGET": runner.target or runner.arch,
        "KERNELDELTA_BACKEND": host.backend_for(runner.arch),
        "KERNELDELTA_DEVICE": runner.device,
        "KERNELDELTA_DEVICES": ",".join(runner.cards),
    }
    for layer in layers:
        for name, value in layer.items():
            if name not in own:
                variables[name] = environment.expand(value, {**os.environ, **variables, **own})
    return {**variables, **own}


def split_command(line: str, variables: Mapping[str, str]) -> list[str]:
    """Splits a command line into arguments, and expands the variables in each.

    A value with spaces stays one argument. A word that expands to nothing is dropped, but a literal ""
    is kept. The result is never an empty list.
    """
    known = {**os.environ, **variables}
    argv = []
    for word in shlex.split(line):
        expanded = environment.expand(word, known)
        if expanded or word == "":
            argv.append(expanded)
    return argv or [""]


def make_recipe(
    settings: Settings, runner: Runner, suites: Sequence[Suite], own: Mapping[str, str]
) -> Recipe:
    """The recipe for building these suites on a runner. `own` holds the variables of one arm alone."""
    env = _build_variables(settings, runner, own)
    del env["KERNELDELTA_DEVICE"], env["KERNELDELTA_DEVICES"]  # two cards of one machine share their builds
    written = [*settings.build.steps, *_steps_of(suites)]
    steps = [split_command(step, env) for step in written]
    possible = steps[: len(settings.build.steps)]
    for step in _steps_of([*settings.suite, *suites]):
        with contextlib.suppress(InputError):  # a suite that is not chosen may lack a variable
            possible.append(split_command(step, env))
    versions = toolchain.versions(env)
    key = key_of(
        possible,
        len(settings.build.steps),
        environment.affecting_builds(os.environ) | env,
        versions,
        toolchain.fingerprint([argv[0] for argv in possible], env),
        toolchain.outside_files(possible, env),
        (kernels_folder() / "probe.hpp").read_text(encoding="utf-8"),
        (kernels_folder() / "build/through_ccache.sh").read_text(encoding="utf-8"),
        host.cpu_model(),
        host.cpu_features(),
    )
    return Recipe(written, steps, len(settings.build.steps), env, settings.build.timeout, versions, key)


def _build_variables(settings: Settings, runner: Runner, own: Mapping[str, str]) -> dict[str, str]:
    """The variables of an arm's build. Its own may refer to the config's, and the config's to its own."""
    layers = (settings.build.env, runner.env)
    literal = {name: value for name, value in own.items() if "${" not in value}
    expanded = runner_variables(runner, *layers, own, own=literal)
    return runner_variables(runner, *layers, own={name: expanded[name] for name in own})


def _steps_of(suites: Sequence[Suite]) -> list[str]:
    """The suites' own build steps in order, each only once."""
    steps = []
    for suite in suites:
        for step in suite.steps:
            if step not in steps:
                steps.append(step)
    return steps
