"""Compares the kernels that two arms compiled as they ran. Those of one name are paired by their cell."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..record import Pair
from ..record.code_changes import MAX_NAME, Architecture, CodeChanges, Resources, Unread, count_families
from . import kernels
from .binary import opened
from .code_objects import Kernel
from .device_code import KernelReader
from .programs import Programs

JitKernels = Mapping[str, Sequence[Path]]  # the files that each cell uses
_Name = tuple[str, str]  # an architecture and a symbol


@dataclass(frozen=True)
class _Instance:
    kernel: Kernel
    file: Path


def add_jit_kernels(code: CodeChanges, arms: Pair[JitKernels], programs: Programs) -> dict[str, Resources]:
    """Adds to `code` each name with its worst pair of instances. Gives the resources of head's kernels."""
    reader = KernelReader()
    base, head = (_read(own, reader, code.unread) for own in (arms.base, arms.head))
    pairs: dict[_Name, list[Pair[_Instance | None]]] = defaultdict(list)
    for cell in (cell for cell in head if cell in base):
        for name in base[cell] | head[cell]:
            pairs[name] += _unlike(base[cell].get(name, []), head[cell].get(name, []), is_a_cell=bool(cell))
    counts = {arch.name: arch for arch in code.architectures}
    differences, files = [], {}
    for (arch, symbol), unlike in pairs.items():
        tally = counts.setdefault(arch, Architecture(arch))
        worst = max(unlike, key=_concern, default=None)
        either = worst and (worst.head or worst.base)
        if not (worst and either):
            tally.unchanged += 1
            continue
        tally.changed += bool(worst.base and worst.head)
        tally.added += not worst.base
        tally.removed += not worst.head
        binary = f"{symbol[:MAX_NAME]} for {arch}"
        sides = worst.base, worst.head
        files[binary] = Pair(*(side.file if side else None for side in sides))
        differences.append(
            kernels.Difference(
                binary, Pair(*(side.kernel if side else None for side in sides)), either.kernel
            )
        )
    described = kernels.describe(differences, files, programs)
    code.architectures = list(counts.values())
    code.kernels = sorted([*code.kernels, *described.kernels], key=lambda each: each.concern, reverse=True)
    code.families += count_families(described.kernels)
    code.notes += described.notes
    return {symbol: own[-1].kernel.resources for names in head.values() for (_, symbol), own in names.items()}


def _read(
    by_cell: JitKernels, reader: KernelReader, unread: list[Unread]
) -> dict[str, dict[_Name, list[_Instance]]]:
    found: dict[str, dict[_Name, list[_Instance]]] = {}
    for cell, files in by_cell.items():
        found[cell] = defaultdict(list)
        for file in files:
            try:
                with opened(file) as binary:
                    for kernel in reader.read(binary.content[:], 0):
                        found[cell][kernel.arch, kernel.symbol].append(_Instance(kernel, file))
            except Exception:  # on arbitrary bytes, the parsers fail in arbitrary ways
                fault = Unread(ascii(file.name)[1:-1][:MAX_NAME], "it cannot be read", damaged=True)
                unread += [] if fault in unread else [fault]
    return found


def _unlike(
    base: Sequence[_Instance], head: Sequence[_Instance], is_a_cell: bool
) -> Iterator[Pair[_Instance | None]]:
    """A whole cache of base's may hold more than this run has used, so there nothing counts as removed."""
    in_base, in_head = ({each.kernel.fingerprint for each in own} for own in (base, head))
    gone = [each for each in base if each.kernel.fingerprint not in in_head]
    new = [each for each in head if each.kernel.fingerprint not in in_base]
    for place, instance in enumerate(new):
        yield Pair(gone[place] if place < len(gone) else next(iter(base), None), instance)
    if gone and not head and is_a_cell:
        yield Pair(gone[0], None)


def _concern(pair: Pair[_Instance | None]) -> tuple[int, ...]:
    if not (pair.base and pair.head):
        return (0,)
    before, after = pair.base.kernel.resources, pair.head.kernel.resources
    return 1, after.vgpr_spills - before.vgpr_spills, after.vgprs - before.vgprs
