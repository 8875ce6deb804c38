"""Turns what the user named (revisions, a pull request, folders) into the source of each arm."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..errors import InputError
from ..process import environment
from ..progress import Progress
from ..record import ARMS, Arm, Pair, Revision, Scope
from .arms import Source
from .cache import Cache
from .repository import Repository, open_repository
from .scope import scope_of
from .snapshot import working_tree


@dataclass(frozen=True)
class ArmSpec:
    """What the user named for one arm."""

    revision: str | None = None
    folder: Path | None = None
    env: dict[str, str] = field(default_factory=dict)
    build_env: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class SourceSpec:
    repository: str = "."
    base: ArmSpec = ArmSpec()
    head: ArmSpec = ArmSpec()
    pull_request: int | None = None
    untrusted: bool = False


@dataclass(frozen=True)
class Sources:
    arms: Pair[Source]
    repository: str
    trusted: bool

    def scope(self) -> Scope | None:
        base, head = self.arms.base, self.arms.head
        return (
            scope_of(head.repository.store, base.commit, head.commit)
            if base.repository and head.repository
            else None
        )

    def options(self, target: SourceSpec) -> list[str]:
        """The options of `kerneldelta run` that name these same sources, pinned to their commits."""
        words = ["--repo", self.repository] if self.repository else []
        for arm in ARMS:
            source = self.arms[arm]
            if source.folder:
                words += [f"--{arm}-dir", str(source.folder)]
            elif arm == "head" and target.pull_request is not None:
                words += ["--pr", str(target.pull_request)]  # no clone has its commit until it is fetched
            elif not source.revision.modified:
                words += [f"--{arm}", source.commit]
            for name, value in source.revision.environment.items():
                words += [f"--{arm}-env", f"{name}={value}"]
            for name, value in source.revision.build_environment.items():
                words += [f"--{arm}-build-env", f"{name}={value}"]
        return words


@contextmanager
def find_sources(target: SourceSpec, cache: Cache, progress: Progress) -> Iterator[Sources]:
    _refuse_contradictions(target)
    with ExitStack() as stack:
        repository = None
        if not (target.base.folder and target.head.folder):
            repository = stack.enter_context(open_repository(target.repository, cache.root, progress))
        trusted = not target.untrusted
        if repository and target.pull_request is not None:
            pull = repository.pull_request(target.pull_request, target.base.revision)
            base, head = _committed(pull.base, repository), _committed(pull.head, repository)
            trusted = trusted and not pull.from_network
        else:
            base, head = _named("base", target.base, repository), _named("head", target.head, repository)
        for source, wanted in ((base, target.base), (head, target.head)):
            source.revision.environment = environment.recordable(wanted.env)
            source.revision.build_environment = environment.recordable(wanted.build_env)
        yield Sources(Pair(base, head), repository.name if repository else "", trusted)


def _refuse_contradictions(target: SourceSpec) -> None:
    for arm, wanted in (("base", target.base), ("head", target.head)):
        if wanted.revision and wanted.folder:
            raise InputError(f"give --{arm} or --{arm}-dir, not both")
        if wanted.folder and not wanted.folder.is_dir():
            raise InputError(f"--{arm}-dir: no folder {wanted.folder}")
    if target.pull_request is not None and (target.head.revision or target.head.folder or target.base.folder):
        raise InputError("--pr names head itself: leave out --head, --head-dir and --base-dir")


def _named(arm: Arm, wanted: ArmSpec, repository: Repository | None) -> Source:
    if wanted.folder:
        folder = wanted.folder.resolve()
        return Source(Revision(str(folder)), folder=folder)
    assert repository
    if wanted.revision or arm == "base":
        return _committed(repository.resolve(wanted.revision or "HEAD"), repository)
    revision, snapshot = working_tree(repository)
    return replace(_committed(revision, repository), commit=snapshot)


def _committed(revision: Revision, repository: Repository) -> Source:
    return Source(revision, repository, revision.commit or "")
