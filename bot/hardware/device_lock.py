"""One measurement at a time on a device, across users and caches."""

import contextlib
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from ..process import locks
from ..progress import Progress
from .cards import physical_device


@contextlib.contextmanager
def hold(devices: Sequence[str], env: Mapping[str, str], progress: Progress) -> Iterator[None]:
    """Holds the lock of each device's card, and waits for those that another run has."""
    folder = _lock_folder()
    with contextlib.suppress(FileExistsError):
        folder.mkdir(parents=True)
        folder.chmod(0o777)
    cards = {physical_device(device, {**os.environ, **env}) for device in devices}
    with contextlib.ExitStack() as held:
        for card in sorted(cards):  # every run takes them in one order, so no two wait for each other
            on_wait = partial(progress.say, f"Waiting for another run to finish with device {card}")
            held.enter_context(locks.holding(folder / f"device-{card}.lock", on_wait, mode=0o666))
        yield


def _lock_folder() -> Path:
    chosen = os.environ.get("KERNELDELTA_LOCKS")
    if chosen:
        return Path(chosen)
    # TMPDIR is avoided where possible, since each CI job has its own.
    temporary = "/tmp" if os.name == "posix" else tempfile.gettempdir()
    return Path(temporary) / "kerneldelta-locks"
