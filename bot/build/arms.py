"""Builds each arm, or finds it in the cache."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..process.child import Command
from ..process.sandbox import Sandbox
from ..progress import Progress
from ..record import Build
from ..resources import kernels_folder
from .cache import Cache, Entry, key_of
from .checkout import check_out
from .git import GitError, git
from .recipe import Recipe, ambient_variables
from .repository import Repository
from .sources import BASE, Source, role_of
from .steps import run_steps

_MAKEFILE = re.compile(r"([Mm]akefile|\.mk)$")
_FAILED = "failed"  # the seal of a working-tree folder whose last build stopped at an error


@dataclass(frozen=True)
class BuiltArm:
    name: str
    root: Path
    env: dict[str, str] = field(default_factory=dict)  # for its measuring processes alone
    sandbox: Sandbox | None = None


@dataclass(frozen=True)
class Builder:
    recipes: Mapping[str, Recipe]  # by arm
    cache: Cache
    sandbox: Sandbox | None
    trusted: bool
    progress: Progress

    def build_all(self, sources: Sequence[Source]) -> dict[str, Build]:
        """Builds the arms in turn, and gives the outcome of each by its name."""
        keys = {source.name: self._key(source) for source in sources if source.folder is None}
        entries = dict(zip(keys, self.cache.claim("builds", *keys.values()), strict=True))
        builds = {}
        for source in sources:
            if source.folder:
                builds[source.name] = Build("prebuilt", str(source.folder))
            else:
                builds[source.name] = self._build(source, entries[source.name])
        return builds

    def trust_of(self, arm: str) -> str:
        """A part of every cache key, so that nothing that untrusted code made is used for other code."""
        return "trusted" if self.trusted else f"untrusted {role_of(arm)}"

    def _key(self, source: Source) -> str:
        files: object = source.revision.tree
        if source.revision.modified and source.repository:
            # A working tree keeps one folder whatever its files are, so that its builds are incremental.
            # Make, unlike CMake, keeps what it built by rules that have since been edited.
            files = [source.repository.local, _makefiles(source.repository, source.commit)]
        visible = self.sandbox.readable if self.sandbox else None  # decides which toolchain is found
        return key_of(files, self.recipes[source.name].key, self.trust_of(source.name), visible)

    def _build(self, source: Source, entry: Entry) -> Build:
        assert source.repository and source.revision.tree
        sealed_as = entry.sealed_as()
        if sealed_as == source.revision.tree:
            self.progress.say(f"Using the cached build of {source.name}")
            return Build("cached", str(entry.content), log=str(entry.log))
        if sealed_as is None or not self.trusted:  # git would obey settings that a build left there
            entry.clear()
        entry.unseal()
        with self.progress.task(f"Building {source.name} ({source.revision.label}); log: {entry.log}"):
            repository = source.repository
            try:
                check_out(
                    repository.store, repository.url, source.commit, entry.content, trusted=self.trusted
                )
            except GitError as error:
                return Build("blocked", str(entry.content), reason="the checkout failed", excerpt=str(error))
            commands = self._commands(source.name, entry.content)
            build = run_steps(commands, entry.content, entry.log, self.recipes[source.name].timeout)
        if build.ok:
            entry.seal(source.revision.tree)
        elif build.status == "failed" and source.revision.modified:
            entry.seal(_FAILED)
        return build

    def _commands(self, arm: str, checkout: Path) -> list[Command]:
        """The arm's build steps. Of untrusted code, only the baseline may write to the compiler cache."""
        compiler_cache = self.cache.root / ("ccache" if self.trusted else "ccache-untrusted")
        compiler_cache.mkdir(exist_ok=True)
        env = ambient_variables(checkout, self.cache, compiler_cache)
        if not self.trusted:
            env |= {"CCACHE_DIR": str(compiler_cache), "CCACHE_TEMPDIR": str(checkout / ".git/ccache")}
            if arm != BASE:
                env |= {"CCACHE_READONLY": "1", "CCACHE_NOSTATS": "1"}
        sandbox = None
        if self.sandbox:
            writable = [checkout, compiler_cache] if arm == BASE else [checkout]
            sandbox = self.sandbox.allowing(read=[kernels_folder(), compiler_cache], write=writable)
        recipe = self.recipes[arm]
        return [Command(step, checkout, env | recipe.env, sandbox) for step in recipe.steps]


def _makefiles(repository: Repository, commit: str) -> list[str]:
    """Lists the commit's makefiles, each with the hash of its content."""
    entries = git(repository.store, "ls-tree", "-r", "-z", commit).split("\0")
    return [entry for entry in entries if _MAKEFILE.search(entry)]
