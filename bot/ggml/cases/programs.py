"""Compiles the probes that run a harness's cases, and decides whose harness each arm runs."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from ...build.arms import Builder
from ...build.cache import Entry
from ...build.compiled import Compilation, compile_all
from ...build.sources import BASE
from ...config.suites import CasesSuite
from ...errors import CannotMeasure
from ...measure.adapter import SuiteContext
from ...record import Problem
from ...resources import kernels_folder
from ..libraries import Ggml, find_ggml
from .harness import read_harness

_PROGRAM = "ggml-cases"
_SOURCE = "test-backend-ops.cpp"
_ERRORS = "errors"


@dataclass(frozen=True)
class Programs:
    """Each mapping is by arm."""

    ggml: dict[str, Ggml]
    usual: dict[str, Path]  # base's harness, so that head cannot move its own inputs or tolerance
    changed: dict[str, Path] = field(default_factory=dict)  # head's harness, for the cases that it adds
    problems: list[Problem] = field(default_factory=list)


def compile_programs(suite: CasesSuite, context: SuiteContext) -> Programs:
    ggml = {name: find_ggml(arm, suite.libraries) for name, arm in context.arms.items()}
    sources = {BASE: read_harness(context.baseline, suite.harness)}
    problems = []
    for candidate in context.candidates:
        try:
            sources[candidate.name] = read_harness(candidate, suite.harness)
        except CannotMeasure as error:
            problems.append(Problem.of("warning", f"only base's cases were run: {error.summary}"))
    changer = next((name for name, source in sources.items() if source != sources[BASE]), None)
    owners = [BASE, changer] if changer else [BASE]
    folders = _compile(
        {(owner, name): (sources[owner], ggml[name]) for owner in owners for name in ggml}, context
    )

    def program(owner: str | None, arm: str) -> Path | None:
        path = folders[owner, arm] / _PROGRAM if owner else None
        return path if path and path.exists() else None

    def errors(owner: str, arm: str) -> str:
        return (folders[owner, arm] / _ERRORS).read_text(encoding="utf-8", errors="replace")

    usual = {}
    for name in ggml:
        # ggml's interface may have changed. Then head's inputs are held against base's by their digest.
        usual_program = program(BASE, name) or (program(changer, name) if name != BASE else None)
        if not usual_program:
            raise CannotMeasure(
                f"the cases of test-backend-ops were not run, since ours do not compile with {name}'s",
                errors(BASE, name),
                detail="only the operations of the other suites were measured",
                advice="A newer kerneldelta may know this harness",
            )
        usual[name] = usual_program
    if not changer:
        return Programs(ggml, usual, problems=problems)
    if not program(changer, changer):
        summary = f"cases that {changer} adds to test-backend-ops were not run"
        problem = Problem.of("unmeasured", summary, "kerneldelta's probe does not compile with its harness")
        return Programs(ggml, usual, problems=[*problems, replace(problem, excerpt=errors(changer, changer))])
    # An arm that cannot compile the new cases answers that it lacks them.
    return Programs(ggml, usual, {name: program(changer, name) or usual[name] for name in ggml}, problems)


def _compile(
    wanted: Mapping[tuple[str, str], tuple[str, Ggml]], context: SuiteContext
) -> dict[tuple[str, str], Path]:
    builder = context.builder
    compilations = {
        name: Compilation(ggml.key(builder, source), partial(_make, source, ggml, builder))
        for name, (source, ggml) in wanted.items()
    }
    return compile_all(compilations, builder, context.scratch, "Compiling test-backend-ops' cases")


def _make(source: str, ggml: Ggml, builder: Builder, entry: Entry) -> None:
    """Leaves the program in the entry, or else the compiler's errors."""
    folder, ours = entry.content, kernels_folder() / "ggml/cases"
    (folder / _SOURCE).write_text(source, encoding="utf-8")
    parts = {
        "harness": [
            "-O0",
            "-w",
            f'-DKERNELDELTA_HARNESS="{_SOURCE}"',
            "-I.",
            "-c",
            str(ours / "harness.cpp"),
        ],
        "main": ["-O2", "-ftree-vectorize", "-c", str(ours / "main.cpp")],
    }
    with ThreadPoolExecutor() as pool:
        jobs = [
            pool.submit(ggml.compile, builder, arguments, folder, entry.folder / f"{name}.log")
            for name, arguments in parts.items()
        ]
    builds = [job.result() for job in jobs]
    if all(build.ok for build in builds):
        link = ["harness.o", "main.o", "-pthread", "-o", _PROGRAM, *ggml.link_options]
        builds.append(ggml.compile(builder, link, folder, entry.log))
    for name in (_SOURCE, "harness.o", "main.o"):
        (folder / name).unlink(missing_ok=True)
    for build in builds:
        if build.status == "blocked":  # the machine's fault, which must not be cached
            raise CannotMeasure(
                "test-backend-ops' cases cannot be compiled", detail=build.reason, log=build.log
            )
    failures = [build.excerpt or build.reason for build in builds if not build.ok]
    (folder / _ERRORS).write_text("\n".join(failures), encoding="utf-8")
