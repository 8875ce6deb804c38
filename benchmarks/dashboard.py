"""Building and opening the dashboard for a year of 1,000 cells on 4 runners, and for a tenth of it.

    PYTHONPATH=tests python benchmarks/dashboard.py

Needs Chromium. The yardsticks are unpacking the history's JSON, and a page with only the chart library.
"""

import shutil
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from large_inputs import KERNELDELTA, show
from playwright.sync_api import Browser, sync_playwright
from support.years import write_history

RUNNERS = ("gfx1151", "gfx906", "gfx942", "gfx1201")
UNPACK = """
import json, pathlib, zstandard
for file in pathlib.Path({!r}).rglob("*.zst"):
    json.loads(zstandard.decompress(file.read_bytes()))
"""


def seconds_to_open(browser: Browser, page: Path, ready: str) -> float:
    taken = []
    for _ in range(5):
        with browser.new_context(offline=True) as context:
            tab = context.new_page()
            started = time.monotonic()
            tab.goto(page.as_uri())
            tab.wait_for_function(ready)
            taken.append(time.monotonic() - started)
    return statistics.median(taken)


def main(folder: Path) -> None:
    for cells in (100, 1000):
        history, site = folder / f"history-{cells}", folder / f"site-{cells}"
        with ProcessPoolExecutor(1) as apart:  # a child inherits our peak of memory
            apart.submit(write_history, history, RUNNERS, 365, cells).result()
        command = [*KERNELDELTA, "site", "--history", history, "--out", site]
        show(f"site, {cells:,} cells", command, "unpacking the history", UNPACK.format(str(history)))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for site in sorted(folder.glob("site-*")):
            (site / "plain.html").write_text('<script src="vega.js"></script>')
            plain = seconds_to_open(browser, site / "plain.html", "window.vegaEmbed !== undefined")
            drawn = "document.querySelector('#legend').textContent"  # which is written last
            seconds = seconds_to_open(browser, site / "index.html", drawn)
            print(
                f"opening {site.name}: {seconds:.2f} s; {seconds / plain:.1f} times the chart library alone"
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
