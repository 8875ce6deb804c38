"""Finds the sensor of a runner's card."""

import contextlib
import threading
from collections.abc import Callable
from typing import TypeVar

from . import host
from .amdgpu import AmdSensor
from .reading import Sensor

PATIENCE = 30.0  # seconds; a driver that must first wake its cards takes several
T = TypeVar("T")


def find_sensor(card: str, arch: str) -> Sensor | None:
    """The sensor of a card, if it has one. `card` is an index in the runtime's own order, or a UUID."""
    backend = host.backend_for(arch)
    if backend == "CPU":
        return None
    if backend != "CUDA":
        amd = from_driver(lambda: AmdSensor.find(card, host.ROOT))
        if amd is not None:
            return amd
    if backend == "HIP":
        return None
    return from_driver(lambda: _find_nvidia(card))


def from_driver(question: Callable[[], T]) -> T | None:
    """Calls `question` in a thread and returns its answer, or None if it fails or hangs.

    A faulty card's driver may do either, and that must not end a run.
    """
    answers: list[T] = []

    def ask() -> None:
        with contextlib.suppress(Exception):
            answers.append(question())

    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    thread.join(PATIENCE)
    return answers[0] if answers else None


def _find_nvidia(card: str) -> Sensor | None:
    from .nvml import NvidiaSensor

    return NvidiaSensor.find(card)
