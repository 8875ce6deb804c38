"""Finds who could read a varied name from the environment. In doubt, both the build and the probes do."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import PurePosixPath

from ..build.git import attempt
from ..build.incremental import COMPILED, OUR_OWN
from ..build.sources import Source
from ..engine.workspace import Workspace
from ..errors import InputError, suggestion

_BUILD_FILE = re.compile(r"(.*/)?((GNU)?[Mm]akefile|CMakeLists\.txt|meson\.build|.*\.(cmake|mk))")


def with_unread_variables(workspace: Workspace, names: Collection[str]) -> Workspace:
    """`names` are those of `--vary`."""
    source, job = workspace.sources.candidates[0], workspace.job
    if source.repository is None:
        return workspace
    steps = workspace.recipes[source.name].written
    of_builds = " ".join([*steps, *job.settings.build.env.values(), *job.runner.env.values()])
    commands = [getattr(suite, "command", None) or "" for suite in job.suites]
    variables = [value for suite in job.suites for value in suite.env.values()]
    of_probes = " ".join([*commands, *variables, *job.runner.env.values()])
    if source.placeholders and source.placeholders.isdisjoint(names):
        unfilled = ", ".join(f"@{name}@" for name in sorted(source.placeholders)[:5])
        workspace.progress.say(f"No --vary gives a value to {unfilled}, which the changed files have")
    unread_by_builds, unread_by_probes = [], []
    for name in names:
        files = [path for path in _files_with(source, "-w", name) if not path.endswith((*COMPILED, ".md"))]
        scripts = [path for path in files if not _BUILD_FILE.fullmatch(path) and not _names(of_builds, path)]
        is_for_builds = _names(of_builds, name) or len(scripts) < len(files)
        if name not in source.placeholders and not is_for_builds:
            _refuse_a_misspelling(name, source.placeholders.difference(names), is_named=bool(files))
            continue  # a library may read it
        if not is_for_builds and not files:
            unread_by_builds.append(name)
        has_a_reader = (any(commands) and scripts) or _files_with(source, f'"{name}"')
        if not has_a_reader and not _names(of_probes, name):
            unread_by_probes.append(name)
    if _has_submodules(source):  # their files were not searched
        return workspace
    return replace(workspace, unread_by_builds=unread_by_builds, unread_by_probes=unread_by_probes)


def _refuse_a_misspelling(name: str, unfilled: Collection[str], is_named: bool) -> None:
    advice = suggestion(name, unfilled)
    if not is_named and advice.startswith("did you mean"):
        raise InputError(f"--vary: no changed file has @{name}@; {advice}")


def _names(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(PurePosixPath(word).name)}(?!\w)", text))


def _files_with(source: Source, *pattern: str) -> list[str]:
    assert source.repository
    listed = attempt(source.repository.store, "grep", "-l", "-z", "-F", *pattern, source.commit) or ""
    paths = [entry.partition(":")[2] for entry in listed.split("\0") if entry]
    return [path for path in paths if not OUR_OWN.fullmatch(path)]


def _has_submodules(source: Source) -> bool:
    assert source.repository
    return attempt(source.repository.store, "cat-file", "-e", f"{source.commit}:.gitmodules") is not None
