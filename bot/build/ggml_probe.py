"""Compiles our ggml probe against an arm's own ggml."""

import os
import shlex
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from ..errors import CannotMeasure
from ..process.child import Command
from ..record import ARMS, Pair
from ..resources import kernels_folder
from .arms import Builder, BuiltArm
from .cache import Entry, key_of
from .steps import run_steps

_HEADER_FOLDERS = ("ggml/include", "include")  # llama.cpp's checkout; ggml's own, or an installation
_USUAL_LIBRARY_FOLDERS = ("build", "lib", "lib64")
_LINKED = ("libggml.so", "libggml-base.so")  # backends come in through these, or are loaded at run time
_PROGRAM = "ggml-probe"


@dataclass(frozen=True)
class GgmlProbe:
    program: Path
    library_folders: list[Path]


@dataclass(frozen=True)
class _Ggml:
    headers: Path
    libraries: list[Path]

    def linked(self) -> list[Path]:
        return [path for name in _LINKED for path in self.libraries if path.name == name]


def compile_probes(arms: Pair[BuiltArm], builder: Builder, libraries: str) -> Pair[GgmlProbe]:
    """Arms whose headers are equal get the very same program, which loads each one's libraries."""
    found = {arm: _find_ggml(arms[arm], libraries) for arm in ARMS}
    keys = {arm: _key(found[arm], builder.recipes.base.key, builder.trust_of(arm)) for arm in ARMS}
    entries = dict(zip(ARMS, builder.cache.claim("probes", *keys.values()), strict=True))
    stale = {keys[arm]: arm for arm in reversed(ARMS) if entries[arm].sealed_as() != keys[arm]}
    if stale:
        with builder.progress.task("Compiling the ggml probe"), ThreadPoolExecutor() as pool:
            list(pool.map(lambda arm: _compile(arms[arm], found[arm], entries[arm], builder), stale.values()))
    base, head = (
        GgmlProbe(entries[arm].content / _PROGRAM, sorted({path.parent for path in found[arm].libraries}))
        for arm in ARMS
    )
    return Pair(base, head)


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
    sources = sorted((kernels_folder() / "ggml").glob("*.?pp"))
    texts = [path.read_bytes().hex() for path in [*sources, *sorted(ggml.headers.glob("ggml*.h"))]]
    versioned_names = [
        sorted(each.name for each in path.parent.glob(f"{path.name}*")) for path in ggml.linked()
    ]
    return key_of(texts, versioned_names, recipe, trust)


def _compile(arm: BuiltArm, ggml: _Ggml, entry: Entry, builder: Builder) -> None:
    entry.clear()
    entry.content.mkdir()
    argv = [
        *shlex.split(builder.recipes.base.env.get("CXX") or os.environ.get("CXX") or "c++"),
        *("-std=c++17", "-O2", f"-I{kernels_folder()}", f"-I{ggml.headers}"),
        *(str(kernels_folder() / "ggml/main.cpp"), "-o", _PROGRAM),
        # By name, not by path, so that the program holds no trace of either arm.
        *(
            word
            for path in ggml.linked()
            for word in (f"-L{path.parent}", f"-l{path.stem.removeprefix('lib')}")
        ),
        "-Wl,--allow-shlib-undefined",  # ggml's own needs are met when it is loaded
    ]
    sandbox = arm.sandbox and arm.sandbox.allowing(read=[kernels_folder()], write=[entry.content])
    command = Command(argv, entry.content, builder.recipes.base.env, sandbox)
    build = run_steps([command], entry.content, entry.log, builder.recipes.base.timeout)
    if not build.ok:
        message = f"kerneldelta's ggml probe does not compile against {arm.name}'s ggml"
        raise CannotMeasure(message, build.excerpt or build.reason, build.log)
    entry.seal(entry.folder.name)
