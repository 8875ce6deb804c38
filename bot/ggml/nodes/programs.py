"""Compiles the recorder of a model's graph, and the probe that computes its nodes again."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ...build.arms import Builder
from ...build.cache import Entry
from ...build.compiled import Compilation, compile_all
from ...errors import CannotMeasure
from ...measure.adapter import SuiteContext
from ...resources import kernels_folder
from ..libraries import Ggml, find_ggml

_PROBE = "ggml-nodes"
_RECORDER = "libkerneldelta-recorder.so"


@dataclass(frozen=True)
class NodePrograms:
    ggml: Ggml
    probe: Path
    recorder: Path


def compile_node_programs(context: SuiteContext, libraries: str) -> dict[str, NodePrograms]:
    """Gives each arm's programs."""
    builder = context.builder
    found = {name: find_ggml(arm, libraries) for name, arm in context.arms.items()}
    compilations = {
        name: Compilation(ggml.key(builder, _PROBE), partial(_make, ggml, builder))
        for name, ggml in found.items()
    }
    folders = compile_all(compilations, builder, context.scratch, "Compiling the probe for a model's nodes")
    return {
        name: NodePrograms(found[name], folder / _PROBE, folder / _RECORDER)
        for name, folder in folders.items()
    }


def _make(ggml: Ggml, builder: Builder, entry: Entry) -> None:
    sources = kernels_folder() / "ggml/nodes"
    options = {
        _PROBE: [str(sources / "main.cpp"), *ggml.link_options],
        # Not linked, so that it uses the ggml of the program that it is put into.
        _RECORDER: [str(sources / "recorder.cpp"), "-shared", "-fPIC"],
    }
    with ThreadPoolExecutor() as pool:
        jobs = [
            pool.submit(
                ggml.compile, builder, ["-O1", *own, "-o", name], entry.content, entry.folder / f"{name}.log"
            )
            for name, own in options.items()
        ]
    for build in (job.result() for job in jobs):
        if not build.ok:
            summary = f"kerneldelta's probe for nodes does not compile against {ggml.arm.name}'s ggml"
            raise CannotMeasure(summary, build.excerpt or build.reason, build.log)
