"""Compares the GPU kernels of two builds."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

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
    """A kernel that was changed, added or removed."""

    binary: str
    kernels: Pair[Kernel | None]
    either: Kernel  # head's, or base's if head has none


class _Described(NamedTuple):
    change: KernelChange
    difference: Difference


def differences(
    binary: str,
    sides: Pair[list[Kernel]],
    fully_read: bool,
    counts: dict[str, Architecture],
    programs: Programs,
) -> Iterator[Difference]:
    """Yields the kernels of one binary that differ, and adds all its kernels to `counts`.

    Unless both sides were fully read, a kernel that one side lacks is skipped: it may be in the unread part.
    """
    base_symbols = {kernel.symbol for kernel in sides.base}
    head_symbols = {kernel.symbol for kernel in sides.head}
    base = _by_name(sides.base, {})
    head = _by_name(sides.head, programs.respellings(base_symbols, head_symbols))
    for arch, symbol in base | head:
        before = base.get((arch, symbol), {})
        after = head.get((arch, symbol), {})
        if not fully_read and not (before and after):
            continue
        tally = counts.setdefault(arch, Architecture(arch))
        if before.keys() == after.keys():
            tally.unchanged += 1
            continue
        if not before:
            tally.added += 1
        elif not after:
            tally.removed += 1
        else:
            tally.changed += 1
        old = _distinctive(before, after)
        new = _distinctive(after, before)
        either = new or old
        if either:
            yield Difference(binary, Pair(old, new), either)


def _by_name(
    kernels: Iterable[Kernel], respelled: Mapping[str, str]
) -> dict[tuple[str, str], dict[bytes, Kernel]]:
    """Groups kernels by architecture and symbol, then by fingerprint.

    Each source file that uses a static kernel has its own copy, and the copies can differ.
    """
    found: dict[tuple[str, str], dict[bytes, Kernel]] = defaultdict(dict)
    for kernel in kernels:
        symbol = respelled.get(kernel.symbol, kernel.symbol)
        found[kernel.arch, symbol].setdefault(kernel.fingerprint, kernel)
    return found


def _distinctive(copies: dict[bytes, Kernel], others: dict[bytes, Kernel]) -> Kernel | None:
    """Returns the first copy that the other side lacks, or else the first copy, if there is any."""
    for kernel in copies.values():
        if kernel.fingerprint not in others:
            return kernel
    return next(iter(copies.values()), None)


def describe(
    found: Sequence[Difference], files: Mapping[str, Pair[Path | None]], programs: Programs
) -> CodeChanges:
    """Lists and counts the kernels that differ, worst first, with notes on what the list lacks."""
    described = _with_names(found, programs)
    described.sort(key=lambda kernel: kernel.change.name)
    described.sort(key=lambda kernel: kernel.change.concern, reverse=True)
    kept = _interleave_families(described)[:MAX_KERNELS]
    changed = [kernel for kernel in kept if kernel.change.change == "changed"]
    of_amd = [kernel for kernel in changed if kernel.difference.either.functions]
    notes = _add_instructions(of_amd, files, programs)
    if len(found) > MAX_KERNELS:
        notes.append(f"{MAX_KERNELS:,} of the {len(found):,} kernels that differ are listed")
    listed = [kernel.change for kernel in kept]
    listed.sort(key=lambda change: change.concern, reverse=True)
    families = count_families(kernel.change for kernel in described)
    return CodeChanges(kernels=listed, families=families[:MAX_FAMILIES], notes=notes)


def _with_names(found: Sequence[Difference], programs: Programs) -> list[_Described]:
    """Pairs each difference with its entry in the record, which has the demangled name."""
    demangled = programs.demangle({difference.either.symbol for difference in found})
    names = {symbol: name[:MAX_NAME] for symbol, name in demangled.items()}
    families = {name: family_of(name) for name in names.values()}
    described = []
    for difference in found:
        name = names[difference.either.symbol]
        base = difference.kernels.base
        head = difference.kernels.head
        change = KernelChange(
            name=name,
            family=families[name],
            arch=difference.either.arch,
            binary=difference.binary,
            base=base.resources if base else None,
            head=head.resources if head else None,
        )
        described.append(_Described(change, difference))
    return described


def _interleave_families(described: Sequence[_Described]) -> list[_Described]:
    """Puts every family's first kernel before any family's second, so that a limit hides no family."""
    seen: Counter[tuple[str, str]] = Counter()
    by_rank: dict[int, list[_Described]] = defaultdict(list)
    for kernel in described:
        family = (kernel.change.family, kernel.change.arch)
        by_rank[seen[family]].append(kernel)
        seen[family] += 1
    return list(itertools.chain.from_iterable(by_rank.values()))


def _add_instructions(
    changed: Sequence[_Described], files: Mapping[str, Pair[Path | None]], programs: Programs
) -> list[str]:
    """Fills in the instruction counts of the first changed kernels. Returns notes on those left out."""
    chosen = _within_disassembly_limits(changed)
    counts = _count_both_sides([kernel.difference for kernel in chosen], files, programs)
    uncounted_archs = set()
    for change, difference in chosen:
        base = counts.get(("base", difference.binary, difference.kernels.base))
        head = counts.get(("head", difference.binary, difference.kernels.head))
        if base and head:
            change.instructions = instructions.shift(base, head)
        else:
            uncounted_archs.add(change.arch)
    if uncounted_archs:
        arch = min(uncounted_archs)
        return [f"instructions were not counted: that needs an llvm-objdump that knows {arch}"]
    if len(chosen) < len(changed):
        return [f"instructions were counted for {len(chosen)} kernels"]
    return []


def _within_disassembly_limits(changed: Sequence[_Described]) -> list[_Described]:
    chosen = []
    code_bytes = 0
    for kernel in changed[:MAX_DISASSEMBLED]:
        if code_bytes >= _MAX_DISASSEMBLED_BYTES:
            break
        chosen.append(kernel)
        code_bytes += kernel.difference.either.resources.code_bytes
    return chosen


def _count_both_sides(
    chosen: Sequence[Difference], files: Mapping[str, Pair[Path | None]], programs: Programs
) -> dict[tuple[Arm, str, Kernel | None], Counter[str]]:
    """Returns instruction counts by arm, binary and kernel. Each file is opened once."""
    wanted: dict[tuple[Arm, str], list[Kernel]] = defaultdict(list)
    for difference in chosen:
        for arm in ARMS:
            kernel = difference.kernels[arm]
            if kernel:
                wanted[arm, difference.binary].append(kernel)
    counts: dict[tuple[Arm, str, Kernel | None], Counter[str]] = {}
    for (arm, binary), kernels in wanted.items():
        path = files[binary][arm]
        if path:
            for kernel, count in _count(path, kernels, programs):
                counts[arm, binary, kernel] = count
    return counts


def _count(
    path: Path, kernels: Sequence[Kernel], programs: Programs
) -> Iterator[tuple[Kernel, Counter[str]]]:
    """Yields each of these kernels of one file with its instruction counts, those of its callees included."""
    with opened(path) as binary:
        last = max(kernel.code_object for kernel in kernels)
        for index, content in enumerate(itertools.islice(binary.code_objects(), last + 1)):
            inside = [kernel for kernel in kernels if kernel.code_object == index]
            if not inside:
                continue
            functions: set[str] = set()
            for kernel in inside:
                functions.update(kernel.functions)
            counts = instructions.count_by_function(programs.disassemble(content, functions))
            for kernel in inside:
                total: Counter[str] = Counter()
                for name in kernel.functions:
                    total += counts.get(name, Counter())
                yield kernel, total
