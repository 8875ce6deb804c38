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
    values_a_thread: int
    rounds: int
    unit: str
    work_a_round: int  # of one thread: bytes, operations or values summed
    expected: Callable[[Values, int, int], Values]  # of the input, the rounds and the wave size

    def input(self) -> Values:
        """Whole numbers, small enough that no sum is rounded."""
        count = self.threads * self.values_a_thread
        return np.random.default_rng(0).integers(16, size=count, dtype=np.uint8).astype(np.float32)


def source() -> str:
    return "\n".join((files("kerneldelta.kernels") / "canary" / name).read_text() for name in _SOURCES)


def _multiply_adds(values: Values, rounds: int, wave: int) -> Values:
    return values * np.float32(4 * rounds) + np.float32(6)


def _wave_sums(values: Values, rounds: int, wave: int) -> Values:
    sums = values.reshape(-1, wave).sum(axis=1) * rounds + wave * sum(range(rounds))
    return np.repeat(sums, wave).astype(np.float32)


KERNELS = (
    CanaryKernel("copy_memory", 2**22, 4, 1, "GB/s", 32, lambda values, rounds, wave: values),
    CanaryKernel("multiply_add", 2**18, 1, 4096, "GFLOP/s", 8, _multiply_adds),
    CanaryKernel("sum_by_shuffle", 2**18, 1, 256, "G values/s", 1, _wave_sums),
    CanaryKernel("sum_by_dpp", 2**18, 1, 256, "G values/s", 1, _wave_sums),
)
