"""Compiles some of the arms' CUDA sources again, by Ninja's own commands. The builds stay as they are."""

import contextlib
import filecmp
import os
import shlex
import tempfile
import time
from collections.abc import Collection, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from pydantic import BaseModel, TypeAdapter

from ..process import child
from ..record import ARMS, Arm, Pair
from ..resources import kernels_folder
from .arms import Builder, BuiltArm
from .incremental import is_cmake

_TRIES = 4  # for each source, on each arm
_MOST_SOURCES = 3
_MOST_SECONDS = 45


class _Rule(BaseModel, frozen=True):
    """An entry of Ninja's compilation database."""

    directory: Path
    command: str
    file: Path
    output: Path


_RULES = TypeAdapter(list[_Rule])
_Objects = Generator[tuple[Arm, Path], None, None]


@dataclass(frozen=True)
class Recompiler:
    builder: Builder
    arms: Pair[BuiltArm]

    def recompile(self, symbols: Collection[str]) -> tuple[set[str], _Objects]:
        """Gives the symbols that it can make again, and their objects, which are compiled on demand."""
        # A script may give the compiler variables that Ninja's commands do not show.
        has_no_script = all(is_cmake(self.builder.recipes[self.arms[arm].name].steps) for arm in ARMS)
        of_base = self._rules_for("base", symbols) if has_no_script else {}
        if len(of_base) > _MOST_SOURCES:
            of_base = {}
        made = {symbol for own in of_base.values() for symbol in own}
        return made, self._objects(of_base, made)

    def _objects(self, of_base: Collection[_Rule], symbols: Collection[str]) -> _Objects:
        """Yields a fresh object as each try ends. Closing the generator ends the others."""
        by_arm = Pair(of_base, self._rules_for("head", symbols))
        rules = [(arm, rule) for arm in ARMS for rule in by_arm[arm]]
        names = ", ".join(sorted({rule.file.name for _, rule in rules}))
        deadline, stop = time.monotonic() + _MOST_SECONDS, Event()
        with (
            self.builder.progress.task(f"Seeing whether nvcc varies by itself on {names}"),
            tempfile.TemporaryDirectory(dir=self.builder.cache.root / "scratch") as scratch,
            ThreadPoolExecutor(self._jobs()) as pool,
        ):
            try:
                tries = {
                    pool.submit(self._compile, arm, rule, Path(scratch), deadline, stop): arm
                    for arm, rule in rules * _TRIES
                }
                for ended in as_completed(tries):
                    if path := ended.result():
                        yield tries[ended], path
            finally:
                stop.set()

    def _jobs(self) -> int:
        """No more than the build had, which the user may have limited for want of memory."""
        variables = os.environ | self.builder.recipes[self.arms.base.name].env
        level = variables.get("CMAKE_BUILD_PARALLEL_LEVEL", "")
        return max(int(level), 1) if level.isdecimal() else os.cpu_count() or 1

    def _rules_for(self, arm: Arm, symbols: Collection[str]) -> dict[_Rule, list[str]]:
        """Gives each with its symbols. An edited source is left out, since the edit explains its kernels."""
        made = [(rule, own) for rule in self._cuda_rules(arm) if (own := _made_by(rule, symbols))]
        every_copy = [symbol for _, own in made for symbol in own]
        if len(every_copy) > len(set(every_copy)):
            return {}  # another library's kernel of that name is no evidence
        root = self.arms[arm].root
        return {rule: own for rule, own in made if self._is_unedited(rule.directory / rule.file, root)}

    def _cuda_rules(self, arm: Arm) -> Iterator[_Rule]:
        for manifest in self.arms[arm].root.glob("*/build.ninja"):
            with contextlib.suppress(OSError, ValueError):
                listing = self._command(arm, ["ninja", "-t", "compdb"], manifest.parent)
                rules = _RULES.validate_json(child.capture(listing, _MOST_SECONDS).stdout)
                yield from (rule for rule in rules if rule.file.suffix == ".cu")

    def _is_unedited(self, source: Path, root: Path) -> bool:
        try:
            name = source.resolve().relative_to(root.resolve())
            return filecmp.cmp(self.arms.base.root / name, self.arms.head.root / name, shallow=False)
        except (OSError, ValueError):
            return False

    def _compile(self, arm: Arm, rule: _Rule, scratch: Path, deadline: float, stop: Event) -> Path | None:
        seconds_left = deadline - time.monotonic()
        if stop.is_set() or seconds_left <= 0:
            return None
        own = Path(tempfile.mkdtemp(dir=scratch))
        output = own / "again.o"
        with contextlib.suppress(OSError, ValueError, IndexError, child.Stopped):
            argv = shlex.split(rule.command)
            argv[argv.index("-o") + 1] = str(output)
            if "-MF" in argv:
                argv[argv.index("-MF") + 1] = str(own / "again.d")
            command = self._command(arm, argv, rule.directory, own)
            if child.run_logged(command, own / "log", seconds_left, stop) == 0 and output.is_file():
                return output
        return None

    def _command(self, arm: Arm, argv: list[str], folder: Path, scratch: Path | None = None) -> child.Command:
        built, sandbox = self.arms[arm], self.builder.sandbox
        env = self.builder.recipes[built.name].env | {"CCACHE_DISABLE": "1"}
        if scratch:
            env["TMPDIR"] = str(scratch)  # an nvcc that is killed leaves its files
        if sandbox:
            readable = [built.root, kernels_folder(), self.builder.compiler_cache.launchers]
            sandbox = sandbox.allowing(read=readable, write=[scratch] if scratch else [])
        return child.Command(argv, folder, env, sandbox)


def _made_by(rule: _Rule, symbols: Collection[str]) -> list[str]:
    """An object names its kernels in plain text, even where their code is compressed."""
    path = rule.directory / rule.output
    content = path.read_bytes() if path.is_file() else b""
    return [symbol for symbol in symbols if symbol.encode() in content]
