"""Turns the user's working tree into a commit in our own store."""

import os
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from ..record import Revision
from .git import (
    FIXED_AUTHOR,
    SUBMODULE_MODE,
    attempt,
    find_commit,
    git,
    internal_path,
    submodules,
    update_index,
)
from .repository import Repository

# As `git ls-files -v` shows them.
_ASSUME_UNCHANGED = "h"
_SKIP_WORKTREE = ("S", "s")
# In a sparse checkout, git adds nothing outside the patterns, and does not list the flags as they are stored.
_NOT_SPARSE = ("-c", "core.sparseCheckout=false")


def working_tree(repository: Repository) -> tuple[Revision, str]:
    """Commits the working tree to our store. Returns the revision to record, and the commit to check out.

    Untracked files count; ignored ones do not.
    """
    if repository.local is None or not (repository.local / ".git").exists():
        raise InputError(f"{repository.name} has no working tree: give --head or --pr")
    committed = repository.resolve("HEAD")
    snapshot = _commit_files(repository.local, repository.store)
    tree = git(repository.store, "rev-parse", f"{snapshot}^{{tree}}")
    modified = tree != committed.tree
    revision = replace(committed, label="working tree", tree=tree, modified=modified)
    return revision, snapshot


def _commit_files(folder: Path, store: Path) -> str:
    """Returns a commit of the folder's files, submodules included. That is HEAD if nothing differs."""
    with tempfile.TemporaryDirectory() as scratch:
        index = Path(scratch) / "index"
        users_index = internal_path(folder, "index")
        if users_index.exists():
            shutil.copy2(users_index, index)  # with its times, so that unchanged files are not read
        env = {"GIT_INDEX_FILE": str(index), "GIT_OBJECT_DIRECTORY": str(store / "objects"), **FIXED_AUTHOR}
        _unhide_edits(folder, env)
        git(folder, *_NOT_SPARSE, "add", "--all", env=env)
        for path in submodules(folder, env):
            if (folder / path / ".git").exists():
                _borrow_objects(folder / path, store)
                commit = _commit_files(folder / path, store)
                git(folder, "update-index", "--cacheinfo", f"{SUBMODULE_MODE},{commit},{path}", env=env)
        tree = git(folder, "write-tree", env=env)
        head = find_commit(folder, "HEAD")
        if head and tree == git(folder, "rev-parse", "HEAD^{tree}"):
            return head
        return git(folder, "commit-tree", "--no-gpg-sign", "-m", "Working tree", tree, env=env)


def _unhide_edits(folder: Path, env: dict[str, str]) -> None:
    """Clears the flags that hide a file's edits from git, in our copy of the index.

    Files that a sparse checkout leaves out stay as they were committed.
    """
    is_sparse = attempt(folder, "config", "--bool", "core.sparseCheckout") == "true"
    hidden = []
    for entry in git(folder, *_NOT_SPARSE, "ls-files", "-v", "-z", env=env).split("\0"):
        tag, _, path = entry.partition(" ")
        is_left_out = is_sparse and not os.path.lexists(folder / path)
        if tag == _ASSUME_UNCHANGED or (tag in _SKIP_WORKTREE and not is_left_out):
            hidden.append(path)
    for flag in ("--no-assume-unchanged", "--no-skip-worktree"):
        update_index(folder, flag, hidden, env)


def _borrow_objects(folder: Path, store: Path) -> None:
    """Lets the store read the objects of a nested repository.

    An untracked clone inside the tree is not among the submodules that the store already sees.
    """
    with (store / "objects/info/alternates").open("ab") as alternates:
        alternates.write(bytes(internal_path(folder, "objects")) + b"\n")
