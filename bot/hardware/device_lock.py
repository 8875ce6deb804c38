"""One measurement at a time on a device, across users and caches."""

import contextlib
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from ..process import locks
from ..progress import Progress
from .cards import physical_device


def hold(device: str, env: Mapping[str, str], progress: Progress) -> contextlib.AbstractContextManager[None]:
    # Not TMPDIR where it can be helped: each CI job has its own.
    """A context that holds the lock of the device's card, and waits for it if another run has it."""
    folder = _lock_folder()
    with contextlib.suppress(FileExistsError):
        folder.mkdir(parents=True)
        folder.chmod(0o777)
    card = physical_device(device, {**os.environ, **env})
    return locks.holding(
        folder / f"device-{card}.lock",
        lambda: progress.say(f"Waiting for another run to finish with device {card}"),
        mode=0o666,
    )


def _lock_folder() -> Path:
    chosen = os.environ.get("KERNELDELTA_LOCKS")
    if chosen:
        return Path(chosen)
    # TMPDIR is avoided where possible, since each CI job has its own.
    temporary = "/tmp" if os.name == "posix" else tempfile.gettempdir()
    return Path(temporary) / "kerneldelta-locks"
