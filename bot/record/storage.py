"""Writes, reads and merges run records."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from ..errors import InputError
from . import FORMAT_VERSION, METHOD_VERSION, Plan, PlannedRunner, Revision, Run
from .cells import Cell

RUN_FILE = "run.json"
MAX_RUN_BYTES = 256 * 2**20
_RUN = TypeAdapter(Run)


def write_atomically(path: Path, content: bytes) -> None:
    """A reader, or a kill at any moment, finds the old file or the new one."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def save(run: Run, folder: Path) -> None:
    write_atomically(folder / RUN_FILE, _RUN.dump_json(run) + b"\n")


def load(path: Path) -> Run:
    """Reads a run.json, or the one in a folder."""
    file = path / RUN_FILE if path.is_dir() else path
    try:
        if file.stat().st_size > MAX_RUN_BYTES:
            raise InputError(f"{file}: larger than the limit of {MAX_RUN_BYTES >> 20} MiB for a run")
        return parse(file.read_bytes(), str(file))
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from error


def parse(content: bytes, name: str) -> Run:
    try:
        document = from_json(content.decode("utf-8-sig"), allow_inf_nan=False)
    except ValueError as error:
        raise InputError(f"{name}: not JSON, or cut off ({error})") from error
    if not isinstance(document, dict) or "kerneldelta" not in document:
        raise InputError(f"{name}: not a stored run; give the {RUN_FILE} that --out wrote")
    if document.get("format") != FORMAT_VERSION:
        raise InputError(
            f"{name}: run format {document.get('format')!r} is unknown to this version, "
            f"which reads format {FORMAT_VERSION}; upgrade kerneldelta"
        )
    try:
        run = _RUN.validate_python(document)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{name}: damaged at {'.'.join(map(str, first['loc']))}: {first['msg']}") from error
    if run.plan.method_version != METHOD_VERSION:
        raise InputError(f"{name}: judged by method {run.plan.method_version}; upgrade kerneldelta")
    if strays := {part.runner for part in run.parts} - {runner.name for runner in run.plan.runners}:
        raise InputError(f"{name}: damaged: runner '{min(strays)}' has results but is not in the plan")
    return run


def merge(runs: Sequence[Run]) -> Run:
    """One run from the runners, shards or suites of one comparison."""
    merged = replace(runs[0], plan=Plan([]), parts=[])
    runners: dict[str, PlannedRunner] = {}
    for run in runs:
        if _compared(run) != _compared(merged):
            raise InputError(
                f"these runs compare different revisions: {_compared(merged)} and {_compared(run)}"
            )
        for runner in run.plan.runners:
            known = runners.setdefault(runner.name, replace(runner))
            known.suites = list(dict.fromkeys(known.suites + runner.suites))
            known.shards = max(known.shards, runner.shards)
        merged.scope = merged.scope or run.scope
        merged.plan.controls += [each for each in run.plan.controls if each not in merged.plan.controls]
        merged.parts += [part for part in run.parts if part not in merged.parts]
    merged.plan.runners = list(runners.values())
    _refuse_repeated_cells(merged)
    return merged


def _compared(run: Run) -> str:
    def identity(revision: Revision) -> str:
        name = (revision.tree if revision.modified else revision.commit) or revision.label
        settings = revision.build_environment | revision.environment
        return f"{name} with {settings}" if settings else name

    return f"{identity(run.base)} → {identity(run.head)}"


def _refuse_repeated_cells(run: Run) -> None:
    """Pooling two measurements of a cell would spend its error budget twice."""
    seen: set[tuple[str, str, Cell]] = set()
    for part in run.parts:
        for suite in part.suites:
            for record in suite.cells:
                if (key := (part.runner, suite.name, record.cell)) in seen:
                    raise InputError(
                        f"two runs both measured {record.cell} in suite '{suite.name}' on runner "
                        f"'{part.runner}'; report them apart, or give the runners different names"
                    )
                seen.add(key)
