"""The history folder. A file is named by its content and never changed, so writers need no lock."""

import filecmp
import hashlib
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

import zstandard
from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from ..errors import InputError
from ..judge.thinning import thinned
from ..record import Run, storage
from .night import HISTORY_FORMAT, Night, Note

KINDS = ("runs", "nights", "notes")
MAX_BYTES = storage.MAX_RUN_BYTES  # of one file, unpacked
_SUFFIX = ".json.zst"
_NIGHT, _NOTE, _RUN = TypeAdapter(Night), TypeAdapter(Note), TypeAdapter(Run)
T = TypeVar("T")


def add_run(folder: Path, run: Run, when: datetime) -> str:
    return _add(folder, "runs", when, run.parts[0].runner, _RUN.dump_json(thinned(run)))


def add_night(folder: Path, night: Night) -> str:
    return _add(folder, "nights", night.created, night.runner, _NIGHT.dump_json(night))


def add_note(folder: Path, note: Note) -> str:
    return _add(folder, "notes", note.created, note.regression, _NOTE.dump_json(note))


def files(folder: Path, kind: str, runner: str | None = None) -> list[Path]:
    """Lists files, oldest first. A runner's may include those of another with a name much like it."""
    return sorted(folder.glob(f"{kind}/*/*Z-{_label(runner) if runner else ''}*{_SUFFIX}"))


def read_run(file: Path) -> Run:
    return storage.parse(_unpack(file), str(file))


def read_any_run(path: Path) -> Run:
    """Reads a run.json, its folder, or one of a history's packed runs."""
    return read_run(path) if path.suffix == ".zst" else storage.load(path)


def read_night(file: Path) -> Night:
    return _parse(file, _NIGHT)


def read_note(file: Path) -> Note:
    return _parse(file, _NOTE)


def absorb(source: Path, folder: Path) -> list[str]:
    """Copies the sound runs and nights from anywhere under `source`, and says what is wrong with the rest."""
    refused = []
    for kind, check in (("runs", read_run), ("nights", read_night)):
        for file in sorted(source.glob(f"**/{kind}/*/*{_SUFFIX}")):
            try:
                check(file)
                copy_if_new(file, folder)
            except InputError as error:
                refused.append(str(error))
    return refused


def copy_if_new(file: Path, folder: Path) -> None:
    """Copies a file into a history, unless a sound file of that name is there."""
    copy = folder.joinpath(*file.parts[-3:])
    if not copy.exists() or (not filecmp.cmp(file, copy) and is_damaged(copy)):
        copy.parent.mkdir(parents=True, exist_ok=True)
        storage.write_atomically(copy, file.read_bytes())


def is_damaged(file: Path) -> bool:
    try:
        _unpack(file)
    except InputError:
        return True
    return False


def _label(name: str) -> str:
    return re.sub(r"[^\w.+-]", "_", name, flags=re.ASCII)[:64]


def _add(folder: Path, kind: str, when: datetime, name: str, content: bytes) -> str:
    digest = hashlib.sha256(content).hexdigest()[:12]
    path = f"{kind}/{when.astimezone(UTC):%Y-%m/%dT%H%M%S.%fZ}-{_label(name)}-{digest}{_SUFFIX}"
    (folder / path).parent.mkdir(parents=True, exist_ok=True)
    storage.write_atomically(
        folder / path, zstandard.ZstdCompressor(12, write_checksum=True).compress(content)
    )
    return path


def _unpack(file: Path) -> bytes:
    try:
        if file.stat().st_size <= MAX_BYTES:
            packed = file.read_bytes()
            if zstandard.frame_content_size(packed) <= MAX_BYTES:
                return zstandard.ZstdDecompressor().decompress(packed, MAX_BYTES, allow_extra_data=False)
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from error
    except zstandard.ZstdError as error:
        raise InputError(f"{file}: damaged or cut off ({error})") from error
    raise InputError(f"{file}: larger than the limit of {MAX_BYTES >> 20} MiB")


def _parse(file: Path, adapter: TypeAdapter[T]) -> T:
    try:
        document = from_json(_unpack(file), allow_inf_nan=False)
        if isinstance(document, dict) and document.get("format") != HISTORY_FORMAT:
            raise InputError(
                f"{file}: history format {document.get('format')!r} is unknown to this version, "
                f"which reads format {HISTORY_FORMAT}; upgrade kerneldelta"
            )
        return adapter.validate_python(document)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{file}: damaged at {'.'.join(map(str, first['loc']))}: {first['msg']}") from error
    except ValueError as error:
        raise InputError(f"{file}: not JSON ({error})") from error
