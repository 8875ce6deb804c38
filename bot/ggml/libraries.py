"""Finds an arm's ggml, and compiles and starts our programs against it."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..build.arms import Builder, BuiltArm
from ..build.cache import key_of
from ..build.sources import BASE
from ..build.steps import run_steps
from ..errors import CannotMeasure
from ..measure.adapter import SuiteContext
from ..process.child import Command
from ..record import Build
from ..resources import kernels_folder

_HEADER_FOLDERS = ("ggml/include", "include")  # llama.cpp's checkout; ggml's own, or an installation
_USUAL_LIBRARY_FOLDERS = ("build", "lib", "lib64")
_LINKED = ("libggml.so", "libggml-base.so")  # backends come in through these, or are loaded at run time


@dataclass(frozen=True)
class Ggml:
    arm: BuiltArm
    headers: Path
    libraries: list[Path]

    @property
    def linked(self) -> list[Path]:
        """The libraries that our programs are linked against."""
        return [path for name in _LINKED for path in self.libraries if path.name == name]

    @property
    def link_options(self) -> list[str]:
        options = []
        for path in self.linked:
            # By name, not by path, so that the program holds no trace of either arm.
            options += [f"-L{path.parent}", f"-l{path.stem.removeprefix('lib')}"]
        return [*options, "-ldl", "-Wl,--allow-shlib-undefined"]  # ggml's own needs are met when it is loaded

    def key(self, builder: Builder, *others: object) -> str:
        """Names a program in the cache. Arms with equal headers get one, which loads each one's libraries."""
        sources = [kernels_folder() / "probe.hpp", *sorted((kernels_folder() / "ggml").rglob("*.?pp"))]
        texts = [path.read_bytes().hex() for path in (*sources, *sorted(self.headers.glob("ggml*.h")))]
        versioned_names = []
        for library in self.linked:
            versioned_names += sorted(path.name for path in library.parent.glob(f"{library.name}*"))
        trust = builder.trust_of(self.arm.name)
        return key_of(texts, versioned_names, builder.recipes[BASE].key, trust, *others)

    def compile(self, builder: Builder, arguments: Sequence[str], folder: Path, log: Path) -> Build:
        """Runs the C++ compiler in the folder, with this ggml's headers."""
        recipe = builder.recipes[BASE]
        argv = shlex.split(recipe.env.get("CXX") or os.environ.get("CXX") or "c++")
        argv += ["-std=c++17", f"-I{kernels_folder()}", f"-I{self.headers}", *arguments]
        sandbox = self.arm.sandbox and self.arm.sandbox.allowing(read=[kernels_folder()], write=[folder])
        return run_steps([Command(argv, folder, recipe.env, sandbox)], folder, log, recipe.timeout)

    def command(self, program: Path, context: SuiteContext) -> Command:
        """Starts a probe on these libraries."""
        folders = sorted({str(path.parent) for path in self.libraries})
        command = context.command(self.arm.name, [str(program), *folders])
        # The search path outranks a RUNPATH, so even a copied build loads its own libraries.
        inherited = {**os.environ, **command.env}.get("LD_LIBRARY_PATH")
        search_path = os.pathsep.join([*folders, inherited] if inherited else folders)
        sandbox = command.sandbox and command.sandbox.allowing(read=[program])
        return replace(command, env={**command.env, "LD_LIBRARY_PATH": search_path}, sandbox=sandbox)


def find_ggml(arm: BuiltArm, chosen_folder: str) -> Ggml:
    headers = [arm.root / name for name in _HEADER_FOLDERS if (arm.root / name / "ggml.h").is_file()]
    if not headers:
        raise CannotMeasure(f"{arm.name} has no ggml.h in {' or '.join(_HEADER_FOLDERS)} of {arm.root}")
    for folder in [chosen_folder] if chosen_folder else [*_USUAL_LIBRARY_FOLDERS, "."]:
        ggml = Ggml(arm, headers[0], sorted((arm.root / folder).rglob("libggml*.so")))
        if len(ggml.linked) == len(_LINKED):
            return ggml
        if len(ggml.linked) > len(_LINKED):
            raise CannotMeasure(
                f"{arm.name} holds several builds of ggml; choose one with the suite's `libraries` key",
                excerpt="\n".join(map(str, ggml.linked)),
            )
    raise CannotMeasure(
        f"{arm.name} has no {' and '.join(_LINKED)} under {arm.root / chosen_folder}; "
        "build it with -DBUILD_SHARED_LIBS=ON"
    )
