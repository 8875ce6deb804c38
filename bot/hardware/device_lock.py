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
    shared = Path("/tmp" if os.name == "posix" else tempfile.gettempdir()) / "kerneldelta-locks"
    folder = Path(os.environ.get("KERNELDELTA_LOCKS") or shared)
    with contextlib.suppress(FileExistsError):
        folder.mkdir(parents=True)
        folder.chmod(0o777)
    card = physical_device(device, {**os.environ, **env})
    return locks.holding(
        folder / f"device-{card}.lock",
        lambda: progress.say(f"Waiting for another run to finish with device {card}"),
        mode=0o666,
    )
