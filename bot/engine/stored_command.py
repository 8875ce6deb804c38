"""Reads back the `run` command that a record holds."""

from collections import defaultdict
from pathlib import Path

from ..build.sources import ArmSpec, SourceSpec
from ..config.arguments import parse_variables
from ..errors import InputError
from ..record import ARMS, Run
from ..resources import DEFAULT_CONFIG
from .request import Request, parse_request

_FLAGS = ("--sandbox", "--full")


def request_and_sources(run: Run, runner: str) -> tuple[Request, SourceSpec]:
    """Gives what builds the run's arms again for one of its runners."""
    if run.reproduce[:2] == ["kerneldelta", "tune"]:
        raise InputError("this is a tuning's run; put one value in the source, and use a run of that")
    if run.reproduce[:2] != ["kerneldelta", "run"]:
        raise InputError("this run was not measured by kerneldelta, so it has no arms to start")
    words = [word for word in run.reproduce[2:] if word not in _FLAGS]
    options: dict[str, list[str]] = defaultdict(list)
    for name, value in zip(words[::2], words[1::2], strict=False):
        options[name].append(value)

    def one(name: str) -> str | None:
        return options[name][-1] if options[name] else None

    base, head = (
        ArmSpec(
            one(f"--{arm}"),
            Path(options[f"--{arm}-dir"][-1]) if options[f"--{arm}-dir"] else None,
            env=parse_variables(options[f"--{arm}-env"], f"--{arm}-env"),
            build_env=parse_variables(options[f"--{arm}-build-env"], f"--{arm}-build-env"),
        )
        for arm in ARMS
    )
    pull = one("--pr") or ""
    untrusted = "--sandbox" in run.reproduce or any(part.machine.sandboxed for part in run.parts)
    number = int(pull) if pull.isdecimal() else None
    sources = SourceSpec(one("--repo") or ".", base, [head], number, untrusted, may_be_alike=True)
    config = one("--config") or DEFAULT_CONFIG
    return parse_request(
        config, runner, options["--suite"], options["--set"], models=options["--model"]
    ), sources
