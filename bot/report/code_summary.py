"""The line that sums up the changes in machine code."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..binaries.names import without_signature
from ..record.code_changes import Architecture, CodeChanges, HostBinary, KernelChange
from .figures import counted, first_few, shortened
from .hooks import report_hooks

_NAME_LENGTH = 100


def summary(changes: CodeChanges) -> str:
    """Gives plain text."""
    facts = [*_gpu_facts(changes), *_host_facts(changes.binaries)]
    if changes.unread:
        unread = [f"{file.binary} ({file.reason})" for file in changes.unread]
        facts.append(f"not compared: {first_few(unread, 2)}")
    return "; ".join(facts)


def instruction_shift(kernel: KernelChange, most: int) -> str:
    """Says how the counts of the first few kinds of instruction changed."""
    shifts = []
    for kind, (before, after) in kernel.instructions.items():
        if before and after:
            shifts.append(f"{before:,} {kind} → {after:,}")
        elif after:
            shifts.append(f"{after:,} {kind} added")
        else:
            shifts.append(f"{before:,} {kind} removed")
    return ", ".join(shifts[:most])


def register_and_wave(arch: str) -> tuple[str, str]:
    """The vendor's words for them."""
    return ("register", "warp") if arch.startswith("sm_") else ("VGPR", "wave")


def short_name(function: str) -> str:
    return cut(report_hooks().readable_name(without_signature(function)))


def cut(name: str) -> str:
    return shortened(name, _NAME_LENGTH)


def _gpu_facts(changes: CodeChanges) -> Iterator[str]:
    differing = [arch for arch in changes.architectures if arch.differing]
    if differing:
        yield f"{_kernel_counts(differing)} on {first_few([arch.name for arch in differing], 8)}"
    yield from _worst_kernel(changes, name_its_arch=len(differing) > 1)
    same = [arch.name for arch in changes.architectures if not arch.differing]
    if same:
        claim = "the GPU code that could be read is the same" if changes.unread else "no GPU code changed"
        yield f"{claim} on {first_few(same, 8)}"


def _kernel_counts(architectures: Sequence[Architecture]) -> str:
    changed = sum(arch.changed for arch in architectures)
    added = sum(arch.added for arch in architectures)
    removed = sum(arch.removed for arch in architectures)
    in_base = changed + removed + sum(arch.unchanged for arch in architectures)
    if not in_base:
        return f"{counted(added, 'GPU kernel')} added"
    counts = f"{changed:,} of {counted(in_base, 'GPU kernel')} changed"
    if added:
        counts += f", {added:,} added"
    if removed:
        counts += f", {removed:,} removed"
    return counts


def _worst_kernel(changes: CodeChanges, name_its_arch: bool) -> Iterator[str]:
    if not changes.kernels:
        return
    worst = changes.kernels[0]
    what = _what_happened_to(worst)
    if not what:
        return
    where = f" on {worst.arch}" if name_its_arch else ""
    yield f"{short_name(worst.name)} {what}{where}"
    others = sum(family.spill_more for family in changes.families)
    if worst.growth("vgpr_spills") > 0:
        others -= 1
    if others:
        yield f"spills grew in {counted(others, 'other kernel')}"


def _what_happened_to(kernel: KernelChange) -> str:
    base, head = kernel.base, kernel.head
    register, wave = register_and_wave(kernel.arch)
    if head and kernel.growth("vgpr_spills") > 0:
        before = f", up from {base.vgpr_spills:,}" if base and base.vgpr_spills else ""
        return f"now spills {counted(head.vgpr_spills, register)}{before}"
    if base and head and kernel.growth("occupancy") < 0:
        registers = f"{base.vgprs} → {head.vgprs} {register}s"
        return f"drops from {base.occupancy} to {head.occupancy} {wave}s ({registers})"
    if head and kernel.growth("scratch_bytes") > 0:
        return f"now uses {head.scratch_bytes:,} bytes of scratch"
    if kernel.instructions:
        return f"has {instruction_shift(kernel, 2)}"
    return ""


def _host_facts(binaries: Sequence[HostBinary]) -> Iterator[str]:
    names: dict[str, list[str]] = defaultdict(list)  # by the kind of change
    for binary in binaries:
        names[binary.change].append(cut(binary.name.rpartition("/")[2]))
    if names["changed"]:
        functions = sum(binary.differing_functions for binary in binaries)
        what = counted(functions, "host function") if functions else "host code"
        yield f"{what} changed in {first_few(names['changed'], 3)}"
    for change in ("added", "removed"):
        if names[change]:
            yield f"{first_few(names[change], 3)} {change}"
    if names["data"] and not names["changed"]:
        yield f"no host function changed, but data did in {first_few(names['data'], 3)}"
    elif binaries and len(names["unchanged"]) == len(binaries):
        yield "no host code changed"
