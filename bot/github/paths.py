"""Chooses the suites and runners that a pull request's files call for."""

from collections.abc import Sequence

from pathspec import GitIgnoreSpec

from ..config.settings import Settings
from ..engine.plan import Selection, make_work
from ..errors import InputError


def called_for(settings: Settings, files: Sequence[str]) -> tuple[list[str], list[str]]:
    """The runners and the suites; no runners where the change is unrelated."""

    def touched(patterns: Sequence[str]) -> bool:
        try:
            return not patterns or any(map(GitIgnoreSpec.from_lines(patterns).match_file, files))
        except ValueError as error:
            raise InputError(f"paths: {error}") from error

    runners, suites = [], []
    for name, assignment in make_work(settings, Selection()).assignments.items():
        runner = assignment.runner
        own = [plan.suite.name for plan in assignment.suites if touched(plan.suite.paths or settings.paths)]
        if touched(runner.paths or settings.paths) if runner.build_only else own and touched(runner.paths):
            runners.append(name)
            suites += own
    return runners, list(dict.fromkeys(suites))
