"""Which cells are known to run which GPU kernels. Whatever is not known counts as not run."""

import re
from collections.abc import Collection, Iterable

from ..record.cells import Cell
from ..record.code_changes import KernelChange

_VECTOR, _BATCH, _ANY = range(1, 9), range(9, 2**31), None
_PRODUCTS = ("MUL_MAT", "MUL_MAT_ID")
# ggml's kernel families: the operations that launch them, and at which widths.
_GGML = (
    (r"mul_mat_vec_[qf]|quantize_q8_1", _PRODUCTS, _VECTOR),
    (r"mul_mat_q|quantize_mmq_q8_1", _PRODUCTS, _BATCH),
    (r"mul_mat_vec_q_moe", ("MUL_MAT_ID",), range(2, 9)),
    (r"mm_ids_helper", ("MUL_MAT_ID",), _BATCH),
    (r"flash_attn_ext_vec", ("FLASH_ATTN_EXT",), range(1, 3)),
    (r"flash_attn_(tile|ext_f16|combine_results)", ("FLASH_ATTN_EXT",), _ANY),
    (r"k_bin_bcast", ("ADD", "SUB", "MUL", "DIV"), _ANY),
    (r"unary_gated_op_kernel", ("GLU", "SWIGLU", "GEGLU", "REGLU"), _ANY),
    (r"rope_(norm|neox)", ("ROPE",), _ANY),
    (r"cpy_(scalar|scalar_contiguous|f32_q)", ("CPY",), _ANY),
    (r"k_argsort_f32_i32", ("ARGSORT",), _ANY),
    (r"reduce_rows_f32", ("MEAN", "SUM_ROWS"), _ANY),
)
_GGML_TYPE = re.compile(r"\(ggml_type\)(\d{1,3})\b")
_NAME_SUFFIX = re.compile(r"(_(f16|f32|kernel|cuda))+$")


def with_type_names(name: str) -> str:
    """`mul_mat_q<(ggml_type)20, 64>` gives `mul_mat_q<iq4_nl, 64>`."""
    return _GGML_TYPE.sub(lambda match: _type_name(int(match[1])) or match[0], name)


def unexercised(kernels: Iterable[KernelChange], cells: Collection[Cell]) -> list[str]:
    """A family that is run for some of its changed types only is named with the others."""
    shapes = {
        (op, _cell_type(cell), cell.params.get("n", ""))
        for cell in cells
        for op in cell.op.upper().split("+")
    }
    types: dict[str, dict[str, None]] = {}
    for kernel in kernels:
        if kernel.head:
            match = _GGML_TYPE.search(kernel.name)
            types.setdefault(kernel.family, {})[_type_name(int(match[1])) or match[0] if match else ""] = None
    names = []
    for family, changed in types.items():
        measured = _measured_types(family.rpartition("::")[2], shapes)
        if not measured:
            names.append(family)
        elif missed := [each for each in changed if each and each.lower() not in measured]:
            names.append(f"{family} for {'/'.join(missed)}")
    return names


def _measured_types(family: str, shapes: Collection[tuple[str, str, str]]) -> set[str]:
    """Outside the table, a kernel is known to run only if an operation has its name."""
    ops: Collection[str] = (family.upper(), _NAME_SUFFIX.sub("", family).upper())
    known = ((ops, widths) for pattern, ops, widths in _GGML if re.fullmatch(pattern, family))
    ops, widths = next(known, (ops, _ANY))
    return {
        kind
        for op, kind, width in shapes
        if op in ops and (widths is None or (width.isdecimal() and len(width) < 10 and int(width) in widths))
    }


def _cell_type(cell: Cell) -> str:
    return next((cell.params[key] for key in ("type", "type_a", "type_KV") if key in cell.params), "").lower()


def _type_name(number: int) -> str:
    from gguf import GGMLQuantizationType  # slow to import, and few reports need it

    names = (kind.name for kind in GGMLQuantizationType if kind.value == number)
    return next(names, "").lower().replace("_k", "_K")
