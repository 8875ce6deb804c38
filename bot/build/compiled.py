"""Compiles each of our small programs once, and keeps it in the cache."""

import shutil
import tempfile
from collections.abc import Callable, Hashable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ..errors import CannotMeasure
from ..hardware import host
from ..process.child import Command
from .arms import Builder
from .cache import Entry, key_of
from .sources import BASE
from .steps import run_steps

Name = TypeVar("Name", bound=Hashable)


@dataclass(frozen=True)
class Compilation:
    key: str  # equal for those that would give the same files
    make: Callable[[Entry], None]  # fills the entry's content


def compile_all(
    compilations: Mapping[Name, Compilation], builder: Builder, scratch: Path, label: str
) -> dict[Name, Path]:
    """Gives a folder with a copy of the files of each, so that no other run has to wait for this one."""
    distinct = {compilation.key: compilation for compilation in compilations.values()}
    cached = all(Entry(builder.cache.root / "probes" / key).sealed_as() == key for key in distinct)
    with nullcontext() if cached else builder.progress.task(label), ThreadPoolExecutor() as pool:
        jobs = {key: pool.submit(_copy_of, each, builder, scratch) for key, each in distinct.items()}
        return {name: jobs[compilation.key].result() for name, compilation in compilations.items()}


def _copy_of(compilation: Compilation, builder: Builder, scratch: Path) -> Path:
    with builder.cache.borrow("probes", compilation.key) as entry:
        if entry.sealed_as() != compilation.key:
            entry.clear()
            entry.content.mkdir()
            compilation.make(entry)
            entry.seal(compilation.key)
        copy = Path(tempfile.mkdtemp(dir=scratch))
        return shutil.copytree(entry.content, copy, symlinks=True, dirs_exist_ok=True)


def compile_own_program(
    argv: Sequence[str], sources: Path, name: str, builder: Builder, scratch: Path
) -> Path:
    """Compiles a program that holds no code of any arm, and so needs no sandbox. `argv` lacks only `-o`."""
    recipe = builder.recipes[BASE]

    def make(entry: Entry) -> None:
        command = Command([*argv, "-o", name], entry.content, {"HIP_PLATFORM": "amd"} | recipe.env)
        build = run_steps([command], entry.content, entry.log, recipe.timeout)
        if not build.ok:
            raise CannotMeasure(f"{name} does not compile", build.excerpt, build.log, detail=build.reason)

    texts = [path.read_bytes() for path in sorted(sources.iterdir()) if path.is_file()]
    key = key_of(argv, texts, recipe.versions, host.cpu_features(), host.architectures())
    return _copy_of(Compilation(key, make), builder, scratch) / name
