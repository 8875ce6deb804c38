"""Tells a change in a kernel from chance: nvcc does not always make the same code of the same source.

A suspect is one of a few kernels that differ among many that do not. It counts as unchanged only on evidence:
compiled again, the two arms' sources have given exactly the same code for it.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Generator
from contextlib import closing, suppress
from pathlib import Path

from ..record import ARMS, Arm, Pair
from .binary import opened
from .code_objects import Kernel
from .device_code import KernelReader

# Gives those of the symbols whose source is worth compiling again, and a fresh object file for each try.
# Nothing compiles until the first is asked for, and closing the generator ends the other tries.
Recompile = Callable[[Collection[str]], tuple[set[str], Generator[tuple[Arm, Path], None, None]]]

_MOST_IN_A_CUBIN = 4
_LARGEST_SHARE_OF_A_CUBIN = 0.1


def excused_kernels(sides: Pair[list[Kernel]], recompile: Recompile) -> list[Kernel]:
    """Gives those of head's kernels that differ from base's by chance alone."""
    suspects = _suspects(sides)
    if not suspects:
        return []
    symbols, objects = recompile({kernel.symbol for kernel in suspects})
    suspects = [kernel for kernel in suspects if kernel.symbol in symbols]
    if not suspects:
        return []
    seen = {arm: set(map(_identity, sides[arm])) for arm in ARMS}
    excused: list[Kernel] = []
    with closing(objects):
        for arm, path in objects:
            seen[arm] |= _identities_in(path)
            alike = {(arch, symbol) for arch, symbol, _ in seen["base"] & seen["head"]}
            excused = [kernel for kernel in suspects if (kernel.arch, kernel.symbol) in alike]
            if excused == suspects:
                break
    return excused


def _suspects(sides: Pair[list[Kernel]]) -> list[Kernel]:
    """Leaves out a kernel of which several sources have a copy, since any of them may have changed."""
    by_cubin = defaultdict(list)
    for kernel in (kernel for kernel in sides.head if kernel.arch.startswith("sm_")):
        by_cubin[kernel.code_object].append(kernel)
    if not by_cubin:
        return []
    in_base, in_head = (
        Counter((each.arch, each.symbol) for each in side) for side in (sides.base, sides.head)
    )
    of_base = set(map(_identity, sides.base))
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
