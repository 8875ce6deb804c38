"""Has the loader put one of our libraries into a process."""

import os
from dataclasses import replace
from pathlib import Path

from ..process.child import Command


def preloading(command: Command, library: Path) -> Command:
    """Puts the library before any that the user preloads. It goes by name, since a space would cut a path."""
    known = {**os.environ, **command.env}
    variables = {
        "LD_PRELOAD": _joined(library.name, known.get("LD_PRELOAD")),
        "LD_LIBRARY_PATH": _joined(known.get("LD_LIBRARY_PATH"), str(library.parent)),
    }
    sandbox = command.sandbox and command.sandbox.allowing(read=[library])
    return replace(command, env={**command.env, **variables}, sandbox=sandbox)


def _joined(*entries: str | None) -> str:
    return os.pathsep.join(filter(None, entries))
