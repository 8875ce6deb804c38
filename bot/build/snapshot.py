"""Turns the user's working tree into a commit in our own store."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from ..record import Revision
from .git import FIXED_AUTHOR, find_commit, git, internal_path, submodules, update_index
from .repository import Repository


def working_tree(repository: Repository) -> tuple[Revision, str]:
    """The revision to record, and the commit to check out. Untracked files count; ignored ones do not."""
    if repository.local is None or not (repository.local / ".git").exists():
        raise InputError(f"{repository.name} has no working tree: give --head or --pr")
    committed = repository.resolve("HEAD")
    snapshot = _commit_files(repository.local, repository.store)
    tree = git(repository.store, "rev-parse", f"{snapshot}^{{tree}}")
    return replace(committed, label="working tree", tree=tree, modified=tree != committed.tree), snapshot


def _commit_files(folder: Path, store: Path) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        index = Path(scratch) / "index"
        if (own_index := internal_path(folder, "index")).exists():
            shutil.copy2(own_index, index)  # with its times, so that unchanged files are not read
        env = {"GIT_INDEX_FILE": str(index), "GIT_OBJECT_DIRECTORY": str(store / "objects"), **FIXED_AUTHOR}
        _unhide_edits(folder, env)
        git(folder, "add", "--all", env=env)
        for path in submodules(folder, env):
            if (folder / path / ".git").exists():
                _borrow_objects(folder / path, store)
                commit = _commit_files(folder / path, store)
                git(folder, "update-index", "--cacheinfo", f"160000,{commit},{path}", env=env)
        tree = git(folder, "write-tree", env=env)
        head = find_commit(folder, "HEAD")
        if head and tree == git(folder, "rev-parse", "HEAD^{tree}"):
            return head
        return git(folder, "commit-tree", "--no-gpg-sign", "-m", "Working tree", tree, env=env)


def _unhide_edits(folder: Path, env: dict[str, str]) -> None:
    """In our copy of the index. Files that a sparse checkout leaves out stay as they were committed."""
    entries = (entry.partition(" ") for entry in git(folder, "ls-files", "-v", "-z", env=env).split("\0"))
    hidden = [path for tag, _, path in entries if tag in ("h", "S", "s") and (folder / path).exists()]
    for flag in ("--no-assume-unchanged", "--no-skip-worktree"):
        update_index(folder, flag, hidden, env)


def _borrow_objects(folder: Path, store: Path) -> None:
    """An untracked clone inside the tree is not among the submodules that the store already sees."""
    with (store / "objects/info/alternates").open("ab") as alternates:
        alternates.write(bytes(internal_path(folder, "objects")) + b"\n")
