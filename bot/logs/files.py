"""Reads one side of a comparison: a log, a SQLite file, or a folder of repeats."""

import contextlib
import sqlite3
from collections import defaultdict
from collections.abc import Hashable, Iterator
from pathlib import Path

from ..build.git import find_commit
from ..errors import InputError
from ..formats import symptoms
from ..formats.log import Log
from ..formats.records import Record
from ..formats.text import MAX_LOG_BYTES, as_text
from . import recognise

_SQLITE = b"SQLite format 3\0"
_TABLES = ("llama_bench", "test", "test_backend_ops")
MAX_REPEATS = 1000


def read_side(path: Path) -> dict[Path, Log]:
    try:
        files = [path]
        if path.is_dir():
            files = sorted(
                each for each in path.iterdir() if each.is_file() and not each.name.startswith(".")
            )
        if not 1 <= len(files) <= MAX_REPEATS:
            raise InputError(f"{path}: holds {len(files)} files; a folder of repeats has 1 to {MAX_REPEATS}")
        return {file: _read_file(file) for file in files}
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}") from error


def _read_file(path: Path) -> Log:
    try:
        text = _text_of(path)
        log = _read_database(path) if text is None else recognise.read(text)
        recognise.require_rows(text if text is not None else "SQLite", log)
        log.crash = symptoms.crash(text or "")
        if text and log.warnings and (error := symptoms.first_error(text)):
            log.warnings[0] += f". It shows this error: {error}"
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return log


def _text_of(path: Path) -> str | None:
    """None for a database."""
    with path.open("rb") as file:
        content = file.read(MAX_LOG_BYTES + 1)
    if len(content) > MAX_LOG_BYTES:
        raise InputError(f"is larger than the limit of {MAX_LOG_BYTES >> 20} MiB for a log")
    return None if content.startswith(_SQLITE) else as_text(content)


def _read_database(path: Path) -> Log:
    log = Log(why_empty=f"is a SQLite file with no rows in a table named {', '.join(_TABLES)}")
    try:
        with contextlib.closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            recognise.read_records(_records(database), log)
    except sqlite3.Error as error:
        raise InputError(f"is a damaged SQLite file: {error}") from error
    return log


def _records(database: sqlite3.Connection) -> Iterator[Record]:
    present = {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    database.row_factory = sqlite3.Row
    for table in _TABLES:
        yield from map(dict, database.execute(f"SELECT * FROM {table}") if table in present else ())


def builds_in(logs: dict[Path, Log]) -> list[str]:
    builds = (row.settings.get("build") for log in logs.values() for row in log.rows.values())
    return list(dict.fromkeys(filter(None, builds)))


def rival_builds(log: Log) -> list[str]:
    """The builds of a row that stands more than once and is otherwise alike."""
    if len(builds_in({Path(): log})) < 2:
        return []
    builds: dict[Hashable, dict[str, None]] = defaultdict(dict)
    for row in log.rows.values():
        others = (item for item in row.settings.items() if item[0] not in ("build", "table"))
        builds[row.cell, *others] |= {row.settings["build"]: None} if "build" in row.settings else {}
    return next((list(each) for each in builds.values() if len(each) > 1), [])


def only_build(logs: dict[Path, Log], name: str) -> dict[Path, Log]:
    """`name` is a commit, short or long, or a branch or tag of the repository that we stand in."""
    builds = builds_in(logs)

    def matching(commit: str) -> list[str]:
        return [build for build in builds if commit.startswith(build) or build.startswith(commit)]

    chosen = matching(name) or matching(find_commit(Path.cwd(), name) or name)
    if not chosen or not all(max(chosen, key=len).startswith(build) for build in chosen):
        what = "several commits start with" if chosen else "no commit"
        raise InputError(f"{next(iter(logs))}: {what} '{name}'; it has: {', '.join(builds[:20]) or 'none'}")
    return {
        path: Log(
            {key: row for key, row in log.rows.items() if row.settings.get("build") in chosen}, log.warnings
        )
        for path, log in logs.items()
    }
