"""Writes and reads run records."""

import os
from pathlib import Path

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from ..errors import InputError
from . import FORMAT_VERSION, METHOD_VERSION, Run
from .migrations import bring_up_to_date
from .text import mend_text

RUN_FILE = "run.json"
TUNING_FILE = "tune.json"
PATCH_FILE = "tune.patch"
MAX_RUN_BYTES = 256 * 2**20
_RUN = TypeAdapter(Run)


def write_atomically(path: Path, content: bytes) -> None:
    """Writes a file so that a reader, or a kill at any moment, finds the old one or the new one."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def save(run: Run, folder: Path) -> None:
    """Writes the run's file. Text that is not Unicode is mended in the run itself, for its reports too."""
    try:
        content = _RUN.dump_json(run)
    except ValueError:
        content = _RUN.dump_json(mend_text(run))
    write_atomically(folder / RUN_FILE, content + b"\n")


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
    bring_up_to_date(document)
    try:
        run = _RUN.validate_python(document)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{name}: damaged at {'.'.join(map(str, first['loc']))}: {first['msg']}") from error
    if run.plan.method_version > METHOD_VERSION:
        raise InputError(f"{name}: judged by method {run.plan.method_version}; upgrade kerneldelta")
    strays = {part.runner for part in run.parts} - {runner.name for runner in run.plan.runners}
    if strays:
        raise InputError(f"{name}: damaged: runner '{min(strays)}' has results but is not in the plan")
    return run
