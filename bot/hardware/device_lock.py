"""One measurement at a time on a device, across users and caches."""

import contextlib
import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

from ..process import locks
from ..progress import Progress

_VISIBLE_DEVICES = ("HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")


def physical_device(device: str, env: Mapping[str, str]) -> str:
    """The card behind a name such as ROCm1. The CPU counts as card 0: it feeds that one."""
    index = match[0] if (match := re.search(r"\d+$", device)) else "0"
    for name in _VISIBLE_DEVICES:
        visible = re.findall(r"[\w-]+", env.get(name, ""))
        if index.isdigit() and int(index) < len(visible):
            index = visible[int(index)]
    return index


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
