"""The matrix products that one token costs in a model, from its GGUF header."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ..errors import CannotMeasure
from ..record import ModelWork, Product
from ..record.cells import Cell, Grid
from .models import Model

_SMALLEST_SIDE = 32  # below this a tensor is a bias, a convolution or a state, not a matrix


def work_of(model: Model) -> ModelWork:
    from gguf import GGUFReader

    try:
        readers = [GGUFReader(path) for path in model.files]
    except (OSError, ValueError, IndexError, KeyError) as error:
        raise CannotMeasure(f"cannot read the model {model.files[0]}: {error}") from error
    used = next(
        (field.contents() for name, field in readers[0].fields.items() if "expert_used_count" in name), 1
    )
    tensors = {tensor.name: tensor for reader in readers for tensor in reader.tensors}
    # The embeddings are looked up, not multiplied, unless they stand in for the output matrix too.
    output = tensors.pop("output.weight", None) or tensors.get("token_embd.weight")
    layers = [each for name, each in tensors.items() if name.startswith("blk.") and name.endswith(".weight")]
    counts: Counter[tuple[Cell, bool]] = Counter()
    for tensor in (*layers, *([output] if output else [])):
        k, m, experts = (*map(int, tensor.shape), 1, 1)[:3]
        if min(k, m) >= _SMALLEST_SIDE:
            params = {"type": tensor.tensor_type.name.lower().replace("_k", "_K"), "m": str(m), "k": str(k)}
            routed = {"experts": str(experts), "used": str(used)} if "_exps" in tensor.name else {}
            cell = Cell("MUL_MAT_ID" if routed else "MUL_MAT", params | routed)
            counts[cell, tensor is output] += 1 if routed else experts
    return ModelWork(model.name, [Product(cell, count, last) for (cell, last), count in counts.items()])


def grids_of(models: Sequence[ModelWork], written: Sequence[Grid]) -> Iterator[Grid]:
    """The written grids give the widths. Only a batch's last token reaches the output matrix."""
    for product in (product for model in models for product in model.products):
        shape = {key: [value] for key, value in product.cell.params.items()} | {"op": [product.cell.op]}
        for grid in written:
            widths = ["1"] if product.last_token_only else grid.get("n", ["1", "512"])
            yield {**grid, **shape, "n": widths}
