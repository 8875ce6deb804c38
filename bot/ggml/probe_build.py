"""Compiles our ggml probe against an arm's own ggml, without any operation that does not compile."""

import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from ..build.arms import Builder
from ..build.cache import Entry
from ..build.compiled import Compilation, compile_all
from ..errors import CannotMeasure
from ..measure.adapter import SuiteContext
from ..record import Build, Cell
from ..resources import kernels_folder
from .libraries import Ggml, find_ggml

_PROGRAM = "ggml-probe"
_LEFT_OUT = "left-out.json"


@dataclass(frozen=True)
class GgmlProbe:
    program: Path
    ggml: Ggml
    left_out: dict[str, str]  # the compiler's errors, by operation

    def why_it_lacks(self, cell: Cell) -> str | None:
        """The compiler's errors if the operation was left out. A chain needs every one of its steps."""
        for part in [cell.op, *cell.op.split("+")]:
            if part in self.left_out:
                return self.left_out[part]
        return None


def operation_files() -> dict[str, Path]:
    return {path.stem.upper(): path for path in sorted(kernels_folder().glob("ggml/operations/*.hpp"))}


def compile_probes(context: SuiteContext, libraries: str) -> dict[str, GgmlProbe]:
    """Gives each arm's probe."""
    builder = context.builder
    found = {name: find_ggml(arm, libraries) for name, arm in context.arms.items()}
    operations = operation_files()

    def compilation(ggml: Ggml) -> Compilation:
        key = ggml.key(builder, list(operations))
        return Compilation(key, lambda entry: _Compiler(ggml, entry, builder).make(operations))

    compilations = {name: compilation(ggml) for name, ggml in found.items()}
    folders = compile_all(compilations, builder, context.scratch, "Compiling the ggml probe")
    return {
        name: GgmlProbe(folder / _PROGRAM, found[name], json.loads((folder / _LEFT_OUT).read_bytes()))
        for name, folder in folders.items()
    }


@dataclass(frozen=True)
class _Compiler:
    ggml: Ggml
    entry: Entry
    builder: Builder

    def make(self, operations: dict[str, Path]) -> None:
        left_out = {}
        if not self._build(list(operations.values())).ok:
            self._require(self._trial([], "core"))
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                trials = {op: pool.submit(self._trial, [path], op) for op, path in operations.items()}
            for op, trial in trials.items():
                if trial.result().status == "failed":
                    left_out[op] = trial.result().excerpt
            self._require(self._build([path for op, path in operations.items() if op not in left_out]))
        (self.entry.content / _LEFT_OUT).write_text(json.dumps(left_out), encoding="utf-8")

    def _require(self, build: Build) -> None:
        if not build.ok:
            message = f"kerneldelta's ggml probe does not compile against {self.ggml.arm.name}'s ggml"
            raise CannotMeasure(message, build.excerpt or build.reason, build.log)

    def _build(self, operations: Sequence[Path]) -> Build:
        return self._run(operations, ["-O2", "-ftree-vectorize", "-o", _PROGRAM], self.entry.log)

    def _trial(self, operations: Sequence[Path], name: str) -> Build:
        """Compiles and links quickly, and keeps only the log."""
        build = self._run(operations, ["-O0", "-o", name], self.entry.folder / f"{name}.log")
        (self.entry.content / name).unlink(missing_ok=True)
        return build

    def _run(self, operations: Sequence[Path], options: Sequence[str], log: Path) -> Build:
        arguments = list(options)
        for path in operations:
            arguments += ["-include", str(path)]
        arguments += [str(kernels_folder() / "ggml/main.cpp"), *self.ggml.link_options]
        return self.ggml.compile(self.builder, arguments, self.entry.content, log)
