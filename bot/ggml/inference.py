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


def estimate_inference(suites: Sequence[SuiteResult]) -> Iterator[InferenceEstimate]:
    for suite in (suite for suite in suites if suite.models):
        timed = {
            Cell(
                each.cell.op, {key: each.cell.params[key] for key in each.cell.params if key in _SHAPE}
            ): each
            for each in suite.cells
            if each.change.faster_pct is not None
        }
        widths = {int(n) for cell in timed if (n := cell.params.get("n", "")).isdecimal()}
        if suite.processes and any(_BLAS in suite.processes[arm].details for arm in ARMS):
            widths = {width for width in widths if width < _BLAS_FROM}
        for model in suite.models:
            for width in sorted({min(widths), max(widths)} if widths else ()):
                if found := _estimate(model, width, timed, _pass_time(suites, model.name, width)):
                    yield found


def _estimate(
    model: ModelWork, width: int, timed: Mapping[Cell, CellResult], pass_us: float | None
) -> InferenceEstimate | None:
    base = head = covered = whole = 0.0
    for product in model.products:
        n = 1 if product.last_token_only else width
        whole += (arithmetic := _multiplications(product) * n)
        if result := timed.get(Cell(product.cell.op, product.cell.params | {"n": str(n)})):
            base += product.count * (result.base or 0)
            head += product.count * (result.head or 0)
            covered += arithmetic
    if not covered:
        return None
    total = max(pass_us or 0, base * whole / covered)
    faster_pct = (total / (total - base + head) - 1) * 100
    return InferenceEstimate(model.name, width, base, faster_pct, covered / whole, pass_us and base / total)


def _multiplications(product: Product) -> float:
    count = float(product.count)
    for key in ("m", "k", "used"):
        count *= int(value) if (value := product.cell.params.get(key, "")).isdecimal() else 1
    return count


def _pass_time(suites: Sequence[SuiteResult], model: str, width: int) -> float | None:
    for result in (result for suite in suites if suite.unit == "t/s" for result in suite.cells):
        name = result.cell.op
        same_work = name == f"pp{width}" if width > 1 else name.startswith("tg") and "@" not in name
        if same_work and result.base and result.cell.params.get("model") == model:
            return width / result.base * 1e6
    return None
