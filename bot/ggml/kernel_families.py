"""Which cells are known to run which GPU kernels. Whatever is not known counts as not run."""

import functools
import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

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


class _Shape(NamedTuple):
    op: str
    type: str
    width: str


def with_type_names(name: str) -> str:
    """Turns `mul_mat_q<(ggml_type)20, 64>` into `mul_mat_q<iq4_nl, 64>`."""
    return _GGML_TYPE.sub(_type_name, name)


def unexercised(kernels: Iterable[KernelChange], cells: Collection[Cell]) -> list[str]:
    """Names the changed families that no cell runs. One that is run for some types only names the others."""
    shapes = {
        _Shape(op, _cell_type(cell), cell.params.get("n", ""))
        for cell in cells
        for op in cell.op.upper().split("+")
    }
    names = []
    for family, changed in _changed_types(kernels).items():
        measured = _measured_types(family.rpartition("::")[2], shapes)
        missed = [name for name in changed if name.lower() not in measured]
        if not measured:
            names.append(family)
        elif missed:
            names.append(f"{family} for {'/'.join(missed)}")
    return names


def _changed_types(kernels: Iterable[KernelChange]) -> dict[str, list[str]]:
    """Gives each family that head has, with the types that its changed instances are made for."""
    by_family: dict[str, list[str]] = {}
    for kernel in kernels:
        if kernel.head:
            types = by_family.setdefault(kernel.family, [])
            match = _GGML_TYPE.search(kernel.name)
            if match and _type_name(match) not in types:
                types.append(_type_name(match))
    return by_family


def _measured_types(family: str, shapes: Collection[_Shape]) -> set[str]:
    ops, widths = _launched_by(family)
    return {shape.type for shape in shapes if shape.op in ops and _is_among(shape.width, widths)}


def _launched_by(family: str) -> tuple[Collection[str], range | None]:
    """Gives a family's operations and widths. Outside the table, only an operation of its name counts."""
    for pattern, ops, widths in _GGML:
        if re.fullmatch(pattern, family):
            return ops, widths
    return (family.upper(), _NAME_SUFFIX.sub("", family).upper()), _ANY


def _is_among(width: str, widths: range | None) -> bool:
    if widths is None:
        return True
    return width.isdecimal() and len(width) < 10 and int(width) in widths


def _cell_type(cell: Cell) -> str:
    for key in ("type", "type_a", "type_KV"):
        if key in cell.params:
            return cell.params[key].lower()
    return ""


def _type_name(match: re.Match[str]) -> str:
    """Gives the name of `(ggml_type)N`, or leaves it as it is where N is unknown."""
    return _type_names().get(int(match[1]), match[0])


@functools.cache
def _type_names() -> dict[int, str]:
    from gguf import GGMLQuantizationType  # slow to import, and few reports need it

    return {kind.value: kind.name.lower().replace("_k", "_K") for kind in GGMLQuantizationType}
