"""Brings one arm's folder to the state that its recipe asks for, with as little work as is safe."""

import mmap
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from ..process.child import Command, Stopped
from ..progress import Progress
from ..record import Build
from . import links
from .cache import Entry, files_in, key_of, remove
from .checkout import check_out
from .gaps import Gaps, fill_gaps
from .git import GitError, find_commit, git
from .incremental import is_cmake, plan_increment
from .later_targets import with_later_objects
from .overlap import Overlap
from .recipe import Recipe
from .sources import Source
from .steps import run_step
from .stock import Stock

_UNFINISHED = "unfinished"  # in place of a tree: a working tree's edits are only partly built


def step_keys(recipe: Recipe) -> list[str]:
    """A suite's step keeps its key whichever others are chosen."""
    return [key_of(min(place, recipe.common_steps), argv) for place, argv in enumerate(recipe.steps)]


@dataclass(frozen=True)
class FolderBuild:
    source: Source
    entry: Entry
    recipe: Recipe
    command: Callable[[list[str]], Command]  # for a step
    trusted: bool
    overlap: Overlap
    progress: Progress
    seed: Entry | None = None  # a build of the same recipe, of which a copy may be brought up to date

    def run(self) -> Build:
        """Raises Stopped if the run is interrupted. The next one then goes on from there."""
        source, entry = self.source, self.entry
        stock = self._usable_stock()
        if stock and stock.tree == source.revision.tree and set(step_keys(self.recipe)) <= set(stock.done):
            self._undo_unless_next(stock)
            self.progress.say(f"Using the cached build of {source.name}")
            return Build("cached", str(entry.content), log=str(entry.log))
        started = time.monotonic()
        with self.progress.task(f"Building {source.name} ({source.revision.label}); log: {entry.log}"):
            entry.log.write_bytes(b"")
            try:
                stock = stock or self._copy_of_seed()
                build = (stock and self._reuse(stock)) or self._build_afresh()
            except GitError as error:
                return Build("blocked", str(entry.content), reason="the checkout failed", excerpt=str(error))
        return replace(build, seconds=round(time.monotonic() - started, 1))

    def _usable_stock(self) -> Stock | None:
        assert self.source.repository
        stock, work_tree = Stock.read(self.entry), self.source.repository.local
        if stock and work_tree and links.links_into(work_tree, self.entry.content):
            return None  # it was built for another clone, and reads this one's files
        return stock if stock and stock.can_become(step_keys(self.recipe)) else None

    def _copy_of_seed(self) -> Stock | None:
        seed = Stock.read(self.seed) if self.seed and self.trusted else None
        if seed is None or seed.running or _names_its_own_folder(seed.entry):
            return None
        self.entry.clear()
        shutil.copytree(seed.entry.content, self.entry.content, symlinks=True)
        git(self.entry.content, "update-index", "-q", "--refresh")  # or a checkout would rewrite every file
        return replace(seed, entry=self.entry, files=self.entry.listing())

    def _reuse(self, stock: Stock) -> Build | None:
        """Gives None if the result could be stale."""
        self._undo_unless_next(stock)
        if stock.tree == self.source.revision.tree:
            return self._add_missing_steps(stock)
        return self._build_on_top(stock) if self.trusted else None  # git obeys settings that a build left

    def _undo_unless_next(self, stock: Stock) -> None:
        missing = [key for key in step_keys(self.recipe) if key not in stock.done]
        if stock.running and not (stock.can_go_on and missing[:1] == [stock.running]):
            stock.undo_running_step()
            stock.save()

    def _add_missing_steps(self, stock: Stock) -> Build | None:
        wanted = step_keys(self.recipe)
        steps = dict(zip(wanted, self.recipe.steps, strict=True))
        own_rules = [key for key in wanted if key not in stock.done and not _updates_targets(steps[key])]
        has_other_steps = not set(stock.done) <= set(wanted)
        build = self._run_missing_steps(stock, stock.save)
        # A step that makes nothing may have taken another suite's product for its own.
        if has_other_steps and not all(stock.made.get(key) for key in own_rules):
            return None
        return build if stock.can_become(wanted) else None

    def _build_afresh(self) -> Build:
        self.entry.clear()
        gaps = self._check_out()
        stock = Stock(self.entry, str(self.source.revision.tree), self.entry.listing())
        # With gaps, only the end of the build shows whether the checkout is whole.
        build = self._run_missing_steps(stock, (lambda: None) if gaps else stock.save)
        return self._finish(stock, build, gaps)

    def _build_on_top(self, last: Stock) -> Build | None:
        """Builds a working tree's edits in the folder of its last build."""
        entry, steps, wanted = self.entry, self.recipe.steps, step_keys(self.recipe)
        built = find_commit(entry.content, "HEAD")
        is_whole = set(wanted[: self.recipe.common_steps]) <= set(last.done) and not last.running
        if built is None or not (is_whole or is_cmake(steps)):
            return None
        entry.unseal()
        remove(entry.results)
        for path in last.leftovers(wanted):
            path.unlink(missing_ok=True)
        gaps = self._check_out()
        increment = plan_increment(entry.content, built, steps)
        if increment is None:
            return None
        made = {key: names for key, names in last.made.items() if key in wanted}
        stock = Stock(
            entry, str(self.source.revision.tree), entry.listing(), made=made, altering=last.altering
        )

        def keep_for_the_next_edit() -> None:
            if is_cmake(steps) and (stock.can_go_on or self._has_ninja()):
                Stock(entry, _UNFINISHED, files={}, made=made, altering=last.altering).save()
            else:
                entry.unseal()

        build = self._run_missing_steps(stock, keep_for_the_next_edit)
        return None if build.ok and not increment.was_compiled() else self._finish(stock, build, gaps)

    def _check_out(self) -> Gaps:
        repository, checkout = self.source.repository, self.entry.content
        assert repository
        check_out(repository.store, repository.url, self.source.commit, checkout, trusted=self.trusted)
        return fill_gaps(repository.local, checkout)

    def _finish(self, stock: Stock, build: Build, gaps: Gaps) -> Build:
        missing = gaps.still_missing()  # only now, since a step may make or fetch the file
        if missing:
            return replace(build, status="blocked", reason=missing)
        if build.ok:
            stock.save()
        return build

    def _run_missing_steps(self, stock: Stock, save: Callable[[], None]) -> Build:
        checkout, log = self.entry.content, self.entry.log
        build = Build("built", str(checkout), log=str(log))
        steps = list(zip(step_keys(self.recipe), self.recipe.steps, strict=True))
        for place, (key, argv) in enumerate(steps):
            if key in stock.done:
                continue
            self.overlap.wait_for_step(self.source.name, place)
            # Ninja notes each file once it is whole, so it survives even SIGKILL.
            stock.running, stock.can_go_on = key, _updates_targets(argv) and self._has_ninja()
            save()
            later = [step for step_key, step in steps[place + 1 :] if step_key not in stock.done]
            command = self.command(with_later_objects(argv, later, self.command))
            try:
                build = run_step(command, checkout, log, self.recipe.timeout, self.overlap.stop)
            except Stopped as stopped:
                stock.can_go_on |= stopped.tidily and (_updates_targets(argv) or _is_make(argv))
                save()
                raise
            if not build.ok:
                stock.can_go_on |= bool(build.diagnostics) and _updates_targets(argv)
                save()
                break
            stock.finish_step(place >= self.recipe.common_steps, may_alter=not _updates_targets(argv))
            save()
        return build

    def _has_ninja(self) -> bool:
        return any(self.entry.content.glob("*/build.ninja"))


def _names_its_own_folder(entry: Entry) -> bool:
    """A copy of such a build could go on using the original's files."""
    name = entry.folder.name
    for path in files_in(entry.content):
        if path.is_symlink():
            if name in str(path.readlink()):
                return True
        elif path.is_file() and path.stat().st_size:
            with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                if content.find(name.encode()) >= 0:
                    return True
    return False


def _updates_targets(argv: list[str]) -> bool:
    """Whether the step only has CMake's rules bring some targets up to date."""
    program = Path(argv[0]).stem
    is_our_script = any(word.endswith("build_if_present.cmake") for word in argv)
    return program == "ninja" or (program == "cmake" and ("--build" in argv or is_our_script))


def _is_make(argv: list[str]) -> bool:
    return Path(argv[0]).name in ("make", "gmake")
