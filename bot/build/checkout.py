"""Puts a commit, with its submodules, into a folder of the cache."""

from pathlib import Path

from ..errors import InputError
from ..process.environment import without_login
from .git import GitError, attempt, find_commit, git, submodules


def check_out(store: Path, url: str, commit: str, folder: Path, *, trusted: bool) -> None:
    """Rewrites only the files that differ, so that a build already in the folder stays incremental.

    The result is a repository of its own, one commit deep: builds may ask git for their version.
    """
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", *(["--object-format=sha256"] if len(commit) == 64 else []))
    git(folder, "config", "remote.origin.url", without_login(url))
    if find_commit(store, commit):
        git(folder, "fetch", "--depth=1", "--no-tags", store, commit)
    else:
        _fetch_submodule(url, commit, folder, trusted)
    git(folder, "checkout", "--force", "--detach", commit)
    for path, pinned in submodules(folder).items():
        check_out(store, _submodule_url(folder, path), pinned, folder / path, trusted=trusted)


def _fetch_submodule(url: str, commit: str, folder: Path, trusted: bool) -> None:
    if not url:
        raise InputError(f"submodule '{folder.name}' has no URL in .gitmodules")
    # A stranger's .gitmodules must not reach the runner's own disk or its SSH keys.
    env = {"GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh" if trusted else "https"}
    try:
        git(folder, "fetch", "--depth=1", "--no-tags", "--", url, commit, env=env)
    except GitError:  # some servers give out whole branches only
        git(folder, "fetch", "--no-tags", "--", url, "+refs/heads/*:refs/remotes/origin/*", env=env)


def _submodule_url(folder: Path, path: str) -> str:
    """Git's `submodule init` resolves a relative URL; the entry is removed first in case it moved."""
    paths = attempt(folder, "config", "--file", ".gitmodules", "--null", "--get-regexp", r"\.path$") or ""
    for key, _, value in (entry.partition("\n") for entry in paths.split("\0")):
        if value == path:
            setting = f"{key.removesuffix('.path')}.url"
            attempt(folder, "config", "--unset", setting)
            git(folder, "submodule", "init", "--", path)
            return git(folder, "config", setting)
    return ""
