"""Puts a commit, with its submodules, into a folder of the cache."""

from pathlib import Path

from ..errors import InputError
from ..process.environment import without_login
from .git import GitError, attempt, find_commit, git, submodules

_SHA256_LENGTH = 64


def check_out(store: Path, url: str, commit: str, folder: Path, *, trusted: bool) -> None:
    """Makes the folder a repository of its own that holds the commit and its submodules, one commit deep.

    Builds may ask git for their version. Only the files that differ are rewritten, so that a build
    already in the folder stays incremental.
    """
    folder.mkdir(parents=True, exist_ok=True)
    if len(commit) == _SHA256_LENGTH:
        git(folder, "init", "--object-format=sha256")
    else:
        git(folder, "init")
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
    # An untrusted .gitmodules must not reach the runner's own disk or its SSH keys.
    env = {"GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh" if trusted else "https"}
    try:
        git(folder, "fetch", "--depth=1", "--no-tags", "--", url, commit, env=env)
    except GitError:  # some servers give out whole branches only
        git(folder, "fetch", "--no-tags", "--", url, "+refs/heads/*:refs/remotes/origin/*", env=env)


def _submodule_url(folder: Path, path: str) -> str:
    """The absolute URL of the submodule at `path`; empty if .gitmodules does not list it."""
    listing = attempt(folder, "config", "--file", ".gitmodules", "--null", "--get-regexp", r"\.path$") or ""
    for entry in listing.split("\0"):
        key, _, value = entry.partition("\n")
        if value == path:
            setting = f"{key.removesuffix('.path')}.url"
            # `submodule init` resolves a relative URL, but keeps an old entry even if the URL has moved.
            attempt(folder, "config", "--unset", setting)
            git(folder, "submodule", "init", "--", path)
            return git(folder, "config", setting)
    return ""
