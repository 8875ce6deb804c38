"""Reads one side of a comparison: a log, a SQLite file, or a folder of repeats."""

import contextlib
import sqlite3
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from pathlib import Path

from ..build.git import find_commit
from ..errors import InputError
from ..formats import symptoms
from ..formats.figures import Choice
from ..formats.log import Log
from ..formats.records import Record
from ..formats.text import MAX_LOG_BYTES, as_text
from . import recognise

_SQLITE = b"SQLite format 3\0"
_TABLES = ("llama_bench", "test", "test_backend_ops")
MAX_REPEATS = 1000


def read_side(path: Path, choice: Choice, may_have_died: bool = False) -> dict[Path, Log]:
    """Returns the log of a file, or of each file in a folder. One that has died may have no row."""
    try:
        files = _visible_files(path) if path.is_dir() else [path]
        if not 1 <= len(files) <= MAX_REPEATS:
            raise InputError(f"{path}: holds {len(files)} files; a folder of repeats has 1 to {MAX_REPEATS}")
        return {file: _read_file(file, choice, may_have_died) for file in files}
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}") from error


def _visible_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))


def _read_file(path: Path, choice: Choice, may_have_died: bool) -> Log:
    try:
        text = text_of(path)
        if text is None:
            return _read_database(path)
        return read_text(text, choice, may_have_died)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def read_text(text: str, choice: Choice, may_have_died: bool = False) -> Log:
    log = recognise.read(text, choice)
    log.crash = symptoms.crash(text)
    if not (may_have_died and log.crash):
        recognise.require_rows(text, log)
    log.shortage = symptoms.lack_of_memory(text)
    log.error = symptoms.first_error(text)
    if log.warnings and log.error:
        log.warnings[0] += f". It shows this error: {log.error}"
    return log


def text_of(path: Path) -> str | None:
    """Returns a file's text, or None if it is a SQLite database."""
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
    recognise.require_rows("SQLite", log)  # any text that is not blank leaves `why_empty` as the message
    return log


def _records(database: sqlite3.Connection) -> Iterator[Record]:
    present = {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    database.row_factory = sqlite3.Row
    for table in _TABLES:
        if table in present:
            yield from map(dict, database.execute(f"SELECT * FROM {table}"))


def builds_in(logs: dict[Path, Log]) -> list[str]:
    """Returns the commits that the rows name, in the order in which they first appear."""
    builds = []
    for log in logs.values():
        builds += _builds_of(log)
    return list(dict.fromkeys(builds))


def _builds_of(log: Log) -> list[str]:
    builds = dict.fromkeys(row.settings.get("build") for row in log.rows.values())
    return [build for build in builds if build]


def rival_builds(log: Log) -> list[str]:
    """Returns the builds of the first case that the log has from several builds with the same settings."""
    if len(_builds_of(log)) < 2:
        return []
    builds_by_case: dict[Hashable, dict[str, None]] = defaultdict(dict)  # each an ordered set
    for row in log.rows.values():
        settings = tuple((key, value) for key, value in row.settings.items() if key not in ("build", "table"))
        builds = builds_by_case[row.cell, settings]
        if "build" in row.settings:
            builds[row.settings["build"]] = None
    for builds in builds_by_case.values():
        if len(builds) > 1:
            return list(builds)
    return []


def only_build(logs: dict[Path, Log], name: str) -> dict[Path, Log]:
    """Returns the logs with only the rows of one build.

    `name` is a commit, short or long, or a branch or tag of the repository in the working directory.
    """
    builds = builds_in(logs)
    chosen = _matching_builds(builds, name)
    if not chosen:
        commit = find_commit(Path.cwd(), name)
        if commit:
            chosen = _matching_builds(builds, commit)
    if not _is_one_commit(chosen):
        problem = "several commits start with" if chosen else "no commit"
        first_path = next(iter(logs))
        available = ", ".join(builds[:20]) or "none"
        raise InputError(f"{first_path}: {problem} '{name}'; it has: {available}")
    filtered = {}
    for path, log in logs.items():
        rows = {key: row for key, row in log.rows.items() if row.settings.get("build") in chosen}
        filtered[path] = replace(log, rows=rows)
    return filtered


def _matching_builds(builds: list[str], commit: str) -> list[str]:
    return [build for build in builds if commit.startswith(build) or build.startswith(commit)]


def _is_one_commit(builds: list[str]) -> bool:
    """Whether all are the same hash, cut to different lengths."""
    if not builds:
        return False
    longest = max(builds, key=len)
    return all(longest.startswith(build) for build in builds)
