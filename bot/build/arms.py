"""Builds each arm, or finds it in the cache."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..process.child import Command
from ..process.sandbox import Sandbox
from ..progress import Progress
from ..record import Build
from ..resources import kernels_folder
from . import links
from .cache import Cache, Entry, key_of
from .checkout import check_out
from .gaps import Gaps, fill_gaps
from .git import GitError, find_commit
from .incremental import is_cmake, plan_increment
from .recipe import Recipe, ambient_variables
from .sources import BASE, Source, role_of
from .steps import run_steps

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
            files = [source.repository.local]
        visible = self.sandbox.readable if self.sandbox else None  # decides which toolchain is found
        return key_of(files, self.recipes[source.name].key, self.trust_of(source.name), visible)

    def _build(self, source: Source, entry: Entry) -> Build:
        assert source.repository and source.revision.tree
        sealed_as = entry.sealed_as()
        work_tree = source.repository.local
        if sealed_as and work_tree and links.links_into(work_tree, entry.content):
            sealed_as = None  # it was built for another clone, and reads this one's files
        if sealed_as == source.revision.tree:
            self.progress.say(f"Using the cached build of {source.name}")
            return Build("cached", str(entry.content), log=str(entry.log))
        entry.unseal()
        with self.progress.task(f"Building {source.name} ({source.revision.label}); log: {entry.log}"):
            try:
                build = None
                if sealed_as and self.trusted:  # git would obey settings that a build left there
                    build = self._build_on_top(source, entry)
                if build is None:
                    entry.clear()
                    build = self._run_steps(source, entry, self._check_out(source, entry))
            except GitError as error:
                return Build("blocked", str(entry.content), reason="the checkout failed", excerpt=str(error))
        can_resume = source.revision.modified and is_cmake(self.recipes[source.name].steps)
        if build.ok:
            entry.seal(source.revision.tree)
        elif build.status == "failed" and can_resume:  # other builds may keep a half-written product
            entry.seal(_FAILED)
        return build

    def _build_on_top(self, source: Source, entry: Entry) -> Build | None:
        """Builds in the folder of the last build. Gives None if the result could be stale."""
        built = find_commit(entry.content, "HEAD")
        if built is None:
            return None
        gaps = self._check_out(source, entry)
        increment = plan_increment(entry.content, built, self.recipes[source.name].steps)
        if increment is None:
            return None
        build = self._run_steps(source, entry, gaps)
        return None if build.ok and not increment.was_compiled() else build

    def _check_out(self, source: Source, entry: Entry) -> Gaps:
        assert source.repository
        repository = source.repository
        check_out(repository.store, repository.url, source.commit, entry.content, trusted=self.trusted)
        return fill_gaps(repository.local, entry.content)

    def _run_steps(self, source: Source, entry: Entry, gaps: Gaps) -> Build:
        commands = self._commands(source.name, entry.content)
        build = run_steps(commands, entry.content, entry.log, self.recipes[source.name].timeout)
        missing = gaps.still_missing()  # only now, since a step may make or fetch the file
        if missing:
            return replace(build, status="blocked", reason=missing)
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
