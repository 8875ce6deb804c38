"""Checks that each runner of the config has a machine with its labels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ...config.settings import Runner, Settings
from ...doctor.findings import Finding, Status
from ...engine.runners import chosen_runners
from ..actions import labels_of
from ..client import GitHubError
from .reader import Reader

_HOSTED_PREFIXES = ("ubuntu-", "windows-", "macos-")
Machine = dict[str, Any]  # as GitHub lists it


def check_runners(reader: Reader, settings: Settings) -> Iterator[Finding]:
    runners = chosen_runners(settings, ())
    if not runners:
        yield Finding("runners", "problem", "the config has no runner", "Add a [[runner]] entry")
        return
    machines = reader.runners("actions/runners")
    owner = reader.repository.owner
    for runner in runners:
        finding = _judge(runner, machines)
        if finding.status != "ok" and owner.type == "Organization":
            finding = _judge_with_organisation(reader, runner, machines, finding)
        yield finding


def _judge_with_organisation(
    reader: Reader, runner: Runner, own: Sequence[Machine], alone: Finding
) -> Finding:
    try:
        shared = reader.runners(f"/orgs/{reader.repository.owner.login}/actions/runners")
    except GitHubError as error:
        if error.status not in (403, 404):
            raise
        return replace(alone, detail=f"{alone.detail}; the token may not list the organisation's own")
    return _judge(runner, [*own, *shared])


def _judge(runner: Runner, machines: Sequence[Machine]) -> Finding:
    topic, labels = f"runner {runner.name}", labels_of(runner)
    wanted = {label.casefold() for label in labels}
    fitting = [each for each in machines if wanted <= {label["name"].casefold() for label in each["labels"]}]
    online = [each["name"] for each in fitting if each["status"] == "online"]
    if online:
        return Finding(topic, "ok", f"online: {', '.join(online[:5])}")
    if len(labels) == 1 and labels[0].startswith(_HOSTED_PREFIXES):
        return Finding(topic, "ok", "hosted by GitHub")
    status: Status = "problem" if runner.required else "warning"
    if fitting:
        return Finding(topic, status, f"{fitting[0]['name']} is offline", "Start its Actions service")
    fix = "Add one under Settings → Actions → Runners, or change `labels`"
    return Finding(topic, status, f"no runner has the labels {', '.join(labels)}", fix)
