"""All the functions and kernels of base that some work runs.

If head has every one of them unchanged, the same work takes the same path there. That spares running it
on head just to find out.
"""

import contextlib
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...binaries.binary import opened
from ...binaries.code_map import FunctionSite
from ...binaries.elf import stable_name
from ...binaries.host import functions_by_name
from ...binaries.trees import linked_files
from .reports import Launched

# A hash of each symbol. Two that collide only make some work seem to run changed code.
Footprint = frozenset[int]

_MOST_FUNCTIONS = 500_000
_NAMELESS = "?"  # as the tracer calls a kernel whose name it cannot find


def footprint_of(symbols: Iterable[str]) -> Footprint:
    return frozenset(zlib.crc32(symbol.encode()) for symbol in symbols)


@dataclass(frozen=True)
class AllFunctions:
    """Those of one build, for a tracer to watch."""

    binaries: list[Path]
    sites: list[FunctionSite]
    names: list[list[str]]  # of each site, which can have several
    expects_launches: bool = True  # of the work that is watched

    def footprint(self, entered: Iterable[int], launches: Sequence[Launched]) -> Footprint | None:
        """Gives none without the expected launches, since the tracer may then be blind to them."""
        kernels = {stable_name(launch.symbol) for launch in launches}
        if (self.expects_launches and not kernels) or _NAMELESS in kernels:
            return None
        functions = [name for place in entered if place < len(self.names) for name in self.names[place]]
        return footprint_of([*kernels, *functions])


def all_functions(root: Path) -> AllFunctions | None:
    """Gives none if there are too many."""
    binaries = linked_files(root)
    sites: dict[tuple[Path, int], FunctionSite] = {}
    names = defaultdict(list)
    for path in binaries:
        # A comparison lists such a file as unread, after which no footprint is used.
        with contextlib.suppress(Exception), opened(path) as binary:
            for name, symbols in functions_by_name(binary.host).items() if binary.host else ():
                for symbol in symbols:
                    sites[path, symbol.address] = FunctionSite(name, path, symbol.address, symbol.size)
                    names[path, symbol.address].append(name)
    if len(sites) > _MOST_FUNCTIONS:
        return None
    return AllFunctions(binaries, list(sites.values()), [names[place] for place in sites])
