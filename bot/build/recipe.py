"""Everything but the source that decides what a build produces."""

import os
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..config.settings import Runner, Settings
from ..config.suites import Suite
from ..hardware import host
from ..process import environment
from ..resources import kernels_folder
from . import toolchain
from .cache import Cache, key_of


@dataclass(frozen=True)
class Recipe:
    written: list[str]  # the steps as the config has them, which is safe to record
    steps: list[list[str]]
    env: dict[str, str]
    timeout: float
    versions: dict[str, str]
    key: str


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
    programs = [argv[0] for argv in steps]
    versions = toolchain.versions(env)
    key = key_of(
        steps,
        environment.affecting_builds(os.environ) | env,
        versions,
        toolchain.fingerprint(programs, env),
        toolchain.outside_files(steps, env),
        (kernels_folder() / "probe.hpp").read_text(encoding="utf-8"),
        host.cpu_model(),
        host.cpu_features(),
    )
    return Recipe(written, steps, env, settings.build.timeout, versions, key)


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


def ambient_variables(checkout: Path, cache: Cache, compiler_cache: Path) -> dict[str, str]:
    """The variables that make a build quicker without changing what it produces."""
    defaults = {"CMAKE_BUILD_PARALLEL_LEVEL": str(os.cpu_count() or 1)}
    if shutil.which("ccache"):
        for language in ("C", "CXX", "HIP", "CUDA"):
            defaults[f"CMAKE_{language}_COMPILER_LAUNCHER"] = "ccache"
        defaults["CCACHE_DIR"] = str(compiler_cache)
        defaults["CCACHE_MAXSIZE"] = f"{cache.max_bytes // 4000}k"  # a quarter of the cache, in kB
    variables = {name: os.environ.get(name, default) for name, default in defaults.items()}
    # These two let one checkout reuse what another compiled.
    variables["CCACHE_BASEDIR"] = str(checkout)
    variables["CCACHE_NOHASHDIR"] = "1"
    return variables
