"""How each kernel of kernels/canary is launched, and the exact result that it must give."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float32]
GROUP_SIZE = 256
_SOURCES = ("bandwidth.hip", "arithmetic.hip", "reduction.hip")


@dataclass(frozen=True)
class CanaryKernel:
    name: str
    threads: int
    values_per_thread: int
    rounds: int
    unit: str
    work_per_round: int  # of one thread: bytes, operations or values summed
    expected: Callable[[Values, int, int], Values]  # of the input, the rounds and the wave size

    def input(self) -> Values:
        """The kernel's input: whole numbers, small enough that no sum is rounded."""
        count = self.threads * self.values_per_thread
        return np.random.default_rng(0).integers(16, size=count, dtype=np.uint8).astype(np.float32)


def source() -> str:
    """The HIP source of all the canaries."""
    folder = files("kerneldelta.kernels") / "canary"
    return "\n".join((folder / name).read_text() for name in _SOURCES)


def _copied(values: Values, rounds: int, wave: int) -> Values:
    return values


def _multiply_adds(values: Values, rounds: int, wave: int) -> Values:
    return values * np.float32(4 * rounds) + np.float32(6)


def _wave_sums(values: Values, rounds: int, wave: int) -> Values:
    sums = values.reshape(-1, wave).sum(axis=1) * rounds + wave * sum(range(rounds))
    return np.repeat(sums, wave).astype(np.float32)


KERNELS = (
    CanaryKernel(
        "copy_memory",
        threads=2**22,
        values_per_thread=4,
        rounds=1,
        unit="GB/s",
        work_per_round=32,
        expected=_copied,
    ),
    CanaryKernel(
        "multiply_add",
        threads=2**18,
        values_per_thread=1,
        rounds=4096,
        unit="GFLOP/s",
        work_per_round=8,
        expected=_multiply_adds,
    ),
    CanaryKernel(
        "sum_by_shuffle",
        threads=2**18,
        values_per_thread=1,
        rounds=256,
        unit="G values/s",
        work_per_round=1,
        expected=_wave_sums,
    ),
    CanaryKernel(
        "sum_by_dpp",
        threads=2**18,
        values_per_thread=1,
        rounds=256,
        unit="G values/s",
        work_per_round=1,
        expected=_wave_sums,
    ),
)
