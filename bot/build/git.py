"""Runs git."""

import re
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
    "core.ignoreStat=false",
    "core.longpaths=true",
    "fetch.recurseSubmodules=false",
    "submodule.recurse=false",
    "protocol.version=2",  # the only one that serves a commit which no ref points at
)
_FILES_PER_COMMAND = 200  # keeps a command line short enough for Windows
# Fixed, so that the same files give the same commit, and a build that embeds it stays cached.
FIXED_AUTHOR = {
    "GIT_AUTHOR_NAME": "kerneldelta",
    "GIT_AUTHOR_EMAIL": "none",
    "GIT_AUTHOR_DATE": "2000-01-01T00:00:00Z",
    "GIT_COMMITTER_NAME": "kerneldelta",
    "GIT_COMMITTER_EMAIL": "none",
    "GIT_COMMITTER_DATE": "2000-01-01T00:00:00Z",
}
SUBMODULE_MODE = "160000"  # of its entry in the index


class GitError(InputError):
    pass


def git(folder: Path, *arguments: str | Path, env: Mapping[str, str] | None = None) -> str:
    """Runs git in the folder and returns its output. Raises GitError if git fails."""
    argv = ["git"]
    for setting in _SETTINGS:
        argv += ["-c", setting]
    argv += [str(argument) for argument in arguments]
    variables = environment.for_git() | _QUIET
    if env:
        variables.update(env)
    try:
        result = child.capture(child.Command(argv, folder, variables))
    except FileNotFoundError as error:
        raise InputError(f"cannot run git in {folder}: {error.strerror}: {error.filename}") from error
    if result.code != 0:
        raise GitError(environment.redact(f"git {arguments[0]} failed: {result.stderr.strip()}"))
    return result.stdout.removesuffix("\n")


def attempt(folder: Path, *arguments: str | Path) -> str | None:
    """Runs git and returns its output, or None if it fails: for questions where failure means no."""
    try:
        return git(folder, *arguments)
    except GitError:
        return None


def find_commit(folder: Path, name: str) -> str | None:
    """The hash of the commit that a name stands for; None if there is no such commit."""
    object_hash = attempt(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", name)
    if not object_hash or not re.fullmatch(r"[0-9a-f]+", object_hash):  # git also accepts ^main
        return None
    return attempt(folder, "rev-parse", "--verify", "--quiet", f"{object_hash}^{{commit}}")


def submodules(folder: Path, env: Mapping[str, str] | None = None) -> dict[str, str]:
    """The commit that the index names for each submodule path."""
    commits = {}
    for entry in git(folder, "ls-files", "--stage", "-z", env=env).split("\0"):
        fields, _, path = entry.partition("\t")
        if fields.startswith(SUBMODULE_MODE):
            _mode, commit, _stage = fields.split()
            commits[path] = commit
    return commits


def update_index(folder: Path, option: str, paths: Sequence[str], env: Mapping[str, str]) -> None:
    """Runs `git update-index` with one option on any number of paths."""
    for start in range(0, len(paths), _FILES_PER_COMMAND):
        batch = paths[start : start + _FILES_PER_COMMAND]
        git(folder, "update-index", option, "--", *batch, env=env)


def internal_path(folder: Path, name: str) -> Path:
    """Where a repository keeps one of its own files, such as `objects`."""
    return (folder / git(folder, "rev-parse", "--git-path", name)).resolve()
