"""Checks the workflows on the default branch, and the copy of kerneldelta that they run."""

import re
from collections.abc import Iterator, Mapping

from ...doctor.findings import Finding
from .reader import Reader

MAIN, NIGHTLY = "kerneldelta.yml", "kerneldelta-nightly.yml"
_FORKS = "kerneldelta-forks.yml"
_CALLED = ("kerneldelta-runner.yml", "kerneldelta-nightly-runner.yml")
_INIT = "Run `kerneldelta init --force --action OWNER/kerneldelta@COMMIT`, and commit what it writes"
_OUR_STEP = re.compile(r"uses: *([\w-]+/[\w.-]+)([\w./-]*)@([\w./+-]+)(?:(?!uses:).)*?\bcommand:", re.DOTALL)


def read_all(reader: Reader) -> dict[str, str]:
    texts = {name: reader.workflow(name) for name in (MAIN, _FORKS, NIGHTLY, *_CALLED)}
    return {name: text for name, text in texts.items() if text}


def check_files(texts: Mapping[str, str]) -> Iterator[Finding]:
    called = [name for name in _CALLED if any(f"workflows/{name}" in text for text in texts.values())]
    lacking = [name for name in (MAIN, _FORKS, *called) if name not in texts]
    if lacking:
        yield Finding("workflows", "problem", f"the default branch lacks {', '.join(lacking)}", _INIT)
    elif "--gate status" not in texts[MAIN]:
        detail = "the gate is a check run, which can vanish, and a hosted job waits for the runners"
        yield Finding("workflows", "warning", detail, _INIT)
    else:
        yield Finding("workflows", "ok", "on the default branch, with a status as the gate")


def check_action(reader: Reader, texts: Mapping[str, str]) -> Iterator[Finding]:
    for name, folder, ref in sorted({step for text in texts.values() for step in _OUR_STEP.findall(text)}):
        yield _reachability(reader, name, folder, ref)


def _reachability(reader: Reader, name: str, folder: str, ref: str) -> Finding:
    action = f"{name}{folder}@{ref}"
    source = reader.find(f"/repos/{name}")
    if not source or not reader.find(f"/repos/{name}/contents{folder}/action.yml", ref=ref):
        fix = f"Push a copy of kerneldelta to your account. {_INIT}"
        return Finding("action", "problem", f"{action} does not exist, or has no action.yml", fix)
    own = reader.repository
    if source["private"] and name.casefold() != own.full_name.casefold():
        has_same_owner = name.partition("/")[0].casefold() == own.full_name.partition("/")[0].casefold()
        if not (own.private and has_same_owner):
            detail = f"{name} is private, so only its owner's private repositories may use it"
            return Finding("action", "problem", detail, f"Make {name} public")
        if reader.get(f"/repos/{name}/actions/permissions/access")["access_level"] == "none":
            fix = f"In {name}, allow access under Settings → Actions → General → Access"
            return Finding("action", "problem", f"{name} is private, and shares no action", fix)
    return Finding("action", "ok", f"{action} is reachable")
