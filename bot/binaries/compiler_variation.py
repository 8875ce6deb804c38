"""Tells a change in a kernel from chance: nvcc does not always make the same code of the same source.

A suspect is one of a few kernels that differ among many that do not. It counts as unchanged only on evidence:
base's source, compiled again, has given exactly head's code.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Generator
from contextlib import closing, suppress
from pathlib import Path

from ..record import Pair
from .binary import opened
from .code_objects import Kernel
from .device_code import KernelReader
from .elf import Unsupported

# Compiles base's sources of these symbols again and again, and yields each object file.
Recompile = Callable[[Collection[str]], Generator[Path, None, None]]

_MOST_IN_A_CUBIN = 4
_LARGEST_SHARE_OF_A_CUBIN = 0.1


def excused_kernels(sides: Pair[list[Kernel]], recompile: Recompile) -> list[Kernel]:
    """Gives those of head's suspects that base's source can give as well."""
    suspects = _suspects(sides)
    left = {_identity(kernel) for kernel in suspects}
    if left:
        with closing(recompile({kernel.symbol for kernel in suspects})) as objects:
            for path in objects:
                left -= _identities_in(path)
                if not left:
                    break
    return [kernel for kernel in suspects if _identity(kernel) not in left]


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
    with suppress(Unsupported), opened(path) as binary:  # with -rdc, an object's code is not yet linked
        cubins = enumerate(binary.code_objects())
        return {_identity(kernel) for index, cubin in cubins for kernel in KernelReader().read(cubin, index)}
    return set()


def _identity(kernel: Kernel) -> tuple[str, str, bytes]:
    return kernel.arch, kernel.symbol, kernel.fingerprint
