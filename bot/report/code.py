"""What a report says of the machine code: a line or two, the tables behind them, and the JSON."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from ..binaries.names import without_signature
from ..ggml import kernel_families
from ..record.cells import Cell
from ..record.code_changes import CodeChanges, FamilyChange, HostBinary, KernelChange
from .figures import counted
from .tables import NOTED, QUIET, Row, Table

_FIGURES = {
    "vgprs": "VGPRs",
    "sgprs": "SGPRs",
    "vgpr_spills": "VGPR spills",
    "sgpr_spills": "SGPR spills",
    "scratch_bytes": "scratch B",
    "lds_bytes": "LDS B",
    "code_bytes": "code B",
    "occupancy": "waves",
}
_HOST_CHANGES = {"data": "same code, other data"}
_FAMILIES, _INSTANCES_A_FAMILY, _HOST_ROWS, _FUNCTIONS_A_BINARY = 40, 3, 20, 10
_NAME_LENGTH = 100


def kernel_fields(changes: CodeChanges) -> list[dict[str, Any]]:
    return [
        {
            "name": kernel.name,
            "family": kernel.family,
            "arch": kernel.arch,
            "binary": kernel.binary,
            "change": kernel.change,
            "base": asdict(kernel.base) if kernel.base else None,
            "head": asdict(kernel.head) if kernel.head else None,
            "instructions": {
                kind: {"base": was, "head": now} for kind, (was, now) in kernel.instructions.items()
            },
        }
        for kernel in changes.kernels
    ]


def binary_fields(changes: CodeChanges) -> list[dict[str, Any]]:
    return [asdict(binary) for binary in changes.binaries]


def summary(changes: CodeChanges, exercised: Collection[Cell] | None) -> str:
    """Plain text. `exercised` is none where nothing was meant to be measured."""
    parts = [*_gpu_summary(changes), *_host_summary(changes.binaries)]
    if changes.unread:
        parts.append(
            f"not compared: {_some([f'{each.binary} ({each.reason})' for each in changes.unread], 2)}"
        )
    if exercised is not None and (untested := kernel_families.unexercised(changes.kernels, exercised)):
        parts.append(f"no measured shape is known to run {_some([_cut(each) for each in untested], 6)}")
    return "; ".join(parts)


def _gpu_summary(changes: CodeChanges) -> Iterator[str]:
    differing = [arch for arch in changes.architectures if arch.differing]
    if differing:
        total = sum(arch.differing + arch.unchanged for arch in differing)
        changed, added, removed = (
            sum(getattr(arch, change) for arch in differing) for change in ("changed", "added", "removed")
        )
        counts = [f"{changed:,} of {counted(total - added, 'GPU kernel')} changed"]
        counts += [f"{count:,} {word}" for count, word in ((added, "added"), (removed, "removed")) if count]
        counts = [f"{counted(added, 'GPU kernel')} added"] if added == total else counts
        yield f"{', '.join(counts)} on {_some([arch.name for arch in differing], 8)}"
    if changes.kernels and (advice := _advice(changes.kernels[0])):
        worst = changes.kernels[0]
        yield f"{_short(worst.name)} {advice}{f' on {worst.arch}' if differing[1:] else ''}"
        if others := _spilling_more(changes) - (worst.growth("vgpr_spills") > 0):
            yield f"spills grew in {counted(others, 'other kernel')}"
    if same := [arch.name for arch in changes.architectures if not arch.differing]:
        claim = "the GPU code that could be read is the same" if changes.unread else "no GPU code changed"
        yield f"{claim} on {_some(same, 8)}"


def _spilling_more(changes: CodeChanges) -> int:
    return sum(family.spill_more for family in changes.families)


def _advice(kernel: KernelChange) -> str:
    base, head = kernel.base, kernel.head
    if head and kernel.growth("vgpr_spills") > 0:
        before = f", up from {base.vgpr_spills:,}" if base and base.vgpr_spills else ""
        return f"now spills {counted(head.vgpr_spills, 'VGPR')}{before}"
    if base and head and kernel.growth("occupancy") < 0:
        return f"drops from {base.occupancy} to {head.occupancy} waves ({base.vgprs} → {head.vgprs} VGPRs)"
    if head and kernel.growth("scratch_bytes") > 0:
        return f"now uses {head.scratch_bytes:,} bytes of scratch"
    return f"has {_instruction_shift(kernel, 2)}" if kernel.instructions else ""


def _host_summary(binaries: Sequence[HostBinary]) -> Iterator[str]:
    names: dict[str, list[str]] = defaultdict(list)
    for binary in binaries:
        names[binary.change].append(_cut(binary.name.rpartition("/")[2]))
    if names["changed"]:
        functions = sum(binary.differing_functions for binary in binaries)
        what = counted(functions, "host function") if functions else "host code"
        yield f"{what} changed in {_some(names['changed'], 3)}"
    yield from (f"{_some(names[change], 3)} {change}" for change in ("added", "removed") if names[change])
    if names["data"] and not names["changed"]:
        yield f"no host function changed, but data did in {_some(names['data'], 3)}"
    elif binaries and len(names["unchanged"]) == len(binaries):
        yield "no host code changed"


def tables(changes: CodeChanges) -> list[Table]:
    families: dict[tuple[str, str], list[KernelChange]] = defaultdict(list)
    for kernel in changes.kernels:
        families[kernel.family, kernel.arch].append(kernel)
    remarks = [[f"not compared: {each.binary}: {each.reason}"] for each in changes.unread[:_HOST_ROWS]]
    remarks += [[note] for note in changes.notes]
    if len(changes.families) > _FAMILIES:
        remarks.append(
            [f"the worst {_FAMILIES} of {len(changes.families):,} kernel families are shown; JSON has all"]
        )
    groups = list(families.values())[:_FAMILIES]
    grouped = any(len(group) > 1 for group in groups)
    found = [
        _table(
            ["kernel family", "arch", "changed", "added", "removed", "spill more", "fewer waves"],
            2,
            [_family_row(family) for family in changes.families[:_FAMILIES] if grouped],
        ),
        _table(
            ["kernel, worst first" if grouped else "kernel", "arch", "change", *_FIGURES.values()],
            3,
            [_kernel_row(kernel) for group in groups for kernel in group[:_INSTANCES_A_FAMILY]],
        ),
        _table(["host binary", "change", "bytes", "functions that differ"], 2, _host_rows(changes.binaries)),
        _table(["host function", "binary", "bytes"], 2, _function_rows(changes.binaries)),
        _table(["note"], 1, remarks),
    ]
    return [table for table in found if table.rows]


def _table(header: Sequence[str], text_columns: int, rows: Sequence[Sequence[object]]) -> Table:
    """When a comment must be cut, each table keeps its first rows longest."""
    ranked = [Row(texts, (NOTED if index < 5 else QUIET, index), 0) for index, texts in enumerate(rows)]
    return Table(header, ranked, text_columns)


def _family_row(family: FamilyChange) -> list[object]:
    counts = (family.changed, family.added, family.removed, family.spill_more, family.fewer_waves)
    return [_cut(family.name), family.arch, *(f"{count:,}" if count else "" for count in counts)]


def _kernel_row(kernel: KernelChange) -> list[object]:
    figures = (_step(getattr(kernel.base, name, None), getattr(kernel.head, name, None)) for name in _FIGURES)
    return [_short(kernel.name), kernel.arch, _instruction_shift(kernel, 4) or kernel.change, *figures]


def _instruction_shift(kernel: KernelChange, most: int) -> str:
    def words(kind: str, was: int, now: int) -> str:
        if was and now:
            return f"{was:,} {kind} → {now:,}"
        return f"{was or now:,} {kind} {'added' if now else 'removed'}"

    return ", ".join([words(kind, *counts) for kind, counts in kernel.instructions.items()][:most])


def _host_rows(binaries: Sequence[HostBinary]) -> list[list[object]]:
    rows: list[list[object]] = [
        [
            _cut(each.name),
            _HOST_CHANGES.get(each.change, each.change),
            _step(each.base_bytes, each.head_bytes),
            each.differing_functions or "",
        ]
        for each in binaries[:_HOST_ROWS]
    ]
    rest = Counter(each.change for each in binaries[_HOST_ROWS:])
    return rows + [
        [f"{count} more", _HOST_CHANGES.get(change, change), "", ""] for change, count in rest.items()
    ]


def _function_rows(binaries: Sequence[HostBinary]) -> list[list[object]]:
    rows: list[list[object]] = []
    for binary in binaries:
        for each in binary.functions[:_FUNCTIONS_A_BINARY]:
            mark = " (added)" if each.base_bytes is None else " (removed)" if each.head_bytes is None else ""
            rows.append(
                [_short(each.name) + mark, _cut(binary.name), _step(each.base_bytes, each.head_bytes)]
            )
    return rows[: 2 * _HOST_ROWS]


def _step(base: int | None, head: int | None) -> str:
    return " → ".join(f"{value:,}" for value in dict.fromkeys((base, head)) if value is not None)


def _short(name: str) -> str:
    return _cut(kernel_families.with_type_names(without_signature(name)))


def _cut(text: str) -> str:
    return text if len(text) <= _NAME_LENGTH else text[:_NAME_LENGTH] + "…"


def _some(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")
