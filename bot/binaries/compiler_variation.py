"""Tells a change in a kernel from chance: nvcc does not always make the same code of the same source.

A suspect is one of a few kernels that differ among many that do not. It counts as unchanged only on evidence:
compiled again, the two arms' sources have given exactly the same code for it.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Generator
from contextlib import closing, suppress
from pathlib import Path
from typing import Protocol

from ..record import ARMS, Arm, Pair
from .binary import opened
from .code_objects import Kernel
from .device_code import KernelReader

_MOST_IN_A_CUBIN = 4
_LARGEST_SHARE_OF_A_CUBIN = 0.1


class Sources(Protocol):
    """Those of both arms."""

    def recompilable(self, symbols: Collection[str]) -> set[str]:
        """Gives the kernels whose source is worth compiling again."""

    def objects_with(self, symbols: Collection[str]) -> Generator[tuple[Arm, Path], None, None]:
        """Compiles them a few more times, and yields each object file. Closing it ends the other tries."""


def excused_kernels(sides: Pair[list[Kernel]], sources: Sources) -> list[Kernel]:
    """Gives those of head's kernels that differ from base's by chance alone."""
    suspects = _suspects(sides)
    symbols = sources.recompilable({kernel.symbol for kernel in suspects}) if suspects else set()
    suspects = [kernel for kernel in suspects if kernel.symbol in symbols]
    if not suspects:
        return []
    seen = {arm: set(map(_identity, sides[arm])) for arm in ARMS}
    excused: list[Kernel] = []
    with closing(sources.objects_with(symbols)) as objects:
        for arm, path in objects:
            seen[arm] |= _identities_in(path)
            alike = {(arch, symbol) for arch, symbol, _ in seen["base"] & seen["head"]}
            excused = [kernel for kernel in suspects if (kernel.arch, kernel.symbol) in alike]
            if excused == suspects:
                break
    return excused


def _suspects(sides: Pair[list[Kernel]]) -> list[Kernel]:
    """Leaves out a kernel of which several sources have a copy, since any of them may have changed."""
    in_base, in_head = (
        Counter((each.arch, each.symbol) for each in side) for side in (sides.base, sides.head)
    )
    of_base = set(map(_identity, sides.base))
    by_cubin = defaultdict(list)
    for kernel in (kernel for kernel in sides.head if kernel.arch.startswith("sm_")):
        by_cubin[kernel.code_object].append(kernel)
    suspects = []
    for kernels in by_cubin.values():
        differing = [kernel for kernel in kernels if _identity(kernel) not in of_base]
        if len(differing) <= min(_MOST_IN_A_CUBIN, len(kernels) * _LARGEST_SHARE_OF_A_CUBIN):
            suspects += differing
    return [
        each for each in suspects if in_base[each.arch, each.symbol] == in_head[each.arch, each.symbol] == 1
    ]


def _identities_in(path: Path) -> set[tuple[str, str, bytes]]:
    """An object that cannot be read is no evidence. With -rdc, for one, its code is not yet linked."""
    with suppress(Exception), opened(path) as binary:  # on arbitrary bytes, parsers fail in arbitrary ways
        cubins = enumerate(binary.code_objects())
        return {_identity(kernel) for index, cubin in cubins for kernel in KernelReader().read(cubin, index)}
    return set()


def _identity(kernel: Kernel) -> tuple[str, str, bytes]:
    return kernel.arch, kernel.symbol, kernel.fingerprint
