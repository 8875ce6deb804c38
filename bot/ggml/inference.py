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
    base_us: float  # of the matrix products in one pass
    faster_pct: float
    arithmetic_share: float  # of the model's matrix products, those that were timed
    time_share: float | None  # of a pass as llama-bench timed it; without that, all of it is assumed


def is_llama_bench(suite: SuiteResult) -> bool:
    return suite.kind == "llama-bench"


def estimate_inference(suites: Sequence[SuiteResult]) -> Iterator[InferenceEstimate]:
    """Estimates each model's change at the narrowest and the widest batch that were timed."""
    for suite in suites:
        timed = _timed_by_shape(suite) if suite.models else {}
        widths = _extreme_widths(suite, timed)
        for model in suite.models:
            for width in widths:
                estimate = _estimate(model, width, timed, _pass_time(suites, model.name, width))
                if estimate:
                    yield estimate


def _timed_by_shape(suite: SuiteResult) -> dict[Cell, CellResult]:
    timed = {}
    for result in suite.cells:
        if result.change.faster_pct is not None:
            shape = {key: value for key, value in result.cell.params.items() if key in _SHAPE}
            timed[Cell(result.cell.op, shape)] = result
    return timed


def _extreme_widths(suite: SuiteResult, timed: Mapping[Cell, CellResult]) -> list[int]:
    widths = {int(cell.params["n"]) for cell in timed if cell.params.get("n", "").isdecimal()}
    if suite.processes and any(_BLAS in suite.processes[arm].details for arm in ARMS):
        widths = {width for width in widths if width < _BLAS_FROM}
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
    # The work that was not timed counts as unchanged.
    total_us = max(pass_us or 0, base_us * all_arithmetic / timed_arithmetic)
    faster_pct = (total_us / (total_us - base_us + head_us) - 1) * 100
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


def _pass_time(suites: Sequence[SuiteResult], model: str, width: int) -> float | None:
    """Gives the microseconds of one pass on base, if llama-bench timed it."""
    for suite in filter(is_llama_bench, suites):
        for result in suite.cells:
            if result.base and result.cell.params.get("model") == model and _has_width(result.cell.op, width):
                return width / result.base * 1e6
    return None


def _has_width(test: str, width: int) -> bool:
    if width == 1:
        return test.startswith("tg") and "@" not in test
    return test == f"pp{width}"
