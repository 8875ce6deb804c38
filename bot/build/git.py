"""Runs git."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ..errors import InputError
from ..process import child, environment

# No prompt that nobody can answer, and nothing that writes to the user's repository or lingers.
_QUIET = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "GIT_LFS_SKIP_SMUDGE": "1", "LC_ALL": "C"}
_SETTINGS = (
    "gc.auto=0",
    "maintenance.auto=false",
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "core.longpaths=true",
    "fetch.recurseSubmodules=false",
    "submodule.recurse=false",
    "protocol.version=2",  # the only one that serves a commit which no ref points at
)
_FILES_A_COMMAND = 200  # keeps a command line short enough for Windows
# Fixed, so that the same files give the same commit, and a build that embeds it stays cached.
FIXED_AUTHOR = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "kerneldelta"), ("EMAIL", "none"), ("DATE", "2000-01-01T00:00:00Z"))
}


class GitError(InputError):
    pass


def git(folder: Path, *arguments: str | Path, env: Mapping[str, str] | None = None) -> str:
    options = [word for setting in _SETTINGS for word in ("-c", setting)]
    variables = {**environment.for_git(), **_QUIET, **(env or {})}
    try:
        result = child.capture(child.Command(["git", *options, *map(str, arguments)], folder, variables))
    except FileNotFoundError as error:
        raise InputError(f"cannot run git in {folder}: {error.strerror}: {error.filename}") from error
    if result.code != 0:
        raise GitError(environment.redact(f"git {arguments[0]} failed: {result.stderr.strip()}"))
    return result.stdout.removesuffix("\n")


def attempt(folder: Path, *arguments: str | Path) -> str | None:
    """For a question to which git's failure is the answer no."""
    try:
        return git(folder, *arguments)
    except GitError:
        return None


def find_commit(folder: Path, name: str) -> str | None:
    found = attempt(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", name)
    return found and attempt(folder, "rev-parse", "--verify", "--quiet", f"{found}^{{commit}}")


def submodules(folder: Path, env: Mapping[str, str] | None = None) -> dict[str, str]:
    """The commit that the index names for each submodule path."""
    entries = (
        entry.partition("\t") for entry in git(folder, "ls-files", "--stage", "-z", env=env).split("\0")
    )
    return {path: stage.split()[1] for stage, _, path in entries if stage.startswith("160000")}


def update_index(folder: Path, option: str, paths: Sequence[str], env: Mapping[str, str]) -> None:
    for start in range(0, len(paths), _FILES_A_COMMAND):
        git(folder, "update-index", option, "--", *paths[start : start + _FILES_A_COMMAND], env=env)


def internal_path(folder: Path, name: str) -> Path:
    """Where a repository keeps one of its own files, such as `objects`."""
    return (folder / git(folder, "rev-parse", "--git-path", name)).resolve()
