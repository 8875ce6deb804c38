"""Finds revisions in a local repository or at a URL, without writing to either."""

import hashlib
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..process import environment, locks
from ..progress import Progress
from ..record import Revision
from .git import GitError, attempt, find_commit, git, internal_path, submodules

_URL = re.compile(r"[a-z][a-z0-9+.-]*://.+|[\w.-]+@[\w.-]+:.+")
_GITHUB_NAME = re.compile(r"[A-Za-z0-9][\w-]*/[\w.-]+")
_PREFERRED_REMOTES = ("upstream", "github", "origin")  # a fork's pull requests are usually upstream's


@dataclass(frozen=True)
class PullRequest:
    base: Revision
    head: Revision
    from_network: bool


@dataclass(frozen=True)
class Repository:
    name: str  # safe to record
    store: Path  # a bare repository of ours that can see every object; all writing goes here
    local: Path | None  # the user's repository
    url: str  # what relative submodule URLs start from

    def resolve(self, name: str) -> Revision:
        commit = find_commit(self.local or self.store, name)
        if commit is None and not self.local:
            commit = self._fetch(self.url, name)
        if commit is None:
            raise InputError(f"no revision '{name}' in {self.name}{self._depth_advice()}")
        return self.describe(commit, name)

    def describe(self, commit: str, label: str) -> Revision:
        shown = git(self.store, "show", "--no-patch", "--no-show-signature", "--format=%T %s", commit)
        tree, _, subject = shown.partition(" ")
        return Revision(label, commit, tree, subject.encode(errors="replace").decode()[:200])

    def merge_base(self, first: str, second: str) -> str:
        if commit := attempt(self.store, "merge-base", first, second):
            return commit
        raise InputError(f"{first[:9]} and {second[:9]} have no common ancestor{self._depth_advice()}")

    def pull_request(self, number: int, target: str | None) -> PullRequest:
        """Its head, and the merge-base with `target`, or else with the branch that it is aimed at."""
        ref = f"refs/pull/{number}"
        sources = self._pull_request_sources()
        for source in sources:
            if head := self._fetch(source, f"{ref}/head"):
                break
        else:
            places = environment.redact(", ".join(sources))
            raise InputError(f"pull request {number}: could not fetch {ref}/head from {places}")
        tip = self.resolve(target).commit if target else self._target_of(source, ref, head)
        if tip is None:
            raise InputError(f"pull request {number}: cannot tell its target branch; name it with --base")
        base = self.merge_base(tip, head)
        if base == head:
            raise InputError(
                f"pull request {number} is already part of its target; name an earlier commit with --base"
            )
        from_network = bool(_URL.fullmatch(source)) and not source.startswith("file://")
        return PullRequest(
            self.describe(base, "merge-base"), self.describe(head, f"PR {number}"), from_network
        )

    def _pull_request_sources(self) -> list[str]:
        if not self.local:
            return [self.url]
        return [*_remote_urls(self.local), str(self.local)]

    def _target_of(self, source: str, ref: str, head: str) -> str | None:
        """GitHub's trial merge has the target as its first parent, but goes stale on a conflict."""
        merge = self._fetch(source, f"{ref}/merge")
        if merge and find_commit(self.store, f"{merge}^2") == head:
            return find_commit(self.store, f"{merge}^1")
        return self._fetch(source, "HEAD")

    def _fetch(self, source: str, name: str) -> str | None:
        kept = f"refs/kerneldelta/{_digest(name)}"
        fetched = attempt(
            self.store, "fetch", "--no-tags", "--update-shallow", "--", source, f"+{name}:{kept}"
        )
        return None if fetched is None else find_commit(self.store, kept)

    def _depth_advice(self) -> str:
        shallow = (self.store / "shallow").exists()
        return "; the clone is shallow, so try `git fetch --unshallow` first" if shallow else ""


@contextmanager
def open_repository(location: str, cache: Path, progress: Progress) -> Iterator[Repository]:
    """`location` is a path, a URL, or OWNER/NAME on GitHub."""
    if Path(location).is_dir():
        with tempfile.TemporaryDirectory(dir=cache / "scratch", ignore_cleanup_errors=True) as store:
            yield _borrow(Path(location).resolve(), Path(store))
    elif _URL.fullmatch(location):
        yield _mirror(location, cache, progress)
    elif _GITHUB_NAME.fullmatch(location):
        yield _mirror(f"https://github.com/{location}", cache, progress)
    else:
        raise InputError(f"--repo: '{location}' is not a folder, a URL or OWNER/NAME")


def _borrow(folder: Path, store: Path) -> Repository:
    try:
        object_format = git(folder, "rev-parse", "--show-object-format")
    except GitError as error:
        raise InputError(
            f"{folder} is not a usable git repository: give --repo, or --base-dir and --head-dir ({error})"
        ) from error
    top = Path(attempt(folder, "rev-parse", "--show-toplevel") or folder)
    git(store, "init", "--bare", f"--object-format={object_format}")
    lenders = list(with_submodules(top))
    objects = "".join(f"{internal_path(lender, 'objects')}\n" for lender in lenders)
    (store / "objects/info/alternates").write_bytes(objects.encode(errors="surrogateescape"))
    if cuts := [path for lender in lenders if (path := internal_path(lender, "shallow")).exists()]:
        (store / "shallow").write_bytes(b"".join(path.read_bytes() for path in cuts))
    origin = attempt(top, "remote", "get-url", "origin")
    return Repository(str(top), store, top, _absolute(origin, top) if origin else str(top))


def with_submodules(folder: Path) -> Iterator[Path]:
    yield folder
    for path in submodules(folder):
        if (folder / path / ".git").exists():
            yield from with_submodules(folder / path)


def _mirror(url: str, cache: Path, progress: Progress) -> Repository:
    name = environment.redact(url)
    store = cache / "repositories" / _digest(name)
    store.mkdir(parents=True, exist_ok=True)
    waiting = f"Waiting for another run to fetch {name}"
    with progress.task(f"Fetching {name}"), locks.holding(store / "fetch.lck", lambda: progress.say(waiting)):
        git(store, "init", "--bare")
        refs = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
        git(store, "fetch", "--prune", "--update-shallow", "--", url, *refs)
        if default := re.match(r"ref: (\S+)", git(store, "ls-remote", "--symref", "--", url, "HEAD")):
            git(store, "symbolic-ref", "HEAD", default[1])
    return Repository(name, store, None, url)


def _remote_urls(folder: Path) -> list[str]:
    names = git(folder, "remote").split()
    ordered = [name for name in _PREFERRED_REMOTES if name in names] or names
    return [_absolute(git(folder, "remote", "get-url", "--", name), folder) for name in ordered]


def _absolute(url: str, folder: Path) -> str:
    return str((folder / url).resolve()) if (folder / url).exists() else url


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
