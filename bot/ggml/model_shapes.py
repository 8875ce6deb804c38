"""The matrix products that one token costs in a model, from its GGUF header."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ..errors import CannotMeasure
from ..record import ModelWork, Product
from ..record.cells import Cell, Grid
from .models import Model

_SMALLEST_SIDE = 32  # below this a tensor is a bias, a convolution or a state, not a matrix


def work_of(model: Model) -> ModelWork:
    """Lists the distinct products of one pass through the model, with how often each comes."""
    from gguf import GGUFReader

    try:
        readers = [GGUFReader(path) for path in model.files]
    except (OSError, ValueError, IndexError, KeyError) as error:
        raise CannotMeasure(f"cannot read the model {model.files[0]}", detail=str(error)) from error
    used_experts = 1
    for name, field in readers[0].fields.items():
        if "expert_used_count" in name:
            used_experts = field.contents()
            break
    tensors = {tensor.name: tensor for reader in readers for tensor in reader.tensors}
    matrices = [tensors[name] for name in tensors if name.startswith("blk.") and name.endswith(".weight")]
    # The embeddings are looked up, not multiplied, unless they stand in for the output matrix too.
    output = tensors.get("output.weight") or tensors.get("token_embd.weight")
    if output:
        matrices.append(output)
    counts: Counter[tuple[Cell, bool]] = Counter()
    for tensor in matrices:
        k, m, experts = [*map(int, tensor.shape), 1, 1][:3]
        if min(k, m) < _SMALLEST_SIDE:
            continue
        params = {"type": tensor.tensor_type.name.lower().replace("_k", "_K"), "m": str(m), "k": str(k)}
        if "_exps" in tensor.name:
            routed = params | {"experts": str(experts), "used": str(used_experts)}
            counts[Cell("MUL_MAT_ID", routed), tensor is output] += 1
        else:
            counts[Cell("MUL_MAT", params), tensor is output] += experts
    products = [Product(cell, count, is_output) for (cell, is_output), count in counts.items()]
    return ModelWork(model.name, products)


def grids_of(models: Sequence[ModelWork], written: Sequence[Grid]) -> Iterator[Grid]:
    """Gives each product at the written grids' widths. Only the last token reaches the output matrix."""
    for model in models:
        for product in model.products:
            shape = {key: [value] for key, value in product.cell.params.items()}
            for grid in written:
                widths = ["1"] if product.last_token_only else grid.get("n", ["1", "512"])
                yield {**grid, **shape, "op": [product.cell.op], "n": widths}
