"""Writes the dashboard's files. Data goes in scripts, since a page on disk may not fetch files."""

import hashlib
import itertools
from importlib.resources import files
from pathlib import Path

from bokeh.util.paths import static_path
from pydantic_core import to_json

from ..errors import InputError
from ..history.timeline import History, Timeline
from ..record.storage import write_atomically
from ..report import html
from . import content

_CHUNK_SIZE = 25  # cells in one file: a year of them loads in a few milliseconds
_NAME_LENGTH = 16  # hex digits in the name of a series file
_OWN_FILES = ("view.js", "plot.js", "series.js", "dashboard.js", "index.html")


def write_site(history: History, folder: Path) -> Path:
    """Writes the dashboard into a folder, and returns the page to open."""
    page = folder / "index.html"
    if page.exists() and not (folder / "overview.js").exists():
        raise InputError(f"--out: {page} belongs to another site; choose another folder")
    (folder / "series").mkdir(exist_ok=True)
    runners = []
    current_chunks: set[str] = set()
    for _, timeline in sorted(history.timelines.items()):
        runner = content.runner(timeline)
        runner["chunks"] = _write_series(timeline, folder / "series")
        runners.append(runner)
        current_chunks.update(runner["chunks"])
    overview = content.overview(history) | {"runners": runners, "chunkSize": _CHUNK_SIZE}
    write_atomically(folder / "overview.js", b"const overview = %b;\n" % to_json(overview))
    write_atomically(folder / "bokeh.js", _bokeh_script("bokeh") + b"\n" + _bokeh_script("bokeh-api"))
    for name in html.SHARED_FILES:
        write_atomically(folder / name, html.shared_file(name).encode())
    for name in _OWN_FILES:
        write_atomically(folder / name, (files(__package__) / "templates" / name).read_bytes())
    _remove_old_series(folder / "series", current_chunks)
    return page


def _remove_old_series(folder: Path, current: set[str]) -> None:
    """Deletes the series files of earlier builds of the site. Files with other names are left alone."""
    for file in folder.glob("[0-9a-f]" * _NAME_LENGTH + ".js"):
        if file.stem not in current:
            file.unlink()


def _write_series(timeline: Timeline, folder: Path) -> list[str]:
    """Writes a runner's series in chunks, and returns their names.

    A file is named by its content, so that a browser's cache cannot mix two builds of the site.
    """
    names = []
    series = content.series(timeline)
    while chunk := list(itertools.islice(series, _CHUNK_SIZE)):
        data = to_json(chunk)
        name = hashlib.sha256(data).hexdigest()[:_NAME_LENGTH]
        names.append(name)
        write_atomically(folder / f"{name}.js", b'receiveSeries("%b", %b);\n' % (name.encode(), data))
    return names


def _bokeh_script(name: str) -> bytes:
    return (static_path() / "js" / f"{name}.min.js").read_bytes()
