"""Keeps a history folder on a branch of its own. Files are only ever added, in either direction."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_random_exponential

from ..build.git import FIXED_AUTHOR, GitError, git, update_index
from . import store

_AUTHOR = {name: value for name, value in FIXED_AUTHOR.items() if not name.endswith("DATE")}


@dataclass(frozen=True)
class Branch:
    remote: str  # a name, a path or a URL
    name: str

    def pull(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        with self._scratch() as (scratch, url):
            if self._fetch(scratch, url):
                git(scratch, "checkout-index", "--all")
                for file in _records_in(scratch):
                    store.copy_if_new(file, folder)

    def push(self, folder: Path) -> int:
        """Adds the sound files that the branch lacks, and counts them. A damaged one would stay for good."""
        with self._scratch() as (scratch, url):
            return self._push(scratch, url, folder.resolve())

    # Another writer may get in between the fetch and the push; ours then go on top of its files.
    @retry(
        retry=retry_if_exception_type(GitError),
        stop=stop_after_attempt(8),
        wait=wait_random_exponential(0.1, max=5),
        reraise=True,
    )
    def _push(self, scratch: Path, url: str, folder: Path) -> int:
        parent = self._fetch(scratch, url)
        there = set(git(scratch, "ls-files", "-z").split("\0"))
        ours = [file.relative_to(folder).as_posix() for file in _records_in(folder)]
        new = [name for name in ours if name not in there and not store.is_damaged(folder / name)]
        if new:
            places = {"GIT_DIR": str(scratch / ".git"), "GIT_WORK_TREE": str(folder)}
            update_index(folder, "--add", new, places)
            options = ["--no-gpg-sign", "-m", "Add nightly records"]
            if parent:
                options += ["-p", parent]
            commit = git(scratch, "commit-tree", *options, git(scratch, "write-tree"), env=_AUTHOR)
            git(scratch, "push", "--", url, f"{commit}:refs/heads/{self.name}")
        return len(new)

    def _fetch(self, scratch: Path, url: str) -> str | None:
        """Puts the branch's files in the index, and gives its commit; None if there is no such branch yet."""
        if not git(scratch, "ls-remote", "--", url, f"refs/heads/{self.name}"):
            git(scratch, "read-tree", "--empty")
            return None
        git(scratch, "fetch", "--depth=1", "--no-tags", "--", url, f"refs/heads/{self.name}")
        git(scratch, "read-tree", "FETCH_HEAD")
        return git(scratch, "rev-parse", "FETCH_HEAD")

    @contextmanager
    def _scratch(self) -> Iterator[tuple[Path, str]]:
        url = git(Path.cwd(), "ls-remote", "--get-url", "--", self.remote)
        if Path(url).exists():
            url = str(Path(url).resolve())
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            git(Path(scratch), "init")
            yield Path(scratch), url


def _records_in(folder: Path) -> list[Path]:
    return [file for kind in store.KINDS for file in store.files(folder, kind)]
