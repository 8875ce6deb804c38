"""Builds base and head, or finds them in the cache."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from ..process.child import Command
from ..process.sandbox import Sandbox
from ..progress import Progress
from ..record import ARMS, Arm, Build, Pair, Revision
from ..resources import kernels_folder
from .cache import Cache, Entry, key_of
from .checkout import check_out
from .git import GitError, git
from .recipe import Recipe, ambient_variables
from .repository import Repository
from .steps import run_steps

_MAKEFILE = re.compile(r"([Mm]akefile|\.mk)$")
_FAILED = "failed"  # the seal of a working-tree folder whose last build stopped at an error


@dataclass(frozen=True)
class Source:
    """Where an arm comes from: a commit of a repository, or a folder that is already built."""

    revision: Revision
    repository: Repository | None = None
    commit: str = ""
    folder: Path | None = None


@dataclass(frozen=True)
class BuiltArm:
    name: Arm
    root: Path
    env: dict[str, str] = field(default_factory=dict)  # for its measuring processes alone
    sandbox: Sandbox | None = None


@dataclass(frozen=True)
class Builder:
    recipes: Pair[Recipe]
    cache: Cache
    sandbox: Sandbox | None
    trusted: bool
    progress: Progress

    def build_both(self, sources: Pair[Source]) -> dict[Arm, Build]:
        keys = {arm: self._key(arm, sources[arm]) for arm in ARMS if sources[arm].folder is None}
        entries = dict(zip(keys, self.cache.claim("builds", *keys.values()), strict=True))
        return {
            arm: self._build(arm, sources[arm], entries[arm])
            if arm in entries
            else Build("prebuilt", str(sources[arm].folder))
            for arm in ARMS
        }

    def trust_of(self, arm: Arm) -> str:
        """Part of every cache key: nothing that untrusted code made is used for other code."""
        return "trusted" if self.trusted else f"untrusted {arm}"

    def _key(self, arm: Arm, source: Source) -> str:
        # A working tree keeps one folder whatever its files are, so that its builds are incremental.
        # Make, unlike CMake, keeps what it built by rules that have since been edited.
        stable = source.revision.modified and source.repository
        files = [stable.local, _makefiles(stable, source.commit)] if stable else source.revision.tree
        visible = self.sandbox and self.sandbox.readable  # decides which toolchain a confined build finds
        return key_of(files, self.recipes[arm].key, self.trust_of(arm), visible)

    def _build(self, arm: Arm, source: Source, entry: Entry) -> Build:
        assert source.repository and source.revision.tree
        sealed_as = entry.sealed_as()
        if sealed_as == source.revision.tree:
            self.progress.say(f"Using the cached build of {arm}")
            return Build("cached", str(entry.content), log=str(entry.log))
        if sealed_as is None or not self.trusted:  # git would obey settings that a build left there
            entry.clear()
        entry.unseal()
        with self.progress.task(f"Building {arm} ({source.revision.label}); log: {entry.log}"):
            try:
                store, url = source.repository.store, source.repository.url
                check_out(store, url, source.commit, entry.content, trusted=self.trusted)
            except GitError as error:
                return Build("blocked", str(entry.content), reason="the checkout failed", excerpt=str(error))
            build = run_steps(
                self._commands(arm, entry.content), entry.content, entry.log, self.recipes[arm].timeout
            )
        if build.ok or (build.status == "failed" and source.revision.modified):
            entry.seal(source.revision.tree if build.ok else _FAILED)
        return build

    def _commands(self, arm: Arm, checkout: Path) -> list[Command]:
        compiler_cache = self.cache.root / ("ccache" if self.trusted else "ccache-untrusted")
        compiler_cache.mkdir(exist_ok=True)
        env = ambient_variables(checkout, self.cache, compiler_cache)
        if not self.trusted:
            env |= {"CCACHE_DIR": str(compiler_cache), "CCACHE_TEMPDIR": str(checkout / ".git/ccache")}
            env |= {"CCACHE_READONLY": "1", "CCACHE_NOSTATS": "1"} if arm == "head" else {}
        sandbox = self.sandbox and self.sandbox.allowing(
            read=[kernels_folder(), compiler_cache],
            write=[checkout, compiler_cache] if arm == "base" else [checkout],
        )
        return [
            Command(step, checkout, env | self.recipes[arm].env, sandbox) for step in self.recipes[arm].steps
        ]


def _makefiles(repository: Repository, commit: str) -> list[str]:
    """Each with the hash of its content."""
    return list(filter(_MAKEFILE.search, git(repository.store, "ls-tree", "-r", "-z", commit).split("\0")))
