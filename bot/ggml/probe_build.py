"""Compiles our ggml probe against an arm's own ggml, without any operation that does not compile."""

import json
import os
import shlex
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from ..build.arms import Builder, BuiltArm
from ..build.cache import Entry, key_of
from ..build.sources import BASE
from ..build.steps import run_steps
from ..errors import CannotMeasure
from ..process.child import Command
from ..record import Build
from ..resources import kernels_folder

_HEADER_FOLDERS = ("ggml/include", "include")  # llama.cpp's checkout; ggml's own, or an installation
_USUAL_LIBRARY_FOLDERS = ("build", "lib", "lib64")
_LINKED = ("libggml.so", "libggml-base.so")  # backends come in through these, or are loaded at run time
_PROGRAM = "ggml-probe"
_LEFT_OUT = "left-out.json"


@dataclass(frozen=True)
class GgmlProbe:
    program: Path
    library_folders: list[Path]
    left_out: dict[str, str]  # the compiler's errors, by operation

    def why_it_lacks(self, op: str) -> str | None:
        """The compiler's errors if the operation was left out. A chain needs every one of its steps."""
        for part in (op, *op.split("+")):
            if part in self.left_out:
                return self.left_out[part]
        return None


@dataclass(frozen=True)
class _Ggml:
    headers: Path
    libraries: list[Path]

    def linked(self) -> list[Path]:
        """The libraries that the probe is linked against."""
        return [path for name in _LINKED for path in self.libraries if path.name == name]


def compile_probes(arms: Sequence[BuiltArm], builder: Builder, libraries: str) -> dict[str, GgmlProbe]:
    """Gives each arm's probe. Arms with equal headers get one program, which loads each one's libraries."""
    found = {arm.name: _find_ggml(arm, libraries) for arm in arms}
    keys = {
        name: _key(ggml, builder.recipes[BASE].key, builder.trust_of(name)) for name, ggml in found.items()
    }
    entries = dict(zip(keys, builder.cache.claim("probes", *keys.values()), strict=True))
    stale: dict[str, BuiltArm] = {}  # the first arm that needs each program
    for arm in arms:
        if entries[arm.name].sealed_as() != keys[arm.name]:
            stale.setdefault(keys[arm.name], arm)
    if stale:
        with builder.progress.task("Compiling the ggml probe"), ThreadPoolExecutor() as pool:
            jobs = [
                pool.submit(_compile, arm, found[arm.name], entries[arm.name], builder)
                for arm in stale.values()
            ]
            for job in jobs:
                job.result()
    return {name: _compiled(entries[name], ggml) for name, ggml in found.items()}


def _compiled(entry: Entry, ggml: _Ggml) -> GgmlProbe:
    folders = sorted({path.parent for path in ggml.libraries})
    return GgmlProbe(entry.content / _PROGRAM, folders, json.loads((entry.content / _LEFT_OUT).read_bytes()))


def _find_ggml(arm: BuiltArm, chosen: str) -> _Ggml:
    headers = [arm.root / name for name in _HEADER_FOLDERS if (arm.root / name / "ggml.h").is_file()]
    if not headers:
        raise CannotMeasure(f"{arm.name} has no ggml.h in {' or '.join(_HEADER_FOLDERS)} of {arm.root}")
    for folder in [chosen] if chosen else [*_USUAL_LIBRARY_FOLDERS, "."]:
        ggml = _Ggml(headers[0], sorted((arm.root / folder).rglob("libggml*.so")))
        if len(ggml.linked()) == len(_LINKED):
            return ggml
        if len(ggml.linked()) > len(_LINKED):
            raise CannotMeasure(
                f"{arm.name} holds several builds of ggml; choose one with the suite's `libraries` key",
                excerpt="\n".join(map(str, ggml.linked())),
            )
    raise CannotMeasure(
        f"{arm.name} has no {' and '.join(_LINKED)} under {arm.root / chosen}; "
        "build it with -DBUILD_SHARED_LIBS=ON"
    )


def _key(ggml: _Ggml, recipe: str, trust: str) -> str:
    sources = sorted((kernels_folder() / "ggml").rglob("*.?pp"))
    headers = sorted(ggml.headers.glob("ggml*.h"))
    texts = [path.read_bytes().hex() for path in (*sources, *headers)]
    versioned_names = []
    for library in ggml.linked():
        versioned_names += sorted(path.name for path in library.parent.glob(f"{library.name}*"))
    return key_of(texts, versioned_names, recipe, trust)


def _compile(arm: BuiltArm, ggml: _Ggml, entry: Entry, builder: Builder) -> None:
    entry.clear()
    entry.content.mkdir()
    compiler = _Compiler(arm, ggml, entry, builder)
    operations = {path.stem.upper(): path for path in sorted(kernels_folder().glob("ggml/operations/*.hpp"))}
    left_out = {}
    if not compiler.build(list(operations.values())).ok:
        _require(compiler.trial([], "core"), arm)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            trials = {op: pool.submit(compiler.trial, [path], op) for op, path in operations.items()}
        for op, trial in trials.items():
            if trial.result().status == "failed":
                left_out[op] = trial.result().excerpt
        _require(compiler.build([path for op, path in operations.items() if op not in left_out]), arm)
    (entry.content / _LEFT_OUT).write_text(json.dumps(left_out), encoding="utf-8")
    entry.seal(entry.folder.name)


def _require(build: Build, arm: BuiltArm) -> None:
    if not build.ok:
        message = f"kerneldelta's ggml probe does not compile against {arm.name}'s ggml"
        raise CannotMeasure(message, build.excerpt or build.reason, build.log)


@dataclass(frozen=True)
class _Compiler:
    arm: BuiltArm
    ggml: _Ggml
    entry: Entry
    builder: Builder

    def build(self, operations: Sequence[Path]) -> Build:
        return self._run(operations, ["-O2", "-o", _PROGRAM], self.entry.log)

    def trial(self, operations: Sequence[Path], name: str) -> Build:
        """Compiles and links quickly, and keeps only the log."""
        build = self._run(operations, ["-O0", "-o", name], self.entry.folder / f"{name}.log")
        (self.entry.content / name).unlink(missing_ok=True)
        return build

    def _run(self, operations: Sequence[Path], options: Sequence[str], log: Path) -> Build:
        recipe, folder = self.builder.recipes[BASE], self.entry.content
        argv = shlex.split(recipe.env.get("CXX") or os.environ.get("CXX") or "c++")
        argv += ["-std=c++17", f"-I{kernels_folder()}", f"-I{self.ggml.headers}", *options]
        for path in operations:
            argv += ["-include", str(path)]
        argv.append(str(kernels_folder() / "ggml/main.cpp"))
        for path in self.ggml.linked():
            # By name, not by path, so that the program holds no trace of either arm.
            argv += [f"-L{path.parent}", f"-l{path.stem.removeprefix('lib')}"]
        argv += ["-ldl", "-Wl,--allow-shlib-undefined"]  # ggml's own needs are met when it is loaded
        sandbox = None
        if self.arm.sandbox:
            sandbox = self.arm.sandbox.allowing(read=[kernels_folder()], write=[folder])
        return run_steps([Command(argv, folder, recipe.env, sandbox)], folder, log, recipe.timeout)
