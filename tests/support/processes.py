"""Runs the command line as a process of its own, for tests that signal it."""

import contextlib
import os
import signal
import subprocess
import sys
import time

import psutil


def start(*arguments, **options):
    # A background job ignores Ctrl-C and its children inherit that, unless it has a handler.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    command = [sys.executable, "-m", "kerneldelta", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def working_under(folder):
    """The processes, other than this one and its own helpers, whose folder lies under this one."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.pid != os.getpid() and process.cwd().startswith(str(folder)):
                found.append(process)
    return found
