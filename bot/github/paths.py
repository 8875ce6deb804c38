"""Chooses the suites and runners that a pull request's files call for."""

import re
from collections.abc import Sequence

from pathspec import GitIgnoreSpec

from ..config.settings import Runner, Settings
from ..engine.plan import make_jobs
from ..engine.request import Request
from ..errors import InputError
from ..hardware.host import backend_for

_KNOWN_BACKENDS = ("HIP", "CUDA", "VULKAN", "CPU")


def called_for(settings: Settings, files: Sequence[str]) -> Request | None:
    """Gives the runners and suites whose `paths` match a file; None where the change is unrelated."""
    runners = []
    suites = []
    for job in make_jobs(settings, Request(shards=1)):
        runner = job.runner
        usual = _patterns_for(runner, settings)
        own = [suite.name for suite in job.suites if _touched(suite.paths or usual, files)]
        if runner.build_only:
            needed = _touched(runner.paths or usual, files)
        else:
            needed = bool(own) and _touched(runner.paths, files)
        if needed:
            runners.append(runner.name)
            suites += own
    return Request(runners=runners, suites=list(dict.fromkeys(suites)), by_paths=True) if runners else None


def _patterns_for(runner: Runner, settings: Settings) -> list[str]:
    """Gives the top-level `paths`, without the files of the backends that this runner does not build."""
    kept = [rule for rule in settings.paths if isinstance(rule, str)]
    ignored = [
        f"!{rule.ignore}"
        for rule in settings.paths
        if not isinstance(rule, str) and not any(_may_build(name, runner, settings) for name in rule.unless)
    ]
    return [*(kept or ["*"]), *ignored] if ignored else kept


def _may_build(backend: str, runner: Runner, settings: Settings) -> bool:
    """A runner in doubt does. It may have been given a second backend, as by `-DGGML_VULKAN=ON`."""
    own = backend_for(runner.arch)
    if runner.paths or own not in _KNOWN_BACKENDS or own == backend.upper():
        return True
    words = " ".join([*settings.build.steps, *settings.build.env.values(), *runner.env.values()])
    is_switched_on = re.search(
        rf"(?<![A-Z]){re.escape(backend)}(:BOOL)?=(ON|1|TRUE|YES)\b", words, re.IGNORECASE
    )
    return bool(is_switched_on) or runner.device.upper().startswith(backend.upper())


def _touched(patterns: Sequence[str], files: Sequence[str]) -> bool:
    """Whether a file matches. With no patterns, every change counts."""
    try:
        spec = GitIgnoreSpec.from_lines(patterns)
    except ValueError as error:
        raise InputError(f"paths: {error}") from error
    return not patterns or any(spec.match_file(file) for file in files)
