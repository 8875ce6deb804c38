"""Turns what the user named (revisions, a pull request, folders) into the source of each arm."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..config.arguments import parse_variables
from ..errors import InputError
from ..process import environment
from ..progress import Progress
from ..record import Arm, Revision, Scope
from .cache import Cache
from .git import git
from .placeholders import Filler
from .repository import Repository, open_repository
from .scope import scope_of
from .snapshot import working_tree

BASE = "base"  # the baseline's name


@dataclass(frozen=True)
class ArmSpec:
    """What the user named for one arm."""

    revision: str | None = None
    folder: Path | None = None
    env: dict[str, str] = field(default_factory=dict)
    build_env: dict[str, str] = field(default_factory=dict)
    placeholders: dict[str, str] = field(default_factory=dict)  # values for `@NAME@` in the changed files
    label: str = ""  # in place of the revision's


@dataclass(frozen=True)
class SourceSpec:
    """What the user asked to compare: one baseline, and the candidates that are each held against it."""

    repository: str = "."
    baseline: ArmSpec = ArmSpec()
    candidates: Sequence[ArmSpec] = (ArmSpec(),)
    pull_request: int | None = None
    untrusted: bool = False
    may_be_alike: bool = False  # on purpose, so that equal arms need no warning

    @property
    def arms(self) -> dict[str, ArmSpec]:
        """Every arm by its name: `base`, then `head` or else `head-1`, `head-2` and so on."""
        if len(self.candidates) == 1:
            return {BASE: self.baseline, "head": self.candidates[0]}
        numbered = {f"head-{number}": spec for number, spec in enumerate(self.candidates, start=1)}
        return {BASE: self.baseline} | numbered


def parse_arm(
    role: Arm,
    revision: str | None,
    folder: Path | None,
    env: Sequence[str] | None,
    build_env: Sequence[str] | None,
) -> ArmSpec:
    """Reads the options that name one arm."""
    variables = parse_variables(env or [], f"--{role}-env")
    return ArmSpec(revision, folder, variables, parse_variables(build_env or [], f"--{role}-build-env"))


def two_revisions(repository: str, base: str, head: str, untrusted: bool = False) -> SourceSpec:
    """Two commits that kerneldelta chose itself, and which may therefore hold the same code."""
    return SourceSpec(repository, ArmSpec(base), [ArmSpec(head)], untrusted=untrusted, may_be_alike=True)


def role_of(name: str) -> Arm:
    """The arm's place in a record, where every candidate is the head of a run of its own."""
    return "base" if name == BASE else "head"


@dataclass(frozen=True)
class Source:
    """Where an arm comes from: a commit of a repository, or a folder that is already built."""

    name: str
    revision: Revision
    repository: Repository | None = None
    commit: str = ""  # for a working tree, that of its snapshot
    folder: Path | None = None
    placeholders: frozenset[str] = frozenset()  # that its changed files had, if it has values for any

    def has_code_of(self, other: "Source") -> bool:
        """Whether both are the same tree, or the same folder."""
        return (self.revision.tree, self.folder) == (other.revision.tree, other.folder)


@dataclass(frozen=True)
class Sources:
    spec: SourceSpec
    baseline: Source
    candidates: list[Source]
    repository: str
    trusted: bool

    def scope(self, candidate: Source) -> Scope | None:
        """What the candidate changes; none if either arm is a folder."""
        if self.baseline.repository is None or candidate.repository is None:
            return None
        return scope_of(candidate.repository.store, self.baseline.commit, candidate.commit)

    def options(self, candidate: Source) -> list[str]:
        """The options of `kerneldelta run` that name the baseline and this candidate, pinned to commits."""
        words = ["--repo", self.repository] if self.repository else []
        words += self._options_for(self.baseline) + self._options_for(candidate)
        return words if self.trusted else [*words, "--sandbox"]

    def _options_for(self, source: Source) -> list[str]:
        role = role_of(source.name)
        words = []
        if source.folder:
            words += [f"--{role}-dir", str(source.folder)]
        elif role == "head" and self.spec.pull_request is not None:
            words += ["--pr", str(self.spec.pull_request)]  # no clone has its commit until it is fetched
        elif not source.revision.modified:
            words += [f"--{role}", source.commit]
        for name, value in source.revision.environment.items():
            words += [f"--{role}-env", f"{name}={value}"]
        for name, value in source.revision.build_environment.items():
            words += [f"--{role}-build-env", f"{name}={value}"]
        return words


@contextmanager
def find_sources(spec: SourceSpec, cache: Cache, progress: Progress) -> Iterator[Sources]:
    """Resolves every arm. The repository stays open, for the checkouts, until the context ends."""
    _refuse_contradictions(spec)
    with ExitStack() as stack:
        repository = None
        if not all(arm.folder for arm in spec.arms.values()):
            repository = stack.enter_context(open_repository(spec.repository, cache.root, progress))
        trusted = not spec.untrusted
        if repository and spec.pull_request is not None:
            pull = repository.pull_request(spec.pull_request, spec.baseline.revision)
            sources = [_committed(BASE, pull.base, repository)]
            sources += [_committed(name, pull.head, repository) for name in spec.arms if name != BASE]
            trusted = trusted and not pull.from_network
        else:
            snapshot = functools.cache(working_tree)  # once, so that all candidates start from the same files
            sources = [_named(name, arm, repository, snapshot) for name, arm in spec.arms.items()]
        sources = [_filled(source, spec.arms[source.name].placeholders, sources[0]) for source in sources]
        for source in sources:
            source.revision.label = spec.arms[source.name].label or source.revision.label
            source.revision.environment = environment.recordable(spec.arms[source.name].env)
            source.revision.build_environment = environment.recordable(spec.arms[source.name].build_env)
        yield Sources(spec, sources[0], sources[1:], repository.name if repository else "", trusted)


def _refuse_contradictions(spec: SourceSpec) -> None:
    for name, arm in spec.arms.items():
        role = role_of(name)
        if arm.revision and arm.folder:
            raise InputError(f"give --{role} or --{role}-dir, not both")
        if arm.folder and not arm.folder.is_dir():
            raise InputError(f"--{role}-dir: no folder {arm.folder}")
        if arm.folder and arm.build_env:
            raise InputError(f"--{role}-build-env would have no effect, since --{role}-dir is not built")
        names_head = role == "head" and arm.revision
        if spec.pull_request is not None and (arm.folder or names_head):
            raise InputError("--pr names head itself: leave out --head, --head-dir and --base-dir")


def _filled(source: Source, values: Mapping[str, str], baseline: Source) -> Source:
    if not (values and source.repository):
        return source
    store = source.repository.store
    filler = Filler(store, values)
    commit = filler.fill(baseline.commit or source.revision.commit or "", source.commit)
    revision = replace(source.revision, tree=git(store, "rev-parse", f"{commit}^{{tree}}"))
    return replace(source, revision=revision, commit=commit, placeholders=frozenset(filler.met))


def _named(
    name: str,
    arm: ArmSpec,
    repository: Repository | None,
    snapshot: Callable[[Repository], tuple[Revision, str]],
) -> Source:
    if arm.folder:
        folder = arm.folder.resolve()
        return Source(name, Revision(str(folder)), folder=folder)
    assert repository
    if arm.revision or name == BASE:
        return _committed(name, repository.resolve(arm.revision or "HEAD"), repository)
    revision, commit = snapshot(repository)
    return Source(name, replace(revision), repository, commit)


def _committed(name: str, revision: Revision, repository: Repository) -> Source:
    # A copy, since arms that share a commit still have variables of their own.
    return Source(name, replace(revision), repository, revision.commit or "")
