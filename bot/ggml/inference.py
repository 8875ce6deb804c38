"""Weighs the cells' changes into an estimate of a whole model's speed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..judge.results import CellResult, SuiteResult
from ..record import ARMS, ModelWork, Product
from ..record.cells import Cell

_SHAPE = ("type", "m", "k", "n", "experts", "used")
# A build with BLAS hands it every product from this width on, so the probe's times say nothing of those.
_BLAS, _BLAS_FROM = "wide products in llama.cpp", 32


@dataclass(frozen=True, slots=True)
class InferenceEstimate:
    model: str
    width: int  # 1 for generation, otherwise a prompt's micro-batch
    base_us: float  # of the timed products or nodes in one pass
    faster_pct: float
    arithmetic_share: float  # of the model's matrix products, those that were timed
    time_share: float | None  # of a pass as llama-bench timed it; without that, all of it is assumed
    depth: int = 0
    node_share: float | None = None  # of a recorded graph's nodes, those that were timed


def is_llama_bench(suite: SuiteResult) -> bool:
    return suite.kind == "llama-bench"


def estimate_inference(suites: Sequence[SuiteResult]) -> Iterator[InferenceEstimate]:
    """Estimates each model's change for each recorded pass, or else from its products alone."""
    for suite in suites:
        for model in suite.models:
            estimates = [*_from_passes(model, suite, suites), *_from_products(model, suite, suites)]
            yield from filter(None, estimates)


def _from_passes(
    model: ModelWork, suite: SuiteResult, suites: Sequence[SuiteResult]
) -> Iterator[InferenceEstimate]:
    timed = {result.cell: result for result in suite.cells if result.change.faster_pct is not None}
    for each in model.passes:
        nodes = [node for node in each.nodes if node.cell in timed]
        if not nodes or _goes_to_blas(suite, each.width):
            continue
        base_us = sum(node.count * (timed[node.cell].base or 0) for node in nodes)
        head_us = sum(node.count * (timed[node.cell].head or 0) for node in nodes)
        pass_us = _pass_time(suites, model.name, each.width, each.depth)
        total_us = max(pass_us or 0, base_us)
        yield InferenceEstimate(
            model.name,
            each.width,
            base_us,
            _faster_pct(total_us, base_us, head_us),
            arithmetic_share=_arithmetic(nodes) / max(_arithmetic(each.nodes), 1),
            time_share=base_us / total_us if pass_us else None,
            depth=each.depth,
            node_share=sum(node.count for node in nodes) / sum(node.count for node in each.nodes),
        )


def _from_products(
    model: ModelWork, suite: SuiteResult, suites: Sequence[SuiteResult]
) -> Iterator[InferenceEstimate | None]:
    """Estimates at the narrowest and the widest batch that were timed."""
    timed = _timed_by_shape(suite)
    for width in _extreme_widths(suite, timed):
        yield _estimate(model, width, timed, _pass_time(suites, model.name, width))


def _goes_to_blas(suite: SuiteResult, width: int) -> bool:
    has_blas = suite.processes is not None and any(_BLAS in suite.processes[arm].details for arm in ARMS)
    return has_blas and width >= _BLAS_FROM


def _faster_pct(total_us: float, base_us: float, head_us: float) -> float:
    """The work that was not timed counts as unchanged."""
    return (total_us / (total_us - base_us + head_us) - 1) * 100


def _arithmetic(nodes: Sequence[Product]) -> float:
    """Counts the multiplications of the products with weights among a pass's nodes."""
    widths = [(node, node.cell.params.get("n", "")) for node in nodes]
    return sum(_multiplications(node) * int(width) for node, width in widths if width.isdecimal())


def _timed_by_shape(suite: SuiteResult) -> dict[Cell, CellResult]:
    timed = {}
    for result in suite.cells:
        if result.change.faster_pct is not None:
            shape = {key: value for key, value in result.cell.params.items() if key in _SHAPE}
            timed[Cell(result.cell.op, shape)] = result
    return timed


def _extreme_widths(suite: SuiteResult, timed: Mapping[Cell, CellResult]) -> list[int]:
    widths = {int(cell.params["n"]) for cell in timed if cell.params.get("n", "").isdecimal()}
    widths = {width for width in widths if not _goes_to_blas(suite, width)}
    return sorted({min(widths), max(widths)}) if widths else []


def _estimate(
    model: ModelWork, width: int, timed: Mapping[Cell, CellResult], pass_us: float | None
) -> InferenceEstimate | None:
    base_us = head_us = 0.0
    timed_arithmetic = all_arithmetic = 0.0
    for product in model.products:
        n = 1 if product.last_token_only else width
        arithmetic = _multiplications(product) * n
        all_arithmetic += arithmetic
        result = timed.get(Cell(product.cell.op, product.cell.params | {"n": str(n)}))
        if result:
            base_us += product.count * (result.base or 0)
            head_us += product.count * (result.head or 0)
            timed_arithmetic += arithmetic
    if not timed_arithmetic:
        return None
    total_us = max(pass_us or 0, base_us * all_arithmetic / timed_arithmetic)
    faster_pct = _faster_pct(total_us, base_us, head_us)
    time_share = base_us / total_us if pass_us else None
    return InferenceEstimate(
        model.name, width, base_us, faster_pct, timed_arithmetic / all_arithmetic, time_share
    )


def _multiplications(product: Product) -> float:
    """Counts them for one token."""
    count = float(product.count)
    for key in ("m", "k", "used"):
        value = product.cell.params.get(key, "")
        if value.isdecimal():
            count *= int(value)
    return count


def _pass_time(suites: Sequence[SuiteResult], model: str, width: int, depth: int = 0) -> float | None:
    """Gives the microseconds of one pass on base, if llama-bench timed it."""
    for suite in filter(is_llama_bench, suites):
        for result in suite.cells:
            if (
                result.base
                and result.cell.params.get("model") == model
                and _is_test(result.cell.op, width, depth)
            ):
                return width / result.base * 1e6
    return None


def _is_test(test: str, width: int, depth: int) -> bool:
    """Whether a name such as `tg128 @ d4096` is that of such a pass."""
    work, _, at = test.partition(" @ d")
    return (at or "0") == str(depth) and (work.startswith("tg") if width == 1 else work == f"pp{width}")
