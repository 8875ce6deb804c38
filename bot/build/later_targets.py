"""Lets a step of Ninja's compile the sources of the steps after it, so that no core waits for its turn.

Only their object files are asked for. What each step links stays that step's own.
"""

import contextlib
import re
from collections.abc import Callable, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from ..process import child

_OBJECT = re.compile(r"\w[\w./+-]*\.o")
_MOST_OBJECTS = 500  # that fit a command line
_TIMEOUT = 30


class _Request(NamedTuple):
    folder: str
    targets: list[str]


def with_later_objects(
    argv: list[str], later: Sequence[list[str]], command: Callable[[list[str]], child.Command]
) -> list[str]:
    """Gives the step as it is, unless it and the next ones build targets in one folder of Ninja's."""
    own = _request_of(argv)
    if own is None or "--build" not in argv:
        return argv
    requests = takewhile(lambda request: request and request.folder == own.folder, map(_request_of, later))
    targets = [target for request in requests if request for target in request.targets]

    def objects_of(targets: list[str]) -> set[str]:
        return {name for target in targets for name in _objects_of(target, own.folder, command)}

    wanted = objects_of(targets)
    return [*argv, *sorted(wanted - objects_of(own.targets))[:_MOST_OBJECTS]] if wanted else argv


def _request_of(argv: list[str]) -> _Request | None:
    match [Path(argv[0]).stem, *argv[1:]]:
        case ["cmake", "--build", folder, "--target", *targets] if not any(
            t.startswith("-") for t in targets
        ):
            return _Request(folder, targets)
        case ["cmake", "-D", setting, "-P", script] if script.endswith("build_if_present.cmake"):
            return _Request("build", [setting.removeprefix("TARGET=")])
    return None


def _objects_of(target: str, folder: str, command: Callable[[list[str]], child.Command]) -> list[str]:
    """Gives none for another build tool, for Ninja before 1.11, or if there is no such target."""
    with contextlib.suppress(OSError):
        listed = child.capture(command(["ninja", "-C", folder, "-t", "inputs", target]), _TIMEOUT)
        return list(filter(_OBJECT.fullmatch, listed.stdout.splitlines()))
    return []
