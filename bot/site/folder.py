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
_OWN_FILES = ("view.js", "plot.js", "series.js", "dashboard.js", "index.html")


def write_site(history: History, folder: Path) -> Path:
    """Gives the page to open."""
    page = folder / "index.html"
    if page.exists() and not (folder / "overview.js").exists():
        raise InputError(f"--out: {page} belongs to another site; choose another folder")
    (folder / "series").mkdir(exist_ok=True)
    runners = [
        content.runner(timeline) | {"chunks": _write_series(timeline, folder / "series")}
        for _, timeline in sorted(history.timelines.items())
    ]
    overview = content.overview(history) | {"runners": runners, "chunkSize": _CHUNK_SIZE}
    write_atomically(folder / "overview.js", b"const overview = %b;\n" % to_json(overview))
    write_atomically(folder / "bokeh.js", b"\n".join(map(_bokeh_script, ("bokeh", "bokeh-api"))))
    for name in html.SHARED_FILES:
        write_atomically(folder / name, html.shared_file(name).encode())
    for name in _OWN_FILES:
        write_atomically(folder / name, (files(__package__) / "templates" / name).read_bytes())
    current = {name for runner in runners for name in runner["chunks"]}
    for file in folder.glob(f"series/{'[0-9a-f]' * 16}.js"):
        if file.stem not in current:
            file.unlink()
    return page


def _write_series(timeline: Timeline, folder: Path) -> list[str]:
    """Named by content, so that a browser's cache cannot mix two builds of the site."""
    names, series = [], content.series(timeline)
    while chunk := list(itertools.islice(series, _CHUNK_SIZE)):
        data = to_json(chunk)
        names.append(name := hashlib.sha256(data).hexdigest()[:16])
        write_atomically(folder / f"{name}.js", b'receiveSeries("%b", %b);\n' % (name.encode(), data))
    return names


def _bokeh_script(name: str) -> bytes:
    return (static_path() / "js" / f"{name}.min.js").read_bytes()
