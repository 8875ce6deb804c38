"""One measurement at a time on a device, across users and caches."""

import contextlib
import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

from ..process import locks
from ..progress import Progress
from .sensors import find_sensor


def physical_device(device: str, env: Mapping[str, str]) -> str:
    """The index of the card behind a name such as ROCm1. The CPU counts as card 0: it feeds that one."""
    card = str(int(match[0])) if (match := re.search(r"[0-9]{1,4}$", device)) else "0"
    # HIP reads CUDA's variable only in place of its own, and chooses among the cards that ROCr shows.
    filters = [
        env.get("HIP_VISIBLE_DEVICES") or env.get("CUDA_VISIBLE_DEVICES"),
        env.get("ROCR_VISIBLE_DEVICES"),
    ]
    for listed in [env.get("CUDA_VISIBLE_DEVICES")] if device.upper().startswith("CUDA") else filters:
        visible = re.findall(r"[\w-]{1,64}", listed or "", re.ASCII)
        if card.isdecimal() and int(card) < len(visible):
            card = visible[int(card)]
    named = None if card.isdecimal() else find_sensor(card, "")  # by its UUID
    return str(named.index) if named else card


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
