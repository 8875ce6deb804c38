"""The tables of the changes in machine code."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from ..record.code_changes import CodeChanges, FamilyChange, HostBinary, KernelChange
from .blocks import NOTED, QUIET, Row, Table
from .code_summary import cut, instruction_shift, short_name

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
_CUDA_FIGURES = {
    "vgprs": "registers",
    "vgpr_spills": "spills",
    "scratch_bytes": "stack B",
    "lds_bytes": "shared B",
    "code_bytes": "code B",
    "occupancy": "warps",
}
_HOST_CHANGES = {"data": "same code, other data"}
_MAX_FAMILIES = 40
_MAX_KERNELS_A_FAMILY = 3
_MAX_BINARIES = 20
_MAX_FUNCTIONS = 40
_MAX_FUNCTIONS_A_BINARY = 10
_NOTED_ROWS = 5  # of each table: when a comment must be cut, these stay longest


def code_tables(changes: CodeChanges) -> list[Table]:
    return [
        *_kernel_tables(changes),
        _table(["host binary", "change", "bytes", "functions that differ"], 2, _host_rows(changes.binaries)),
        _table(["host function", "binary", "bytes"], 2, _function_rows(changes.binaries)),
        _table(["note"], 1, [[note] for note in _notes(changes)]),
    ]


def _kernel_tables(changes: CodeChanges) -> list[Table]:
    """Lists the worst kernels of each family, under a table of the families if any has several."""
    by_family: dict[tuple[str, str], list[KernelChange]] = defaultdict(list)
    for kernel in changes.kernels:
        by_family[kernel.family, kernel.arch].append(kernel)
    families = list(by_family.values())[:_MAX_FAMILIES]
    figures = _CUDA_FIGURES if all(arch.startswith("sm_") for _, arch in by_family) else _FIGURES
    shown = [kernel for family in families for kernel in family[:_MAX_KERNELS_A_FAMILY]]
    kernel_rows = [_kernel_row(kernel, figures) for kernel in shown]
    columns = ["arch", "change", *figures.values()]
    if all(len(family) == 1 for family in families):
        return [_table(["kernel", *columns], 3, kernel_rows)]
    family_rows = [_family_row(family) for family in changes.families[:_MAX_FAMILIES]]
    family_header = ["kernel family", "arch", "changed", "added", "removed", "spill more", "fewer waves"]
    return [_table(family_header, 2, family_rows), _table(["kernel, worst first", *columns], 3, kernel_rows)]


def _notes(changes: CodeChanges) -> list[str]:
    notes = [f"not compared: {file.binary}: {file.reason}" for file in changes.unread[:_MAX_BINARIES]]
    notes += changes.notes
    families = len(changes.families)
    if families > _MAX_FAMILIES:
        notes.append(f"the worst {_MAX_FAMILIES} of {families:,} kernel families are shown; JSON has all")
    return notes


def _table(header: Sequence[str], text_columns: int, rows: Sequence[Sequence[object]]) -> Table:
    table = Table(header, text_columns=text_columns)
    for index, texts in enumerate(rows):
        level = NOTED if index < _NOTED_ROWS else QUIET
        table.rows.append(Row(texts, (level, index)))
    return table


def _family_row(family: FamilyChange) -> list[object]:
    counts = (family.changed, family.added, family.removed, family.spill_more, family.fewer_waves)
    return [cut(family.name), family.arch, *(f"{count:,}" if count else "" for count in counts)]


def _kernel_row(kernel: KernelChange, figures: Iterable[str]) -> list[object]:
    row: list[object] = [short_name(kernel.name), kernel.arch, instruction_shift(kernel, 4) or kernel.change]
    for figure in figures:
        row.append(_before_and_after(getattr(kernel.base, figure, None), getattr(kernel.head, figure, None)))
    return row


def _host_rows(binaries: Sequence[HostBinary]) -> list[list[object]]:
    rows: list[list[object]] = []
    for binary in binaries[:_MAX_BINARIES]:
        change = _HOST_CHANGES.get(binary.change, binary.change)
        size = _before_and_after(binary.base_bytes, binary.head_bytes)
        rows.append([cut(binary.name), change, size, binary.differing_functions or ""])
    for change, count in Counter(binary.change for binary in binaries[_MAX_BINARIES:]).items():
        rows.append([f"{count} more", _HOST_CHANGES.get(change, change), "", ""])
    return rows


def _function_rows(binaries: Sequence[HostBinary]) -> list[list[object]]:
    rows: list[list[object]] = []
    for binary in binaries:
        for function in binary.functions[:_MAX_FUNCTIONS_A_BINARY]:
            name = short_name(function.name)
            if function.base_bytes is None:
                name += " (added)"
            elif function.head_bytes is None:
                name += " (removed)"
            rows.append([name, cut(binary.name), _before_and_after(function.base_bytes, function.head_bytes)])
    return rows[:_MAX_FUNCTIONS]


def _before_and_after(base: int | None, head: int | None) -> str:
    """Writes "8 → 12", or one figure where they are equal or only one arm has it."""
    values = [base] if base == head else [base, head]
    return " → ".join(f"{value:,}" for value in values if value is not None)
