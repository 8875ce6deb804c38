"""Makes a run record of two binaries or build folders that were given."""

from datetime import UTC, datetime
from pathlib import Path

from .. import __version__
from ..errors import InputError
from ..record import ARMS, Build, Part, Plan, PlannedRunner, Problem, Revision, Run
from .compare import compare_builds

_RUNNER = "local"


def inspect_builds(base: Path, head: Path) -> Run:
    for path in (base, head):
        if not (path.is_file() or path.is_dir()):
            raise InputError(f"{path}: {'not a regular file' if path.exists() else 'no such file or folder'}")
    if base.is_dir() != head.is_dir():
        raise InputError(f"give two files or two folders: only {base if base.is_dir() else head} is a folder")
    changes = compare_builds(base, head)
    if base.is_file() and (damaged := [each for each in changes.unread if each.damaged]):
        raise InputError(f"{base} → {head}: {damaged[0].reason}")
    if not (changes.architectures or changes.binaries or changes.unread):
        raise InputError(f"found no GPU kernel and no host binary in {base} or {head}; build them first")
    builds = {arm: Build("prebuilt", str(path)) for arm, path in zip(ARMS, (base, head), strict=True)}
    part = Part(_RUNNER, finished=True, builds=builds, code=changes)
    if changes.unread:
        part.problems.append(Problem("unmeasured", "some code could not be compared, and may have changed"))
    return Run(
        kerneldelta=__version__,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        base=Revision(str(base)),
        head=Revision(str(head)),
        reproduce=["kerneldelta", "inspect", str(base), str(head)],
        plan=Plan([PlannedRunner(_RUNNER, [], build_only=True)]),
        parts=[part],
    )
