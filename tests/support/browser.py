"""Chromium, and a server that puts a site under a sub-path, as GitHub Pages does."""

import contextlib
import functools
import http.server
import threading

from playwright.sync_api import expect, sync_playwright

from .programs import require

expect.set_options(timeout=20_000)


@contextlib.contextmanager
def chromium():
    program = require("chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as browser:
        yield browser


@contextlib.contextmanager
def watched_page(browser):
    """Fails on a script's error or warning, a missing file, or a request to another host."""
    with browser.new_context(viewport={"width": 1280, "height": 1600}) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on(
            "console", lambda message: message.type in ("error", "warning") and faults.append(message.text)
        )
        own = ("http://127.0.0.1:", "file:", "data:")
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        yield page
    assert faults == [], faults


class _QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def serving(folder):
    handler = functools.partial(_QuietHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
