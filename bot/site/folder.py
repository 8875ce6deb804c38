"""Writes the dashboard's files. Data goes in scripts, since a page on disk may not fetch files."""

import hashlib
import itertools
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

import vl_convert
from pydantic_core import to_json

from ..errors import InputError
from ..history.timeline import History
from ..record.storage import write_atomically
from ..report import html
from ..report.data import Fields
from . import content
from .series import series_of

_CHUNK_SIZE = 25  # cells in one file: a year of them loads in a few milliseconds
_EXPORTS = "window.vegaEmbed = vegaEmbed;"
_NAME_LENGTH = 16  # hex digits in the name of a series file


def write_site(history: History, history_folder: Path, folder: Path) -> Path:
    """Writes the dashboard into a folder, and returns the page to open."""
    page = folder / "index.html"
    if page.exists() and not (folder / "overview.js").exists():
        raise InputError(f"--out: {page} belongs to another site; choose another folder")
    (folder / "series").mkdir(exist_ok=True)
    overview = content.overview(history, history_folder)
    overview["chunkSize"] = _CHUNK_SIZE
    for runner in overview["runners"]:
        runner["chunks"] = _write_series(series_of(history, runner["name"]), folder / "series")
    write_atomically(folder / "overview.js", b"const overview = %b;\n" % to_json(overview))
    write_atomically(folder / "vega.js", vl_convert.javascript_bundle(_EXPORTS).encode())
    for name in html.SHARED_FILES:
        write_atomically(folder / name, html.shared_file(name).encode())
    for file in (files(__package__) / "templates").iterdir():
        write_atomically(folder / file.name, file.read_bytes())
    _remove_old_series(folder / "series", {name for each in overview["runners"] for name in each["chunks"]})
    return page


def _remove_old_series(folder: Path, current: set[str]) -> None:
    """Deletes the series files of earlier builds of the site. Files with other names are left alone."""
    for file in folder.glob("[0-9a-f]" * _NAME_LENGTH + ".js"):
        if file.stem not in current:
            file.unlink()


def _write_series(series: Iterator[Fields], folder: Path) -> list[str]:
    """Writes a runner's series in chunks, and returns their names.

    A file is named by its content, so that a browser's cache cannot mix two builds of the site.
    """
    names = []
    while chunk := list(itertools.islice(series, _CHUNK_SIZE)):
        data = to_json(chunk)
        name = hashlib.sha256(data).hexdigest()[:_NAME_LENGTH]
        names.append(name)
        write_atomically(folder / f"{name}.js", b'receiveSeries("%b", %b);\n' % (name.encode(), data))
    return names
