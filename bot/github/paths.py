"""Chooses the suites and runners that a pull request's files call for."""

from collections.abc import Sequence

from pathspec import GitIgnoreSpec

from ..config.settings import Settings
from ..engine.plan import make_jobs
from ..engine.request import Request
from ..errors import InputError


def called_for(settings: Settings, files: Sequence[str]) -> Request | None:
    """Gives the runners and suites whose `paths` match a file; None where the change is unrelated."""
    runners = []
    suites = []
    for job in make_jobs(settings, Request(shards=1)):
        runner = job.runner
        own = [suite.name for suite in job.suites if _touched(suite.paths or settings.paths, files)]
        if runner.build_only:
            needed = _touched(runner.paths or settings.paths, files)
        else:
            needed = bool(own) and _touched(runner.paths, files)
        if needed:
            runners.append(runner.name)
            suites += own
    return Request(runners=runners, suites=list(dict.fromkeys(suites)), by_paths=True) if runners else None


def _touched(patterns: Sequence[str], files: Sequence[str]) -> bool:
    """Whether a file matches. With no patterns, every change counts."""
    try:
        spec = GitIgnoreSpec.from_lines(patterns)
    except ValueError as error:
        raise InputError(f"paths: {error}") from error
    return not patterns or any(spec.match_file(file) for file in files)
