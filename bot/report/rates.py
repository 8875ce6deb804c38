"""What a report says of how near the cells that moved come to the device's limits."""

from ..judge.results import MOVED, CellResult, Rates, RunnerResult
from ..record import Pair
from . import figures
from .blocks import NOTED, QUIET, Row, Table

_NOTED_ROWS = 8


def rates_line(runner: RunnerResult) -> str:
    """Is about the cell that moved most."""
    moved = _moved(runner)
    if not moved:
        return ""
    result, rates = moved[0]
    amounts = {"TFLOPS": rates.tflops, "GB/s": rates.gb_per_s}
    facts = [f"{_both(pair)} {unit}" for unit, pair in amounts.items() if pair]
    if rates.peak_pct:
        facts.append(f"{_both(rates.peak_pct)}% of the measured peak, bound by {rates.limit}")
    if rates.fits_in_cache:
        facts.append("it fits in cache")
    return f"{result.cell}: {'; '.join(facts)}"


def rates_table(runner: RunnerResult) -> Table:
    table = Table(["moved, base → head", "bound by", "TFLOPS", "GB/s", "% of peak"], text_columns=2)
    for place, (result, rates) in enumerate(_moved(runner)):
        bound = "; ".join(filter(None, [rates.limit, "fits in cache" if rates.fits_in_cache else ""]))
        texts = [result.cell, bound, *map(_both, (rates.tflops, rates.gb_per_s, rates.peak_pct))]
        table.rows.append(Row(texts, (NOTED if place < _NOTED_ROWS else QUIET, place)))
    return table


def _moved(runner: RunnerResult) -> list[tuple[CellResult, Rates]]:
    """Losses first, and the largest first."""
    moved = [result for result in runner.unmuted_cells if result.change.verdict in MOVED]
    moved.sort(
        key=lambda each: (each.change.verdict != "slower", -figures.factor(each.change.faster_pct or 0))
    )
    return [(each, each.rates) for each in moved if each.rates and (each.rates.tflops or each.rates.gb_per_s)]


def _both(pair: Pair[float] | None) -> str:
    if pair is None:
        return ""
    return " → ".join(f"{value:,.0f}" if value >= 100 else f"{value:.3g}" for value in (pair.base, pair.head))
