"""Compiles some of base's CUDA sources again, by Ninja's own commands, and leaves its build as it is."""

import contextlib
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
from ..resources import kernels_folder
from .arms import Builder
from .sources import BASE

_TRIES = 16  # for each source
_MOST_SOURCES = 3
_MOST_SECONDS = 45


class _Rule(BaseModel):
    """An entry of Ninja's compilation database."""

    directory: Path
    command: str
    file: Path
    output: Path


_RULES = TypeAdapter(list[_Rule])


@dataclass(frozen=True)
class Recompiler:
    builder: Builder
    base: Path
    head: Path

    def objects_with(self, symbols: Collection[str]) -> Generator[Path, None, None]:
        """Yields a fresh object as each try ends. Closing the generator ends the others.

        A source that head has edited is left out, since the edit explains its kernels.
        """
        rules = [rule for rule in self._cuda_rules() if self._is_unedited(rule) and _holds_any(rule, symbols)]
        if not 0 < len(rules) <= _MOST_SOURCES:
            return
        names = ", ".join(rule.file.name for rule in rules)
        deadline, stop = time.monotonic() + _MOST_SECONDS, Event()
        with (
            self.builder.progress.task(f"Seeing whether nvcc varies by itself, on base's {names}"),
            tempfile.TemporaryDirectory(dir=self.builder.cache.root / "scratch") as scratch,
            ThreadPoolExecutor(self._jobs()) as pool,
        ):
            outputs = (Path(scratch, f"{number}.o") for number in range(_TRIES * len(rules)))
            try:
                tries = [
                    pool.submit(self._compile, rule, output, deadline, stop)
                    for rule, output in zip(rules * _TRIES, outputs, strict=True)
                ]
                yield from filter(None, (each.result() for each in as_completed(tries)))
            finally:
                stop.set()

    def _jobs(self) -> int:
        """No more than the build had, which the user may have limited for want of memory."""
        level = (os.environ | self.builder.recipes[BASE].env).get("CMAKE_BUILD_PARALLEL_LEVEL", "")
        return max(int(level), 1) if level.isdecimal() else os.cpu_count() or 1

    def _cuda_rules(self) -> Iterator[_Rule]:
        for manifest in self.base.glob("*/build.ninja"):
            with contextlib.suppress(OSError, ValueError):
                listed = child.capture(
                    self._command(["ninja", "-t", "compdb"], manifest.parent), _MOST_SECONDS
                )
                yield from (rule for rule in _RULES.validate_json(listed.stdout) if rule.file.suffix == ".cu")

    def _is_unedited(self, rule: _Rule) -> bool:
        source = (rule.directory / rule.file).resolve()
        try:
            return source.read_bytes() == (self.head / source.relative_to(self.base.resolve())).read_bytes()
        except (OSError, ValueError):
            return False

    def _compile(self, rule: _Rule, output: Path, deadline: float, stop: Event) -> Path | None:
        seconds_left = deadline - time.monotonic()
        if stop.is_set() or seconds_left <= 0:
            return None
        with contextlib.suppress(OSError, ValueError, child.Stopped):
            argv = shlex.split(rule.command)
            argv[argv.index("-o") + 1] = str(output)
            if "-MF" in argv:
                argv[argv.index("-MF") + 1] = str(output.with_suffix(".d"))
            command = self._command(argv, rule.directory, output.parent)
            if child.run_logged(command, output.with_suffix(".log"), seconds_left, stop) == 0:
                return output
        return None

    def _command(self, argv: list[str], folder: Path, scratch: Path | None = None) -> child.Command:
        env = self.builder.recipes[BASE].env | {"CCACHE_DISABLE": "1"}
        if scratch:
            env["TMPDIR"] = str(scratch)  # an nvcc that is killed leaves its files
        readable = [self.base, kernels_folder(), self.builder.compiler_cache.launchers]
        sandbox = self.builder.sandbox
        return child.Command(
            argv, folder, env, sandbox and sandbox.allowing(read=readable, write=[scratch] if scratch else [])
        )


def _holds_any(rule: _Rule, symbols: Collection[str]) -> bool:
    """An object names its kernels in plain text, even where their code is compressed."""
    path = rule.directory / rule.output
    content = path.read_bytes() if path.is_file() else b""
    return any(symbol.encode() in content for symbol in symbols)
