"""Runs every check of a repository. One that the token may not make is a warning, never a pass."""

import os
import re
from collections.abc import Callable, Iterable
from functools import partial

from ...config.settings import Settings
from ...doctor.findings import Finding
from ...errors import InputError
from ...resources import DEFAULT_CONFIG
from .. import revisions
from ..client import GitHubError, connect
from ..plan_output import BadConfig, ConfigSource
from . import repository_settings, runners, workflows
from .reader import Reader


def examine(name: str, config: str | None) -> list[Finding]:
    if not revisions.is_repository_name(name):
        raise InputError(f"--github: '{name[:80]}' should look like OWNER/NAME")
    token = os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN")
    if not token:
        raise InputError("--github needs an administrator's token in GH_TOKEN, as `gh auth token` prints it")
    try:
        reader = Reader(connect(name, token))
    except GitHubError as error:
        if error.status not in (403, 404):
            raise
        raise InputError(f"no repository {name}, or the token may not read it") from error
    texts = workflows.read_all(reader)
    checks: dict[str, Callable[[], Iterable[Finding]]] = {
        "workflows": partial(workflows.check_files, texts),
        "actions": partial(repository_settings.check_actions, reader),
        "action": partial(workflows.check_action, reader, texts),
        "approval": partial(repository_settings.check_approval, reader),
        "issues": partial(repository_settings.check_issues, reader),
        "branch rule": partial(repository_settings.check_branch_rule, reader),
    }
    if workflows.NIGHTLY in texts:
        checks["pages"] = partial(repository_settings.check_pages, reader)
    named = re.search(r"ci plan --config (\S+)", texts.get(workflows.MAIN, ""))
    findings, settings = _read_config(reader, config or (named[1] if named else DEFAULT_CONFIG))
    if settings:
        checks["runners"] = partial(runners.check_runners, reader, settings)
    for topic, check in checks.items():
        try:
            findings += check()
        except GitHubError as error:
            if error.status not in (403, 404):
                raise
            fix = "Run this with the token of an administrator of the repository"
            findings.append(Finding(topic, "warning", "not checked: the token may not read this", fix))
    return findings


def _read_config(reader: Reader, name: str) -> tuple[list[Finding], Settings | None]:
    commit = revisions.commit_of(reader.repository, f"refs/heads/{reader.repository.default_branch}")
    try:
        settings = ConfigSource(name=name.removeprefix("./"), commit=commit).read(reader.repository)
    except BadConfig as error:
        return [Finding("config", "problem", str(error), "Commit a valid config to the default branch")], None
    findings = [Finding("config", "ok", f"{name} is on the default branch")]
    if settings.github.teams:
        detail = f"GITHUB_TOKEN cannot notify the team {settings.github.teams[0]}"
        findings.append(Finding("notify", "warning", detail, "Name its members, or give the action a token"))
    return findings, settings
