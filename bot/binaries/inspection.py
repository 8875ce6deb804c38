"""Makes a run record of two binaries or build folders that were given."""

from pathlib import Path

from ..errors import InputError
from ..record import Build, Part, Plan, PlannedRunner, Problem, Revision, Run, new_run
from .compare import compare_builds

_RUNNER = "local"


def inspect_builds(base: Path, head: Path) -> Run:
    _require_alike(base, head)
    changes = compare_builds(base, head)
    damaged = [file for file in changes.unread if file.damaged]
    if damaged and base.is_file():
        raise InputError(f"{base} → {head}: {damaged[0].reason}")
    if not (changes.architectures or changes.binaries or changes.unread):
        raise InputError(f"found no GPU kernel and no host binary in {base} or {head}; build them first")
    part = Part(_RUNNER, finished=True, code=changes)
    part.builds = {"base": Build("prebuilt", str(base)), "head": Build("prebuilt", str(head))}
    if changes.unread:
        part.problems.append(
            Problem.of("unmeasured", "some code could not be compared, and may have changed")
        )
    plan = Plan([PlannedRunner(_RUNNER, [], build_only=True)])
    command = ["inspect", str(base), str(head)]
    return new_run(Revision(str(base)), Revision(str(head)), plan, [part], command=command, scope=None)


def _require_alike(base: Path, head: Path) -> None:
    """Requires two files or two folders."""
    for path in (base, head):
        if not (path.is_file() or path.is_dir()):
            raise InputError(f"{path}: {'not a regular file' if path.exists() else 'no such file or folder'}")
    if base.is_dir() != head.is_dir():
        raise InputError(f"give two files or two folders: only {base if base.is_dir() else head} is a folder")
