"""Compares the GPU kernels of two builds."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..record import ARMS, Arm, Pair
from ..record.code_changes import (
    MAX_FAMILIES,
    MAX_KERNELS,
    MAX_NAME,
    Architecture,
    CodeChanges,
    KernelChange,
    count_families,
)
from . import instructions
from .binary import opened
from .code_objects import Kernel
from .names import family_of
from .programs import Programs

MAX_DISASSEMBLED = 60
_MAX_DISASSEMBLED_BYTES = 4 * 2**20


@dataclass(frozen=True, slots=True)
class Difference:
    binary: str
    kernels: Pair[Kernel | None]
    either: Kernel


def differences(
    binary: str, sides: Pair[list[Kernel]], whole: bool, counts: dict[str, Architecture], programs: Programs
) -> Iterator[Difference]:
    """Unless both sides were read whole, a missing kernel proves nothing."""
    base_symbols, head_symbols = ({kernel.symbol for kernel in sides[arm]} for arm in ARMS)
    base = _by_name(sides.base, {})
    head = _by_name(sides.head, programs.respellings(base_symbols, head_symbols))
    for key in base | head:
        before, after = base.get(key, {}), head.get(key, {})
        if not whole and not (before and after):
            continue
        tally = counts.setdefault(key[0], Architecture(key[0]))
        if before.keys() == after.keys():
            tally.unchanged += 1
            continue
        tally.changed += bool(before and after)
        tally.added += not before
        tally.removed += not after
        old, new = _distinctive(before, after), _distinctive(after, before)
        if either := new or old:
            yield Difference(binary, Pair(old, new), either)


def _by_name(
    kernels: Iterable[Kernel], respelled: Mapping[str, str]
) -> dict[tuple[str, str], dict[bytes, Kernel]]:
    """Each source file that uses a static kernel has its own copy, and the copies can differ."""
    found: dict[tuple[str, str], dict[bytes, Kernel]] = defaultdict(dict)
    for kernel in kernels:
        symbol = respelled.get(kernel.symbol, kernel.symbol)
        found[kernel.arch, symbol].setdefault(kernel.fingerprint, kernel)
    return found


def _distinctive(copies: dict[bytes, Kernel], others: dict[bytes, Kernel]) -> Kernel | None:
    return min(copies.values(), key=lambda kernel: kernel.fingerprint in others, default=None)


def describe(
    found: Sequence[Difference], files: Mapping[str, Pair[Path | None]], programs: Programs
) -> CodeChanges:
    """Lists and counts the kernels that differ, worst first, with notes on what the list lacks."""
    names = programs.demangle({each.either.symbol for each in found})
    names = {symbol: name[:MAX_NAME] for symbol, name in names.items()}
    families = {name: family_of(name) for name in names.values()}
    described = []
    for each in found:
        name = names[each.either.symbol]
        base, head = (
            kernel.resources if kernel else None for kernel in (each.kernels.base, each.kernels.head)
        )
        described.append(
            (KernelChange(name, families[name], each.either.arch, each.binary, base, head), each)
        )
    described.sort(key=lambda pair: pair[0].name)
    described.sort(key=lambda pair: pair[0].concern, reverse=True)
    # Every family's worst comes before any family's second worst, so that a limit hides no family.
    turns: dict[tuple[str, str], Iterator[int]] = defaultdict(itertools.count)
    kept = sorted(described, key=lambda pair: next(turns[pair[0].family, pair[0].arch]))[:MAX_KERNELS]
    notes = _add_instructions([pair for pair in kept if pair[0].change == "changed"], files, programs)
    if len(found) > MAX_KERNELS:
        notes.append(f"{MAX_KERNELS:,} of the {len(found):,} kernels that differ are listed")
    listed = sorted((change for change, _ in kept), key=lambda change: change.concern, reverse=True)
    counted = count_families(change for change, _ in described)[:MAX_FAMILIES]
    return CodeChanges(kernels=listed, families=counted, notes=notes)


def _add_instructions(
    changed: Sequence[tuple[KernelChange, Difference]],
    files: Mapping[str, Pair[Path | None]],
    programs: Programs,
) -> list[str]:
    chosen, size = [], 0
    for change, difference in changed[:MAX_DISASSEMBLED]:
        if size < _MAX_DISASSEMBLED_BYTES:
            chosen.append((change, difference))
            size += difference.either.resources.code_bytes
    counts: dict[tuple[Arm, str, Kernel], Counter[str]] = {}
    for binary, arm in itertools.product({each.binary for _, each in chosen}, ARMS):
        kernels = [kernel for _, each in chosen if each.binary == binary and (kernel := each.kernels[arm])]
        if path := files[binary][arm]:
            counts |= {(arm, binary, kernel): count for kernel, count in _count(path, kernels, programs)}
    missing = set()
    for change, each in chosen:
        base, head = (counts.get((arm, each.binary, each.kernels[arm] or each.either)) for arm in ARMS)
        if base and head:
            change.instructions = instructions.shift(base, head)
        else:
            missing.add(change.arch)
    if missing:
        return [f"instructions were not counted: that needs an llvm-objdump that knows {min(missing)}"]
    return [f"instructions were counted for {len(chosen)} kernels"] if len(chosen) < len(changed) else []


def _count(
    path: Path, kernels: Sequence[Kernel], programs: Programs
) -> Iterator[tuple[Kernel, Counter[str]]]:
    with opened(path) as binary:
        last = max(kernel.code_object for kernel in kernels)
        for index, content in enumerate(itertools.islice(binary.code_objects(), last + 1)):
            if inside := [kernel for kernel in kernels if kernel.code_object == index]:
                functions = {name for kernel in inside for name in kernel.functions}
                counts = instructions.count_by_function(programs.disassemble(content, functions))
                for kernel in inside:
                    yield kernel, sum((counts.get(name, Counter()) for name in kernel.functions), Counter())
