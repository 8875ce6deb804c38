"""Builds the arms side by side, or finds them in the cache."""

import contextlib
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from ..process.child import Command
from ..process.sandbox import Sandbox
from ..progress import Progress
from ..record import Build
from ..resources import kernels_folder
from .cache import Cache, Entry, key_of
from .compiler_cache import CompilerCache
from .folder import FolderBuild, step_keys
from .overlap import Overlap
from .reach import reached_names
from .recipe import Recipe
from .sources import BASE, Source, role_of
from .stock import Stock


@dataclass(frozen=True)
class BuiltArm:
    name: str
    root: Path
    env: dict[str, str] = field(default_factory=dict)  # for its measuring processes alone
    sandbox: Sandbox | None = None
    results: Path | None = None  # a folder that lasts as long as the build; none for a prebuilt arm
    leftovers: frozenset[Path] = frozenset()  # that were built for suites which are not chosen now


@dataclass(frozen=True)
class Building:
    """Builds that are under way."""

    jobs: dict[str, Future[Build]]  # by arm
    overlap: Overlap

    def is_going(self) -> bool:
        return not all(job.done() for job in self.jobs.values())

    def waits_for_few_cores(self) -> bool:
        """Blocks until the builds leave cores idle, or have ended. Says whether any is still going."""
        while self.is_going():
            if self.overlap.cores_stay_idle(self.is_going):
                return True
        return False


@dataclass(frozen=True)
class Builder:
    recipes: Mapping[str, Recipe]  # by arm
    compiler_cache: CompilerCache
    sandbox: Sandbox | None
    progress: Progress
    unread_variables: Collection[str] = ()  # of a candidate's own, those that its build does not read

    @property
    def cache(self) -> Cache:
        return self.compiler_cache.cache

    @contextlib.contextmanager
    def building(self, sources: Sequence[Source], overlapping: bool) -> Iterator[Building]:
        """Starts to build the arms, the baseline first. All have ended when the block does."""
        keys = {source.name: self._key(source) for source in sources if source.folder is None}
        entries = dict(zip(keys, self.cache.claim("builds", *keys.values()), strict=True))
        # Without flock, both arms would compile the files that they share.
        can_overlap = overlapping and bool(shutil.which("flock") or not shutil.which("ccache"))
        building = Building({}, Overlap([source.name for source in sources], can_overlap))
        with (
            tempfile.TemporaryDirectory(dir=self.cache.root / "scratch", ignore_cleanup_errors=True) as locks,
            ThreadPoolExecutor(len(sources)) as pool,
        ):
            try:
                for source in sources:
                    entry = entries.get(source.name)
                    sharers = [job for name, job in building.jobs.items() if entries.get(name) == entry]
                    lock_folder = Path(locks) if can_overlap and BASE in entries else None
                    seed = entries.get(BASE) if self._may_start_from_base(source) else None
                    sharers += [building.jobs[BASE]] if seed else []
                    work = partial(
                        self._build, source, sources[0], entry, building.overlap, lock_folder, seed
                    )
                    building.jobs[source.name] = pool.submit(_after, sharers, work)
                yield building
                wait(building.jobs.values())
            finally:
                building.overlap.stop.set()

    def trust_of(self, arm: str) -> str:
        """A part of every cache key, so that nothing that untrusted code made is used for other code."""
        return "trusted" if self.compiler_cache.trusted else f"untrusted {role_of(arm)}"

    def built_arm(self, name: str, build: Build, env: dict[str, str], sandbox: Sandbox | None) -> BuiltArm:
        root = Path(build.folder)
        stock = Stock.read(Entry(root.parent)) if build.status != "prebuilt" else None
        if stock is None:
            return BuiltArm(name, root, env, sandbox)
        leftovers = frozenset(stock.leftovers(step_keys(self.recipes[name])))
        return BuiltArm(name, root, env, sandbox, stock.entry.results, leftovers)

    def _key(self, source: Source) -> str:
        files: object = source.revision.tree
        if source.revision.modified and source.repository:
            # A working tree keeps one folder whatever its files are, so that its builds are incremental.
            files = [source.repository.local]
        visible = self.sandbox.readable if self.sandbox else None  # decides which toolchain is found
        return key_of(files, self.recipes[source.name].key, self.trust_of(source.name), visible)

    def _may_start_from_base(self, source: Source) -> bool:
        """Whether a copy of base's build would be its own, but for its edits. CMake's cannot be moved."""
        is_a_variation = source.name != BASE and bool(self.unread_variables)
        return is_a_variation and self._is_built_like_base(source.name) and not self._uses_cmake(BASE)

    def _is_built_like_base(self, arm: str) -> bool:
        own, of_base = self.recipes[arm], self.recipes[BASE]
        variables = {name: value for name, value in own.env.items() if name not in self.unread_variables}
        return (variables, own.steps) == (of_base.env, of_base.steps)

    def _uses_cmake(self, arm: str) -> bool:
        return any(Path(argv[0]).stem == "cmake" for argv in self.recipes[arm].steps)

    def _build(
        self,
        source: Source,
        baseline: Source,
        entry: Entry | None,
        overlap: Overlap,
        locks: Path | None,
        seed: Entry | None,
    ) -> Build:
        try:
            if entry is None:
                return Build("prebuilt", str(source.folder))
            if locks and source.repository and source is not baseline:
                for name in reached_names(source.repository.store, baseline.commit, source.commit):
                    with contextlib.suppress(OSError):  # a name may be too long
                        (locks / f"{name}.differs").touch()
            command = partial(self._command, source.name, entry.content, locks)
            recipe, trusted = self.recipes[source.name], self.compiler_cache.trusted
            return FolderBuild(source, entry, recipe, command, trusted, overlap, self.progress, seed).run()
        finally:
            overlap.end(source.name)

    def _command(self, arm: str, checkout: Path, locks: Path | None, argv: list[str]) -> Command:
        ccache, is_baseline = self.compiler_cache, arm == BASE
        own = self.recipes[arm].env
        env = ccache.variables(checkout, own, is_baseline=is_baseline, sandboxed=bool(self.sandbox))
        env |= {} if self._uses_cmake(arm) else ccache.through_path(own)
        shared = [ccache.folder]
        if locks and self._is_built_like_base(arm):
            env |= {"KERNELDELTA_COMPILING": str(locks), "KERNELDELTA_LEADS": str(int(is_baseline))}
            shared.append(locks)
        sandbox = self.sandbox and self.sandbox.allowing(
            read=[kernels_folder(), ccache.launchers, *shared],
            write=[checkout, *shared] if is_baseline else [checkout],
        )
        return Command(argv, checkout, env, sandbox)


def _after(others: Sequence[Future[Build]], work: Callable[[], Build]) -> Build:
    wait(others)
    return work()
