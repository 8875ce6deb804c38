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


def runner_variables(runner: Runner, *layers: Mapping[str, str]) -> dict[str, str]:
    """Our own variables, then each layer, whose values may refer to what came before."""
    variables = {
        "KERNELDELTA_INCLUDE": str(kernels_folder()),
        "KERNELDELTA_ARCH": runner.arch,
        "KERNELDELTA_TARGET": runner.target or runner.arch,
        "KERNELDELTA_BACKEND": host.backend_for(runner.arch),
        "KERNELDELTA_DEVICE": runner.device,
    }
    for layer in layers:
        for name, value in layer.items():
            variables[name] = environment.expand(value, {**os.environ, **variables})
    return variables


def split_command(line: str, variables: Mapping[str, str]) -> list[str]:
    """Splits first, so that a value with spaces stays one argument. An empty value is no argument."""
    pairs = ((word, environment.expand(word, {**os.environ, **variables})) for word in shlex.split(line))
    return [expanded for word, expanded in pairs if expanded or not word] or [""]


def make_recipe(
    settings: Settings, runner: Runner, suites: Sequence[Suite], own: Mapping[str, str]
) -> Recipe:
    env = runner_variables(runner, settings.build.env, runner.env, own)
    del env["KERNELDELTA_DEVICE"]  # two cards of one machine share their builds
    written = [*settings.build.steps, *dict.fromkeys(step for suite in suites for step in suite.steps)]
    steps = [split_command(step, env) for step in written]
    versions = toolchain.versions(env)
    key = key_of(
        steps,
        environment.affecting_builds(os.environ) | env,
        versions,
        toolchain.fingerprint((step[0] for step in steps), env),
        (kernels_folder() / "probe.hpp").read_text(encoding="utf-8"),
        host.cpu_model(),
        host.cpu_features(),
    )
    return Recipe(written, steps, env, settings.build.timeout, versions, key)


def ambient_variables(checkout: Path, cache: Cache, compiler_cache: Path) -> dict[str, str]:
    """Settings that make a build quicker without changing what it produces."""
    defaults = {"CMAKE_BUILD_PARALLEL_LEVEL": str(os.cpu_count() or 1)}
    if shutil.which("ccache"):
        defaults |= {
            f"CMAKE_{language}_COMPILER_LAUNCHER": "ccache" for language in ("C", "CXX", "HIP", "CUDA")
        }
        defaults |= {"CCACHE_DIR": str(compiler_cache), "CCACHE_MAXSIZE": f"{cache.max_bytes // 4000}k"}
    # These two let one checkout hit what another compiled.
    shared = {"CCACHE_BASEDIR": str(checkout), "CCACHE_NOHASHDIR": "1"}
    return {name: os.environ.get(name, value) for name, value in defaults.items()} | shared
