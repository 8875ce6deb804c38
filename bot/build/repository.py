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
        """The revision that a name stands for. A remote repository is asked for a name that we lack."""
        _refuse_ambiguity(self.local or self.store, name)
        commit = find_commit(self.local or self.store, name)
        if commit is None and not self.local:
            commit = self._fetch(self.url, name)
        if commit is None:
            raise InputError(f"no revision '{name}' in {self.name}{self._depth_advice()}")
        return self.describe(commit, name)

    def describe(self, commit: str, label: str) -> Revision:
        shown = git(self.store, "show", "--no-patch", "--no-show-signature", "--format=%T %s", commit)
        tree, _, subject = shown.partition(" ")
        subject = subject.encode(errors="replace").decode()  # git allows bytes that are not UTF-8
        return Revision(label, commit, tree, subject[:200])

    def merge_base(self, first: str, second: str) -> str:
        commit = attempt(self.store, "merge-base", first, second)
        if commit:
            return commit
        raise InputError(f"{first[:9]} and {second[:9]} have no common ancestor{self._depth_advice()}")

    def pull_request(self, number: int, target: str | None) -> PullRequest:
        """Fetches a pull request. Its base is the merge-base with `target`, or else with its own target."""
        source, head = self._fetch_pull_request(number)
        tip = self.resolve(target).commit if target else self._target_of(source, number, head)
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

    def _fetch_pull_request(self, number: int) -> tuple[str, str]:
        """Returns the first source that has the pull request, and the commit of its head."""
        ref = f"refs/pull/{number}/head"
        sources = self._pull_request_sources()
        for source in sources:
            head = self._fetch(source, ref)
            if head:
                return source, head
        places = environment.redact(", ".join(sources))
        raise InputError(f"pull request {number}: could not fetch {ref} from {places}")

    def _pull_request_sources(self) -> list[str]:
        if not self.local:
            return [self.url]
        return [*_remote_urls(self.local), str(self.local)]

    def _target_of(self, source: str, number: int, head: str) -> str | None:
        """The tip of the branch that a pull request is aimed at, or else of the default branch.

        GitHub's trial merge has the target as its first parent, but goes stale on a conflict.
        """
        merge = self._fetch(source, f"refs/pull/{number}/merge")
        if merge and find_commit(self.store, f"{merge}^2") == head:
            return find_commit(self.store, f"{merge}^1")
        return self._fetch(source, "HEAD")

    def _fetch(self, source: str, name: str) -> str | None:
        """Fetches a ref or a commit into the store, and returns its commit; None if that fails."""
        own_ref = f"refs/kerneldelta/{_digest(name)}"
        refspec = f"+{name}:{own_ref}"
        if attempt(self.store, "fetch", "--no-tags", "--update-shallow", "--", source, refspec) is None:
            return None
        return find_commit(self.store, own_ref)

    def _depth_advice(self) -> str:
        shallow = (self.store / "shallow").exists()
        return "; the clone is shallow, so try `git fetch --unshallow` first" if shallow else ""


def _refuse_ambiguity(folder: Path, revision: str) -> None:
    """Refuses a name that stands for several commits. Git would take the tag, and not the branch."""
    name = re.split(r"[~^]|@\{", revision)[0]
    if name == "HEAD":
        return
    wanted = [f"refs/{kind}/{name}" for kind in ("tags", "heads", "remotes")]
    listed = git(folder, "for-each-ref", "--format=%(refname)", *wanted).splitlines()
    refs = [ref for ref in wanted if ref in listed]
    if len(refs) > 1 and len({find_commit(folder, ref) for ref in refs}) > 1:
        raise InputError(f"'{name}' is ambiguous: write {' or '.join(refs)}, which are different commits")


@contextmanager
def open_repository(location: str, cache: Path, progress: Progress) -> Iterator[Repository]:
    """Opens the repository at a path, at a URL, or at OWNER/NAME on GitHub."""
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
    """Makes `store` a bare repository that reads the objects of the user's own, without copying them."""
    try:
        object_format = git(folder, "rev-parse", "--show-object-format")
    except GitError as error:
        raise InputError(
            f"{folder} is not a usable git repository: give --repo, or --base-dir and --head-dir ({error})"
        ) from error
    top = Path(attempt(folder, "rev-parse", "--show-toplevel") or folder)
    git(store, "init", "--bare", f"--object-format={object_format}")
    clones = list(with_submodules(top))
    _write_alternates(clones, store)
    _copy_shallow_lists(clones, store)
    origin = attempt(top, "remote", "get-url", "origin")
    url = _absolute(origin, top) if origin else str(top)
    return Repository(name=str(top), store=store, local=top, url=url)


def _write_alternates(clones: list[Path], store: Path) -> None:
    lines = "".join(f"{internal_path(clone, 'objects')}\n" for clone in clones)
    (store / "objects/info/alternates").write_bytes(lines.encode(errors="surrogateescape"))


def _copy_shallow_lists(clones: list[Path], store: Path) -> None:
    """Tells the store at which commits the history of each shallow clone ends."""
    paths = [internal_path(clone, "shallow") for clone in clones]
    contents = [path.read_bytes() for path in paths if path.exists()]
    if contents:
        (store / "shallow").write_bytes(b"".join(contents))


def with_submodules(folder: Path) -> Iterator[Path]:
    """Yields the folder, and then each submodule that is checked out in it, at any depth."""
    yield folder
    for path in submodules(folder):
        if (folder / path / ".git").exists():
            yield from with_submodules(folder / path)


def _mirror(url: str, cache: Path, progress: Progress) -> Repository:
    """Makes or updates the cache's copy of a remote repository."""
    name = environment.redact(url)
    store = cache / "repositories" / _digest(name)
    store.mkdir(parents=True, exist_ok=True)
    waiting = f"Waiting for another run to fetch {name}"
    with progress.task(f"Fetching {name}"), locks.holding(store / "fetch.lck", lambda: progress.say(waiting)):
        git(store, "init", "--bare")
        refs = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
        git(store, "fetch", "--prune", "--update-shallow", "--", url, *refs)
        remote_head = git(store, "ls-remote", "--symref", "--", url, "HEAD")
        default_branch = re.match(r"ref: (\S+)", remote_head)
        if default_branch:
            git(store, "symbolic-ref", "HEAD", default_branch[1])
    return Repository(name=name, store=store, local=None, url=url)


def _remote_urls(folder: Path) -> list[str]:
    """The URLs of the preferred remotes, or of all remotes if the repository has none of those."""
    names = git(folder, "remote").split()
    preferred = [name for name in _PREFERRED_REMOTES if name in names]
    chosen = preferred or names
    urls = [git(folder, "remote", "get-url", "--", name) for name in chosen]
    return [_absolute(url, folder) for url in urls]


def _absolute(url: str, folder: Path) -> str:
    """The absolute path of a remote that is a folder; any other URL unchanged."""
    path = folder / url
    return str(path.resolve()) if path.exists() else url


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
